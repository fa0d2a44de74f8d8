"""Checks of a model's numbers against the oracle."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from rnnconform.space import when
from rnnconform.subjects.cell_recipes import cell_of
from rnnconform.subjects.common import random_input
from rnnconform.subjects.layers import KERAS_ENTRIES, LAYERS, STOCK
from rnnconform.subjects.network import FOLDER, KINKED, Network
from rnnconform.subjects.network_reference import NetworkReference
from rnnconform.subjects.time_distributed import TIME_DISTRIBUTED
from rnnconform.subjects.wrappers import WRAPPERS
from rnnconform.suite import conformance

NETWORKS = LAYERS, TIME_DISTRIBUTED, WRAPPERS
CALLED = when(entry="call")
FLOAT16_WEIGHT = 2e-3  # above the rounding of a stored weight
Arrays = Callable[[NetworkReference], Sequence[Any]]


def expect_outputs(
    s: Network, got: str, expected: Arrays, stage: str = "call", only: str = ""
) -> None:
    count = len(s.reference().first.outputs)
    s.expect_equal("outputs", f"len({got})", count, "structure", stage)
    for i in range(count):
        name = "state" if i > (s.case["bidirectional"] == "separate") else "output"
        if only in ("", name):
            pick = partial(lambda i, r: s.as_keras(expected(r)[i], i), i)
            s.expect(name, f"{got}[{i}]", pick, stage)


def expect_weights(s: Network, expected: Arrays, stage: str) -> None:
    s.do(f"after = {s.read_weights}", stage)

    # Half precision's tolerance is wider than a whole step, and so would pass no training at all.
    def limit(r: NetworkReference) -> float:
        steps = [abs(new - old).max() for new, old in zip(expected(r), s.weights, strict=True)]
        return float(min(s.tolerance.gradients, max([FLOAT16_WEIGHT, *(n / 4 for n in steps)])))

    for i in range(len(s.weights)):
        pick = partial(lambda i, r: expected(r)[i], i)
        s.expect("weights", f"after[{i}]", pick, stage, limit)


def expect_stored_states(s: Network, stage: str) -> None:
    for i in range(len(s.reference().stored)):
        stored = s.keras.value_of.format(f"{s.stored_states}[{i}]")
        s.expect("state", stored, partial(lambda i, r: r.stored[i], i), stage)


@conformance(LAYERS, needs=STOCK,
             unless=[when(use_bias=False, initializers=False)])  # fmt: skip
def initial_weights(s: Network) -> None:
    """Runs first, before the weights are set."""
    s.assemble()
    s.do("fresh = rnn.get_weights()", "build")
    names = [
        weight.name.replace("recurrent", "recurrent_kernel") for weight in s.parts["rnn"].weights
    ]
    last_words = "[w.name.split('/')[-1].split(':')[0] for w in rnn.weights]"
    s.expect_equal("weight names", last_words, names, "setting", "build")
    for i, weight in enumerate(s.parts["rnn"].weights):
        if weight.initial is not None:
            pick = partial(lambda weight, r: weight.initial, weight)
            s.expect(f"initial {weight.name}", f"fresh[{i}]", pick, "build")


@conformance(*NETWORKS, needs=CALLED, main=True)
def outputs(s: Network) -> None:
    s.run()
    expect_outputs(s, "result['outputs']", lambda r: r.first.outputs, only="output")


@conformance(LAYERS, WRAPPERS, needs=when(entry="call", return_state=True))
def final_states(s: Network) -> None:
    s.run()
    expect_outputs(s, "result['outputs']", lambda r: r.first.outputs, only="state")


@conformance(*NETWORKS, needs=CALLED)
def output_mask(s: Network) -> None:
    s.run()
    for i in range(len(s.reference().first.masks)):
        pick = partial(lambda i, r: s.as_keras(r.first.masks[i], i), i)
        s.expect("mask", f"result['masks'][{i}]", pick, tolerance=0)


@conformance(*NETWORKS, needs=CALLED, unless=KINKED)
def gradients(s: Network) -> None:
    s.run_with_gradients()
    wanted = [
        (by, i)
        for by in ("input", "states", "weights")
        for i in range(len(s.reference().gradients[by]))
    ]
    for at, (by, i) in enumerate(wanted):

        def pick(r: NetworkReference, by: str = by, i: int = i) -> Any:
            gradient = r.gradients[by][i]
            return gradient.swapaxes(0, 1) if by == "input" and s.case["time_major"] else gradient

        got = f"result['gradients'][{at}]"
        if s.value(got) is None and not pick(s.reference()).any():
            continue  # nothing depends on it, which TensorFlow and torch say with None
        s.expect(f"gradient of {by}", got, pick, "gradients", s.tolerance.gradients)


@conformance(
    *NETWORKS,
    needs=CALLED,
    unless=[when(regularizers=(False, None), activity_regularizer=(False, None))],
)
def regularization(s: Network) -> None:
    s.run()
    s.expect("penalty", "np.array(sum(map(float, result['penalties'])))", lambda r: r.first.penalty)


@conformance(LAYERS, WRAPPERS, needs=when(entry="call", stateful=True))
def carried_state(s: Network) -> None:
    """The next call goes on from the stored state, and a reset restores the start."""
    s.run()
    if s.case["rnn"] is None:
        expect_stored_states(s, "call")
    s.do("again = run(inputs)['outputs']")
    expect_outputs(s, "again", lambda r: r.second.outputs, "next call")
    s.reset()
    s.do("afresh = run(inputs)['outputs']")
    expect_outputs(s, "afresh", lambda r: r.first.outputs, "reset")


@conformance(
    LAYERS,
    needs=when(
        entry="call",
        mode="eager",
        bidirectional="no",
        layer=("simple_cell", "gru_cell", "lstm_cell", "stack"),
        dtype="float32",
    ),
)
def cell_alone(s: Network) -> None:
    """People also call a cell themselves, and rely on its defaults."""
    s.build()
    cell, rows = cell_of(s.case, s.keras, s.sizes.features, s.sizes.units), s.sizes.rows
    x = random_input(np.random.default_rng(0), rows, s.sizes.features)
    s.tensors("one_step", [x.astype("float32")])
    s.do(f"start = rnn.cell.get_initial_state({s.keras.start_of.format(rows)})")
    s.do(f"stepped = {s.backend.flatten}(rnn.cell(one_step[0], start))")
    weights = s.value("rnn.get_weights()")
    output, states = cell.step(weights)(
        x, [np.zeros((rows, *shape)) for shape in cell.state_shapes]
    )
    for i, expected in enumerate([output, *states]):
        s.expect("cell's step", f"stepped[{i}]", partial(lambda expected, r: expected, expected))


@conformance(*NETWORKS, needs=when(second_call=True))
def another_shape(s: Network) -> None:
    s.run()
    s.rewind()
    rows = s.sizes.rows + 2 * (s.case["unknown"] in ("batch", "both"))
    steps = s.sizes.steps + 2 * (s.case["unknown"] in ("time", "both"))
    other = s.make_data(rows, steps)
    s.tensors("other", s.arrays(other))
    s.do("reshaped = run(other)['outputs']", "next call")
    expect_outputs(s, "reshaped", cache(lambda r: r.forward(other).outputs), "next call")


@conformance(*NETWORKS, needs=when(entry="predict"), main=True)
def predict(s: Network) -> None:
    s.enter()
    expect_outputs(s, f"{s.backend.flatten}(got)", lambda r: r.first.outputs, "predict")


@conformance(*NETWORKS, needs=when(entry="evaluate"), main=True)
def evaluate(s: Network) -> None:
    s.enter()
    loss = "np.ravel(got)[0]"
    s.expect(
        "loss", loss, lambda r: r.evaluated(s.targets, s.batches), "evaluate", s.tolerance.loss
    )


@conformance(*NETWORKS, needs=when(entry="fit"), main=True)
def fit(s: Network) -> None:
    s.enter()
    expect_weights(s, cache(lambda r: r.fitted(s.targets, s.batches)), "fit")


@conformance(LAYERS, needs=when(entry=KERAS_ENTRIES, stateful=True))
def state_outlasts_the_batch(s: Network) -> None:
    s.enter()
    expect_stored_states(s, str(s.case["entry"]))


@conformance(*NETWORKS, needs=when(entry="loop"), main=True)
def training_loop(s: Network) -> None:
    s.run_with_gradients()
    pairs = f"zip(result['gradients'][{len(s.watched)}:], weights)"
    s.do(f"if weights: {s.sgd}.apply_gradients({pairs})", "loop")
    expect_weights(s, cache(lambda r: r.stepped(r.weights, r.gradients["weights"])), "loop")


@conformance(*NETWORKS, needs=when(entry="export"), main=True)
def saved_model(s: Network) -> None:
    s.build()
    s.rewind()
    specs = ", ".join(f"tf.TensorSpec({shape}, {dtype!r})" for shape, dtype in s.declared_inputs)
    with s.proving_mode("rnn", "export"):
        s.do(
            f"{FOLDER}archive = keras.export.ExportArchive()\n"
            "archive.track(model)\n"
            f"archive.add_endpoint('serve', lambda x: model({s.pack.format('x')}), [[{specs}]])\n"
            "archive.write_out(folder)",
            "export",
        )
    s.do(
        "loaded = tf.saved_model.load(folder)\ngot = tf.nest.flatten(loaded.serve(inputs))",
        "export",
    )
    expect_outputs(s, "got", lambda r: r.first.outputs, "export")
