"""Checks of a user's own cell. Each says what its failure means, and what usually causes it."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from rnnconform.blame import blamed
from rnnconform.reference_impl.oracle import loop
from rnnconform.space import when
from rnnconform.subjects.own_cell import OWN_CELL, POLICIES, ROWS, STEPS, Own, initial_state, load
from rnnconform.suite import conformance

PLAIN = when(trial="plain", mode="eager")
RUNS = ("works_in_a_layer", "works_when_compiled")


def expect_parts(s: Own, got: str, expected: Sequence[np.ndarray], stage: str = "call") -> None:
    s.expect_equal("outputs", f"len({got})", len(expected), "structure", stage)
    for i, part in enumerate(() if s.evidence else expected):
        s.expect("output", f"{got}[{i}]", partial(lambda part, _: part, part), stage)


def agrees_with_stepping(s: Own) -> None:
    s.run()
    expect_parts(s, "result['parts']", s.reference())
    if s.mask is not None and s.as_given and not s.evidence:
        ignores_masked_steps(s, s.mask)


def ignores_masked_steps(s: Own, mask: np.ndarray) -> None:
    """For a layer with no cell to step: other values at the masked steps change nothing."""
    s.tensors("other", [np.where(mask[..., None], s.x, -s.x).astype("float32"), mask])
    s.rewind()
    s.do("altered = run(other)['parts']", "next call")
    s.program.bind("real", mask & mask[:, ::-1])  # in whichever direction the layer runs
    for i, part in enumerate(s.reference()):
        is_sequence = part.ndim > 2 and part.shape[1] == STEPS
        expected = part[s.value("real")] if is_sequence else part
        got = f"{s.backend.numpy}(altered[{i}])" + ("[real]" if is_sequence else "")
        s.expect("output", got, partial(lambda expected, _: expected, expected), "next call")


@conformance(
    OWN_CELL, needs=PLAIN, relies_on=RUNS,
    advice="The cell's declared sizes are not its real ones. state_size must list the size of "
    "each state that call returns, and output_size is needed if the output is not the first state.",
)  # fmt: skip
def declared_sizes(s: Own) -> None:
    s.build()
    real = [y.shape for y in s.reference()]
    declared = f"[tuple(y.shape) for y in {s.backend.components.format('rnn(symbols)')}]"
    if s.given.composite:  # CompositeRNN reads no declared size
        declared = "[tuple(y.shape) for y in own.structure.split(rnn(symbols)).leaves]"
    s.expect_equal("declared output", declared, real, "shape", "symbolic")


@conformance(
    OWN_CELL, needs=PLAIN, relies_on=RUNS,
    advice="Two inference calls on the same data differ. Usually dropout or noise ignores "
    "`training`, or call keeps something on self that belongs in the state.",
)  # fmt: skip
def repeatable_inference(s: Own) -> None:
    s.run()
    s.rewind()
    s.do("again = run(inputs)['parts']", "next call")
    expect_parts(s, "again", s.arrays(s.value("result['parts']")), "next call")


@conformance(
    OWN_CELL, needs=PLAIN, relies_on=RUNS,
    advice="A row's result depends on the other rows of its batch. Usually a mean, a norm or a "
    "softmax has no axis, or runs over axis 0.",
)  # fmt: skip
def rows_are_independent(s: Own) -> None:
    s.run()
    for row in 0, -1:  # one alone could be the row that all others read
        others = -s.x[:, ::-1] / 2
        others[row] = s.x[row]
        s.tensors("others", [others.astype("float32")])
        s.rewind()
        s.do(f"kept_row = [y[{row}] for y in run(others)['parts']]")
        expect_parts(s, "kept_row", [y[row] for y in s.arrays(s.value("result['parts']"))])


def trial(
    name: str, needs: dict[str, object], advice: str, also: Callable[[Own], None] | None = None
) -> None:
    def check(s: Own) -> None:
        agrees_with_stepping(s)
        if also and not s.evidence:
            also(s)

    check.__name__ = name
    relied_on = RUNS[: RUNS.index(name)] if name in RUNS else RUNS
    if name in ("inside_bidirectional", "save_round_trip"):
        relied_on += ("config_round_trip",)
    conformance(OWN_CELL, needs=when(**needs), main=True, advice=advice, relies_on=relied_on)(check)  # type: ignore[arg-type]


def other_sizes(s: Own) -> None:
    x = np.resize(s.x, (ROWS - 3, STEPS + 2, s.given.features))
    s.tensors("other", [x.astype("float32")])
    s.do("resized = run(other)['parts']", "next call")
    expect_parts(s, "resized", s.expected(x), "next call")


def goes_on(s: Own) -> None:
    s.do("again = run(inputs)['parts']", "next call")
    whole = s.expected(np.concatenate([s.x, s.x], 1))
    expect_parts(s, "again", [y[:, STEPS:] for y in whole], "next call")


def in_its_dtype(s: Own) -> None:
    dtypes = f"{{{s.backend.numpy}(y).dtype.name for y in result['outputs']}}"
    s.expect_equal("output", dtypes, {s.value("rnn.compute_dtype")}, "dtype")


trial(
    "works_in_a_layer", {"trial": "plain", "mode": "eager"},
    "The cell does not work inside a recurrent layer as it does stepped by hand. Usually call does "
    "not return (output, [states]), or it keeps something on self that belongs in the state.",
)  # fmt: skip
trial(
    "works_when_compiled", {"trial": "plain", "mode": ("graph", "xla")},
    "The cell works eagerly, but not once it is traced or compiled. Usually call uses NumPy or a "
    "Python `if` on a tensor, counts steps in Python, or uses an op that XLA lacks.",
)  # fmt: skip
trial(
    "masking", {"trial": "mask"},
    "A masked step changes the result. Usually the cell keeps part of its state on self, where the "
    "layer cannot hold it still, or a state does not lead with the batch.",
)  # fmt: skip
trial(
    "unknown_batch_and_time", {"trial": "unknown"},
    "The cell fails when the batch size is unknown or changes. Usually it reads x.shape[0], or "
    "fixes the batch size in build. Use ops.shape(x)[0], or -1.",
    other_sizes,
)  # fmt: skip
trial(
    "stateful_split", {"trial": "stateful"},
    "A sequence split over stateful calls differs from the whole. Usually something that the next "
    "step needs is not in the returned state.",
    goes_on,
)  # fmt: skip
trial(
    "unrolling", {"trial": "unroll"},
    "Unrolled, the cell gives other results. Usually call makes weights, or changes `states` in "
    "place, which is then a tuple.",
)  # fmt: skip
trial(
    "inside_bidirectional", {"trial": "bidirectional"},
    "The cell fails inside Bidirectional, which copies it by its config. Usually get_config lacks "
    "an argument of the constructor, or the constructor does not pass **kwargs on.",
)  # fmt: skip
trial(
    "inside_a_stack", {"trial": "stack"},
    "The cell fails in a stack of cells. Usually it returns its states in another structure than "
    "it was given, or its get_initial_state takes other arguments than Keras passes.",
)  # fmt: skip
trial(
    "config_round_trip", {"trial": "config"},
    "A copy made from the cell's config behaves differently. Usually get_config lacks an argument "
    "of the constructor, or the constructor does not pass **kwargs on.",
)  # fmt: skip
trial(
    "save_round_trip", {"trial": "saved"},
    "A saved and loaded model behaves differently. Usually get_config lacks an argument, or a "
    "weight is not made with add_weight in build, and so is not saved.",
)  # fmt: skip
trial(
    "dtype_policy", {"trial": POLICIES},
    "The cell fails under another dtype policy. Usually float32 is hard-coded in a constant, a "
    "cast or the initial state. Use self.compute_dtype.",
    in_its_dtype,
)  # fmt: skip


@conformance(
    OWN_CELL, needs=when(trial=("plain", "float64")), relies_on=(*RUNS, "dtype_policy"),
    advice="A gradient is not the slope of the cell's own output. Usually a stop_gradient, a wrong "
    "custom gradient, or a detour through NumPy cuts the path.",
)  # fmt: skip
def gradients_match_finite_differences(s: Own) -> None:
    s.run_with_gradients()
    expect_slopes(s, s.expected)


def expect_slopes(s: Own, outputs_of: Callable[[np.ndarray], Sequence[np.ndarray]]) -> None:
    """Along one random direction, the gradient by the input and by each weight is the slope."""
    computing = "rnn.cell" if s.given.has_cell else "rnn"
    precise = s.value(f"{computing}.compute_dtype") == "float64"
    step, slack = (1e-6, 1e-4) if precise else (3e-3, 2e-2)
    floats = [y.dtype.kind == "f" for y in s.arrays(s.value("result['parts']"))]
    assign = s.value(f"lambda w, value: {s.keras.assign.format('w', 'value')}")

    def total(x: np.ndarray) -> float:
        outputs = zip(outputs_of(x), floats, strict=True)
        return sum(np.sin(y.astype(float)).sum() for y, is_float in outputs if is_float)

    middle, random = total(s.x), np.random.default_rng(s.seed)
    for i, weight in enumerate([None, *s.value("weights")]):
        value = s.x if weight is None else np.array(weight.numpy())
        direction = random.choice([-1, 1], value.shape) / np.sqrt(value.size)
        slopes = []
        for move in step, -step:
            if weight is not None:
                assign(weight, value + move * direction)
            slopes.append(
                (total(value + move * direction if weight is None else s.x) - middle) / move
            )
        if weight is not None:
            assign(weight, value)
        # At a kink the two slopes differ, and anything between them is right.
        margin = slack * (1 + max(map(abs, slopes)))
        s.program.bind("direction", direction)
        gradient = f"result['gradients'][{i}]"
        slope = f"(0 if {gradient} is None else ({s.backend.numpy}({gradient}) * direction).sum())"
        within = f"{min(slopes) - margin} <= {slope} <= {max(slopes) + margin}"
        name = "input" if weight is None else weight.name.lower()
        s.expect_true(
            f"gradient of {name}", within.replace("nan", "np.nan"), "is wrong", "gradients"
        )


@conformance(
    OWN_CELL, needs=when(trial="oracle"), main=True, relies_on=RUNS,
    advice="The cell does not compute what your NumPy step function does. Compare the two line by "
    "line: the order of the gates and of the states is the usual slip.",
)  # fmt: skip
def agrees_with_your_step_function(s: Own) -> None:
    s.run()
    step, weights = load(str(s.given.step)), [w.astype(float) for w in s.value("rnn.get_weights()")]
    start = [state.astype(float) for state in s.arrays(initial_state(s, "rnn.cell", ROWS))]
    try:
        sequence = loop.scan(lambda x, states: step(x, states, weights), s.x, start).sequence
    except Exception as error:
        raise blamed("your step function", error) from error
    expect_parts(s, "result['parts'][:1]", [sequence])


@conformance(
    OWN_CELL, needs=when(trial="training"), main=True, relies_on=RUNS,
    advice="The cell fails with training=True. Look at what call does only in training, such as "
    "dropout, noise or the update of a statistic.",
)  # fmt: skip
def works_in_training(s: Own) -> None:
    s.run()
    first = s.arrays(s.value("result['parts']"))
    shapes = [part.shape for part in s.inferred_before]
    s.expect_equal("outputs", "[tuple(y.shape) for y in result['parts']]", shapes, "shape")
    expect_finite(s, "output", "result['outputs']", "call")
    s.rewind()
    second = s.arrays(s.value("run(inputs)['parts']", "next call"))
    # Nothing can predict a random draw. Even from a fixed seed, XLA may draw other numbers.
    if not s.evidence and s.case["mode"] != "xla" and all(map(np.array_equal, first, second)):
        by_hand = s.expected(s.x, training=True)
        if all(map(np.array_equal, by_hand, s.expected(s.x, training=True))):
            expect_parts(s, "result['parts']", by_hand)


def expect_finite(s: Own, name: str, arrays: str, stage: str) -> None:
    each = f"np.isfinite({s.backend.numpy}(each)).all() for each in {arrays} if each is not None"
    s.expect_true(name, f"all({each})", "is not finite", stage)


@conformance(
    OWN_CELL, needs=when(trial="training"), relies_on=(*RUNS, "works_in_training"),
    advice="With training=True, a gradient is not the slope of the cell's own output. Usually a "
    "stop_gradient or a detour through NumPy lies on a path that only training takes.",
)  # fmt: skip
def gradients_in_training(s: Own) -> None:
    s.run_with_gradients()
    # With the same random draws in each call, even dropout has a slope. A new global seed would
    # free the generator that a traced function holds.
    reseed = f"keras.utils.set_random_seed({s.seed})" if s.case["mode"] == "eager" else ""
    s.do(f"""
        frozen = [(v, np.array(v.numpy())) for v in rnn.non_trainable_variables]
        def replay():
            for variable, value in frozen:
                {s.keras.assign.format("variable", "value")}
            {reseed}
    """)

    def replayed(x: np.ndarray) -> list[np.ndarray]:
        s.rewind()
        s.do("replay()")
        tensor = s.value(s.backend.tensor)(x.astype("float32"))
        try:
            return s.arrays(s.value("run")([tensor])["parts"])
        except Exception as error:
            raise blamed("next call", error) from error

    repeats = all(map(np.array_equal, replayed(s.x), replayed(s.x)))
    s.rewind()
    s.do("replay()\nresult = run(inputs)", "gradients")
    expect_finite(s, "gradient", "result['gradients']", "gradients")
    if repeats and not s.evidence:
        expect_slopes(s, replayed)


@conformance(
    OWN_CELL, needs=when(trial="fit"), main=True, relies_on=(*RUNS, "works_in_training"),
    advice="A model with this cell cannot be fitted. Usually call uses add_loss or add_metric, or "
    "keeps a tensor on self. A tensor that is made inside the loop cannot leave it that way.",
)  # fmt: skip
def works_in_fit(s: Own) -> None:
    s.fit()
    expect_finite(s, "loss", "[np.array(history.history['loss'])]", "fit")
    expect_finite(s, "weights", "rnn.weights", "fit")
    if s.value("weights"):
        pairs = "zip(rnn.weights, weights_before)"
        moved = f"any(w.trainable and (w.numpy() != old).any() for w, old in {pairs})"
        s.expect_true("weights", moved, "do not move", "fit")


@conformance(
    OWN_CELL, needs=when(trial=("training", "fit")),
    relies_on=(*RUNS, "works_in_training", "works_in_fit"),
    advice="After training, the same weights give other results at inference. Usually call keeps "
    "a dropout mask, a flag or a counter on self, and inference goes on using it.",
)  # fmt: skip
def inference_after_training(s: Own) -> None:
    if s.trial == "fit":
        s.fit()
    else:
        s.run()
    # Training may move weights and statistics.
    restore = s.keras.assign.format("weight", "old")
    s.do(f"for weight, old in zip(rnn.weights, weights_before): {restore}")
    s.rewind()
    s.do(f"inferred = {s.backend.components.format('model(packed(inputs))')}", "inference")
    expect_parts(s, "inferred", s.inferred_before, "inference")
