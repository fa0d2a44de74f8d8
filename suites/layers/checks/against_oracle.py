"""Checks of a network's numbers against the oracle."""

import functools

import numpy as np

from rnnconform.case.data import random_input
from rnnconform.case.model import LEARNING_RATE, SNIPPETS
from rnnconform.case.reading import Reading, fixed
from rnnconform.define import conformance, when
from rnnconform.suites.layers.axes import KERAS_ENTRIES, KINKED, STOCK, STOCK_CELLS
from rnnconform.suites.layers.layout import cells_of
from rnnconform.suites.layers.reference import Reference
from rnnconform.suites.layers.subject import Arrays, Network
from rnnconform.suites.layers.suite import LAYERS

CALLED = when(entry="call")
FLOAT16_ROUNDING = 2e-3  # a little above that of a stored weight


def first_outputs(reference: Reference) -> list[np.ndarray]:
    """What the model gives on the case's data, from its initial state."""
    return reference.first.outputs


# This one comes first, since it must see the weights before any other check sets them.
@conformance(LAYERS, needs=STOCK, unless=[when(use_bias=False, initializers=False)])
def initial_weights(model: Network) -> None:
    """The weights have their documented names, and start as their initializers say."""
    model.assemble()
    model.do("fresh = rnn.get_weights()", "build")
    weights = model.layout.weights["rnn"]
    names = "[w.name.split('/')[-1].split(':')[0] for w in rnn.weights]"
    model.expect.equal("weight names", names, [each.name for each in weights], "setting", "build")
    for i, weight in enumerate(weights):
        if weight.initial is not None:
            name = f"initial {weight.name.removesuffix('_kernel')}"
            model.expect.right(Reading(name, f"fresh[{i}]", fixed(weight.initial), "build"))


@conformance(LAYERS, needs=CALLED, main=True)
def outputs(model: Network) -> None:
    """A call gives the reference's outputs."""
    model.expect.right(*(y for y in model.first_call() if y.name == "output"))


@conformance(LAYERS, needs=when(CALLED, return_state=True))
def final_states(model: Network) -> None:
    """A call returns the reference's final states."""
    model.expect.right(*(y for y in model.first_call() if y.name == "state"))


@conformance(LAYERS, needs=CALLED, reads=["masks"])
def output_mask(model: Network) -> None:
    """A sequence carries the mask that lines up with it, and no other output carries any."""
    model.run()
    masks = Reading("mask", "result['masks']", lambda reference: reference.first.masks)
    model.expect.right(*masks.items(model.output_count), within=0)


@conformance(LAYERS, needs=CALLED, unless=KINKED, reads=["gradients"])
def gradients(model: Network) -> None:
    """The gradients by the input, the initial states and the weights are the reference's."""
    model.run_with_gradients()
    expected = model.reference.gradients
    sources = [by for by in ("input", "states", "weights") for _ in expected[by]]

    def in_order(reference: Reference) -> list[np.ndarray]:
        return [each for by in dict.fromkeys(sources) for each in reference.gradients[by]]

    every = Reading("gradient", "result['gradients']", in_order, "gradients").items(len(sources))
    for by, gradient in zip(sources, every, strict=True):
        # TensorFlow and torch give None for the gradient by something that has no effect.
        if model.value(gradient.expression) is not None or gradient.expected(model.reference).any():
            model.expect.right(
                gradient.named(f"gradient of {by}"), within=model.tolerance.gradients
            )


@conformance(
    LAYERS,
    needs=CALLED,
    unless=[when(regularizers=(False, None), activity_regularizer=(False, None))],
)
def regularization(model: Network) -> None:
    """The penalties of a call add up to the reference's."""
    model.run()
    total = "np.array(sum(map(float, result['penalties'])))"
    model.expect.right(Reading("penalty", total, lambda reference: reference.first.penalty))


@conformance(LAYERS, needs=when(CALLED, stateful=True))
def carried_state(model: Network) -> None:
    """The next call goes on from the stored state, and a reset restores the start."""
    model.run()
    if model.keeps_states_in_variables:
        model.expect.right(*model.stored("call"))
    model.do("again = run(inputs)['outputs']")
    again = model.outputs_in("again", lambda reference: reference.second.outputs, "next call")
    model.expect.right(*again)
    model.reset()
    model.do("afresh = run(inputs)['outputs']")
    model.expect.right(*model.outputs_in("afresh", first_outputs, "reset"))


@conformance(
    LAYERS,
    needs=when(
        CALLED, mode="eager", bidirectional="no", layer=(*STOCK_CELLS, "stack"), dtype="float32"
    ),
)
def cell_alone(model: Network) -> None:
    """A cell that is called by itself, from its own initial state, takes the reference's step."""
    model.build()
    rows = model.sizes.rows
    x = random_input(np.random.default_rng(0), rows, *model.step_shape())
    model.bind_tensors("one_step", [x.astype("float32")])
    arguments = model.keras.initial_state_arguments.format(rows)
    model.do(f"start = rnn.cell.get_initial_state({arguments})")
    model.do(f"stepped = {model.backend.flatten}(rnn.cell(one_step[0], start))")
    weights, shapes = model.value("rnn.get_weights()"), model.layout.state_shapes

    def expected(reference: Reference) -> list[np.ndarray]:
        step = cells_of(reference.network.layer)[0].step_function(weights)
        output, states = step(x, [np.zeros((rows, *shape)) for shape in shapes])
        return [output, *states]

    model.expect.right(*Reading("cell's step", "stepped", expected).items(1 + len(shapes)))


@conformance(LAYERS, needs=when(second_call=True))
def another_shape(model: Network) -> None:
    """A model that left the batch size or the length unknown is right on another."""
    model.run()
    model.rewind()
    more_rows = 2 if model.case.unknown in ("batch", "both") else 0
    more_steps = 2 if model.case.unknown in ("time", "both") else 0
    other = model.make_data(model.sizes.rows + more_rows, model.sizes.steps + more_steps)
    model.bind_tensors("other", model.arrays(other))
    model.do("reshaped = run(other)['outputs']", "next call")
    got = model.outputs_in("reshaped", lambda reference: reference.call(other).outputs, "next call")
    model.expect.right(*got)


@conformance(LAYERS, needs=when(entry="predict"), main=True)
def predict(model: Network) -> None:
    """`predict` gives the reference's outputs."""
    model.enter()
    model.expect.right(*model.outputs_in(f"{model.backend.flatten}(got)", first_outputs, "predict"))


@conformance(LAYERS, needs=when(entry="evaluate"), main=True)
def evaluate(model: Network) -> None:
    """`evaluate` gives the reference's loss, to which padding adds nothing."""

    def expected(reference: Reference) -> float:
        return reference.evaluated(model.targets, model.batches)

    model.enter()
    loss = Reading("loss", "np.ravel(got)[0]", expected, "evaluate")
    model.expect.right(loss, within=model.tolerance.loss)


@conformance(LAYERS, needs=when(entry="fit"), main=True)
def fit(model: Network) -> None:
    """One epoch of `fit` moves each weight as gradient descent on the reference does."""
    model.enter()
    expect_trained(model, lambda reference: reference.fitted(model.targets, model.batches), "fit")


@conformance(LAYERS, needs=when(entry=KERAS_ENTRIES, stateful=True))
def state_outlasts_the_batch(model: Network) -> None:
    """A stateful layer still holds its final states after `predict`, `evaluate` or `fit`."""
    model.enter()
    model.expect.right(*model.stored(model.case.entry))


@conformance(LAYERS, needs=when(entry="loop"), main=True, reads=["gradients"])
def training_loop(model: Network) -> None:
    """A training step that the user writes moves each weight as the reference does."""
    model.run_with_gradients()
    optimizer = model.keras.sgd(model.case.mode, LEARNING_RATE)
    pairs = f"zip(result['gradients'][{len(model.watched)}:], weights)"
    model.do(f"if weights: {optimizer}.apply_gradients({pairs})", "loop")
    expect_trained(model, lambda reference: reference.descended, "loop")


@conformance(LAYERS, needs=when(entry="export"), main=True)
def saved_model(model: Network) -> None:
    """A SavedModel that an ExportArchive wrote gives the reference's outputs once it is loaded."""
    model.build()
    model.rewind()
    specs = [f"tf.TensorSpec({shape}, {dtype!r})" for shape, dtype in model.declared_inputs]
    serve = f"lambda x: model({model.packed('x')})"
    model.do(SNIPPETS("exported"), "export")
    with model.proving_mode("export"):
        model.do(f"folder = exported(model, {serve}, [{', '.join(specs)}], scope)", "export")
    model.do("loaded = tf.saved_model.load(folder)", "export")
    model.do("got = tf.nest.flatten(loaded.serve(inputs))", "export")
    model.expect.right(*model.outputs_in("got", first_outputs, "export"))


def expect_trained(model: Network, expected: Arrays, stage: str) -> None:
    """The weights of all the layers are the expected ones."""
    expected = functools.cache(expected)

    def tolerance(reference: Reference) -> float:
        # That of half precision is wider than a whole step, and would pass no training at all.
        pairs = zip(expected(reference), model.weights, strict=True)
        largest_step = max(abs(new - old).max() for new, old in pairs)
        return float(min(model.tolerance.gradients, max(FLOAT16_ROUNDING, largest_step / 4)))

    model.do(f"after = [w for layer in [{model.layer_names}] for w in layer.get_weights()]", stage)
    weights = Reading("weights", "after", expected, stage).items(len(model.weights))
    model.expect.right(*weights, within=tolerance)
