"""Checks of a user's cell at inference. A finding shows the paragraph "If it fails" as advice."""

from collections.abc import Sequence

import numpy as np

from rnnconform.case.blame import blaming
from rnnconform.case.reading import Reading, fixed
from rnnconform.define import conformance, when
from rnnconform.reference_impl.oracle.scan import scan
from rnnconform.suites.own_cell.axes import POLICIES
from rnnconform.suites.own_cell.gradients import expect_slopes
from rnnconform.suites.own_cell.inspection import load
from rnnconform.suites.own_cell.subject import ROWS, STEPS, Own
from rnnconform.suites.own_cell.suite import OWN_CELL

PLAIN = when(trial="plain", mode="eager")
RUNS = ("works_in_a_layer", "works_when_compiled")
IS_COPIED = (*RUNS, "config_round_trip")


def expect_parts(model: Own, got: str, expected: Sequence[np.ndarray], stage: str = "call") -> None:
    """The program's list of components is this one. After a failure it compares no more."""
    if model.expect.met:
        model.expect.each(Reading("output", got, fixed(expected), stage))


def expect_as_stepped(model: Own) -> None:
    """The model's first call gives what the cell gives when it is stepped by hand."""
    model.run()
    expect_parts(model, "result['parts']", model.expected(model.x))


def first_parts(model: Own) -> list[np.ndarray]:
    """The components that the model's first call gave."""
    model.run()
    return model.components(model.value("result['parts']"))


@conformance(OWN_CELL, needs=PLAIN, relies_on=RUNS)
def declared_sizes(model: Own) -> None:
    """On a symbolic input, the layer declares the shapes that it really gives.

    If it fails: The cell's declared sizes are not its real ones. state_size must list the size of
    each state that call returns, and output_size is needed if the output is not the first state.
    """
    model.build()
    symbols = model.backend.components.format("rnn(symbols)")
    if model.made.is_composite:
        symbols = "own.structure.split(rnn(symbols)).leaves"
    real = [y.shape for y in model.expected(model.x)]
    declared = f"[tuple(y.shape) for y in {symbols}]"
    model.expect.equal("declared output", declared, real, "shape", "symbolic")


@conformance(OWN_CELL, needs=PLAIN, relies_on=RUNS)
def repeatable_inference(model: Own) -> None:
    """Two inference calls on the same data give the same.

    If it fails: Two inference calls on the same data differ. Usually dropout or noise ignores
    `training`, or call keeps something on self that belongs in the state.
    """
    first = first_parts(model)
    model.rewind()
    model.do("again = run(inputs)['parts']", "next call")
    expect_parts(model, "again", first, "next call")


@conformance(OWN_CELL, needs=PLAIN, relies_on=RUNS)
def rows_are_independent(model: Own) -> None:
    """A row gives the same whatever the other rows of its batch hold.

    If it fails: A row's result depends on the other rows of its batch. Usually a mean, a norm or a
    softmax has no axis, or runs over axis 0.
    """
    first = first_parts(model)
    for row in 0, -1:  # one alone could be the row that all the others read
        others = -model.x[:, ::-1] / 2
        others[row] = model.x[row]
        model.bind_tensors("others", [others.astype("float32")])
        model.rewind()
        model.do(f"kept_row = [y[{row}] for y in run(others)['parts']]")
        expect_parts(model, "kept_row", [y[row] for y in first])


@conformance(OWN_CELL, needs=PLAIN, main=True)
def works_in_a_layer(model: Own) -> None:
    """In a model, the cell gives what it gives when it is stepped by hand.

    If it fails: The cell does not work inside a recurrent layer as it does stepped by hand. Usually
    call does not return (output, [states]), or it keeps something on self that belongs in the
    state.
    """
    expect_as_stepped(model)


@conformance(
    OWN_CELL,
    needs=when(trial="plain", mode=("graph", "xla")),
    main=True,
    relies_on=["works_in_a_layer"],
)
def works_when_compiled(model: Own) -> None:
    """Traced or compiled, the cell gives what it gives eagerly.

    If it fails: The cell works eagerly, but not once it is traced or compiled. Usually call uses
    NumPy or a Python `if` on a tensor, counts steps in Python, or uses an op that XLA lacks.
    """
    expect_as_stepped(model)


@conformance(OWN_CELL, needs=when(trial="mask"), main=True, relies_on=RUNS)
def masking(model: Own) -> None:
    """A masked step changes nothing at the real steps.

    If it fails: A masked step changes the result. Usually the cell keeps part of its state on self,
    where the layer cannot hold it still, or a state does not lead with the batch.
    """
    expect_as_stepped(model)
    if model.made.has_cell or model.mask is None:
        return
    # With no cell to step, the layer is given other values at the masked steps.
    altered = np.where(model.mask[..., None], model.x, -model.x)
    model.bind_tensors("other", [altered.astype("float32"), model.mask])
    model.rewind()
    model.do("altered = run(other)['parts']", "next call")
    real = model.mask & model.mask[:, ::-1]  # in whichever direction the layer runs
    model.program.bind("real", real)
    for i, part in enumerate(first_parts(model)):
        got = f"{model.backend.numpy}(altered[{i}])"
        if part.ndim > 2 and part.shape[1] == STEPS:
            got, part = f"{got}[real]", part[real]
        model.expect.right(Reading("output", got, fixed(part), "next call"))


@conformance(OWN_CELL, needs=when(trial="unknown"), main=True, relies_on=RUNS)
def unknown_batch_and_time(model: Own) -> None:
    """A model that leaves the batch size and the length unknown works on two of each.

    If it fails: The cell fails when the batch size is unknown or changes. Usually it reads
    x.shape[0], or fixes the batch size in build. Use ops.shape(x)[0], or -1.
    """
    expect_as_stepped(model)
    x = np.resize(model.x, (ROWS - 3, STEPS + 2, model.code.features))
    if model.expect.met:
        model.bind_tensors("other", [x.astype("float32")])
        model.do("resized = run(other)['parts']", "next call")
        expect_parts(model, "resized", model.expected(x), "next call")


@conformance(OWN_CELL, needs=when(trial="stateful"), main=True, relies_on=RUNS)
def stateful_split(model: Own) -> None:
    """Two calls of a stateful layer give what one call on the whole sequence gives.

    If it fails: A sequence split over stateful calls differs from the whole. Usually something that
    the next step needs is not in the returned state.
    """
    expect_as_stepped(model)
    if model.expect.met:
        model.do("again = run(inputs)['parts']", "next call")
        whole = model.expected(np.concatenate([model.x, model.x], 1))
        expect_parts(model, "again", [y[:, STEPS:] for y in whole], "next call")


@conformance(OWN_CELL, needs=when(trial="unroll"), main=True, relies_on=RUNS)
def unrolling(model: Own) -> None:
    """The cell gives the same in an unrolled layer.

    If it fails: Unrolled, the cell gives other results. Usually call makes weights, or changes
    `states` in place, which is then a tuple.
    """
    expect_as_stepped(model)


@conformance(OWN_CELL, needs=when(trial="bidirectional"), main=True, relies_on=IS_COPIED)
def inside_bidirectional(model: Own) -> None:
    """The cell works in both directions of Bidirectional.

    If it fails: The cell fails inside Bidirectional, which copies it by its config. Usually
    get_config lacks an argument of the constructor, or the constructor does not pass **kwargs on.
    """
    expect_as_stepped(model)


@conformance(OWN_CELL, needs=when(trial="stack"), main=True, relies_on=RUNS)
def inside_a_stack(model: Own) -> None:
    """The cell works after a GRUCell in a stack.

    If it fails: The cell fails in a stack of cells. Usually it returns its states in another
    structure than it was given, or its get_initial_state takes other arguments than Keras passes.
    """
    expect_as_stepped(model)


@conformance(OWN_CELL, needs=when(trial="config"), main=True, relies_on=RUNS)
def config_round_trip(model: Own) -> None:
    """A copy from the config, given the same weights, behaves as the original does.

    If it fails: A copy made from the cell's config behaves differently. Usually get_config lacks an
    argument of the constructor, or the constructor does not pass **kwargs on.
    """
    expect_as_stepped(model)


@conformance(OWN_CELL, needs=when(trial="saved"), main=True, relies_on=IS_COPIED)
def save_round_trip(model: Own) -> None:
    """A model that was saved and loaded behaves as the original does.

    If it fails: A saved and loaded model behaves differently. Usually get_config lacks an argument,
    or a weight is not made with add_weight in build, and so is not saved.
    """
    expect_as_stepped(model)


@conformance(OWN_CELL, needs=when(trial=POLICIES), main=True, relies_on=RUNS)
def dtype_policy(model: Own) -> None:
    """Under another dtype policy, the cell computes in that policy's dtype.

    If it fails: The cell fails under another dtype policy. Usually float32 is hard-coded in a
    constant, a cast or the initial state. Use self.compute_dtype.
    """
    expect_as_stepped(model)
    if model.expect.met:
        dtypes = f"{{{model.backend.numpy}(y).dtype.name for y in result['outputs']}}"
        model.expect.equal("output", dtypes, {model.value("rnn.compute_dtype")}, "dtype")


@conformance(
    OWN_CELL,
    needs=when(trial=("plain", "float64")),
    reads=["gradients"],
    relies_on=(*RUNS, "dtype_policy"),
)
def gradients_match_finite_differences(model: Own) -> None:
    """The gradient by the input and by each weight is the slope of the cell's own output.

    If it fails: A gradient is not the slope of the cell's own output. Usually a stop_gradient, a
    wrong custom gradient, or a detour through NumPy cuts the path.
    """
    model.run_with_gradients()
    expect_slopes(model, model.expected)


@conformance(OWN_CELL, needs=when(trial="oracle"), main=True, relies_on=RUNS)
def agrees_with_your_step_function(model: Own) -> None:
    """The cell computes what the NumPy function of `--step` does.

    If it fails: The cell does not compute what your NumPy step function does. Compare the two line
    by line: the order of the gates and of the states is the usual slip.
    """
    model.run()
    step = load(str(model.code.step))
    weights = [each.astype(float) for each in model.value("rnn.get_weights()")]
    start = model.components(model.stepper("rnn.cell").initial_state(ROWS))
    with blaming("your step function"):
        run = scan(
            lambda x, states: step(x, states, weights), model.x, [s.astype(float) for s in start]
        )
    expect_parts(model, "result['parts'][:1]", [run.sequence])
