"""The axes of the `raw_ops` suite, how its cases are built, and what each tier covers."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from rnnconform.case.blueprint import Blueprint
from rnnconform.case.data import random_input, random_weight
from rnnconform.case.imitation import Mistakes
from rnnconform.case.model import ModelSubject
from rnnconform.case.subject import Setting, once
from rnnconform.define import Axis, Case, Goal, Invalid, Space, Suite, when
from rnnconform.define.modes import MODE_CONSTRAINTS, off_tensorflow, on_keras_2, on_keras_3
from rnnconform.reference_impl import oracle

ROWS, STEPS, WIDTH = 3, 2, 4
CONSTANT = [0.5, -1.0, 2.0, 1.5]
LAYER = Blueprint("layers.SimpleRNN", {"units": WIDTH, "return_sequences": True})


class Operation(NamedTuple):
    """It keeps the shape of `x`, so that it fits every place."""

    text: str  # in which `ops` is keras.ops or tf
    in_numpy: Callable[[Any], Any]


OPERATIONS = {
    "operators": Operation("(1 - x * 2) / 4", lambda x: (1 - x * 2) / 4),
    "slice": Operation("x[:, ::-1] + x[..., :1]", lambda x: x[:, ::-1] + x[..., :1]),
    "constant": Operation(
        f"ops.multiply(x, np.array({CONSTANT}, 'float32'))", lambda x: x * CONSTANT
    ),
    "several_outputs": Operation(
        "concatenate(ops.split(x, 2, -1)[::-1], -1)", lambda x: np.roll(x, 2, -1)
    ),
    "twice": Operation("(y := ops.tanh(ops.tanh(x))) * y", lambda x: np.tanh(np.tanh(x)) ** 2),
}
# A v1 model cannot hold an operation that takes or gives such a tensor.
COMPOSITE_MODELS = {
    "ragged": "keras.Model(x := keras.Input((None, 2), ragged=True), tf.cast(x, 'int32'))",
    "sparse": "keras.Model(x := keras.Input((2,), sparse=True), tf.cast(x, 'int32'))",
}


class RawOpsCase(Case):
    """One operation, at one place in a functional model."""

    mode = Case.mode
    values = Case.values
    api = Axis(("keras_ops", "tf"))
    op = Axis((*OPERATIONS, *COMPOSITE_MODELS))
    expects = Axis(("numbers", "refusal"))
    place = Axis(("before", "between", "after", "initial_state"), when(expects="numbers"))
    round_trip = Axis(("none", "config"), when(expects="numbers"))


COMPOSITE = when(op=tuple(COMPOSITE_MODELS))
CONSTRAINTS = [
    *MODE_CONSTRAINTS,
    Invalid("Keras 2 has no keras.ops", when(api="keras_ops"), on_keras_2),
    Invalid("tf is TensorFlow's", when(api="tf"), off_tensorflow),
    Invalid("Keras 3 refuses tf on its symbols", when(api="tf", expects="numbers"), on_keras_3),
    Invalid("a refusal comes before any run", when(expects="refusal", mode=("graph", "xla"))),
    Invalid("keras.ops must work", when(api="keras_ops", expects="refusal")),
    Invalid("operators must work", when(op=("operators", "slice"), expects="refusal")),
    Invalid("these must work", when(op=tuple(OPERATIONS), expects="refusal"), on_keras_2),
    Invalid("only a v1 graph has a rule for these", when(COMPOSITE, mode=Case.mode.but("session"))),
    Invalid("a v1 graph refuses these", when(COMPOSITE, expects="numbers")),
]


class RawOps(ModelSubject[RawOpsCase]):
    """Two SimpleRNNs. The first starts from the first step of its own input."""

    def __init__(
        self, case: RawOpsCase, seed: int, setting: Setting, reads: Collection[str] = ()
    ) -> None:
        super().__init__(case, seed, setting, reads)
        shapes = [(WIDTH, WIDTH), (WIDTH, WIDTH), (WIDTH,)] * 2
        self.weights = [random_weight(self.random, shape) for shape in shapes]
        self.x = random_input(self.random, ROWS, STEPS, WIDTH)

    def make_reference(self, mistakes: Mistakes) -> np.ndarray:
        def at(place: str, x: Any) -> Any:
            return OPERATIONS[self.case.op].in_numpy(x) if place == self.case.place else x

        layer, start = oracle.from_config(LAYER.config), at("initial_state", self.x[:, 0])
        (y,) = layer(at("before", self.x), self.weights[:3], initial_state=start).outputs
        (y,) = layer(at("between", y), self.weights[3:]).outputs
        return at("after", y)

    @once
    def construct(self) -> None:
        """Defines the operation `op`, the two layers, `wire` and the input `symbol`."""

        def at(place: str, x: str) -> str:
            return f"op({x})" if place == self.case.place else x

        ops = "tf, tf.concat" if self.case.api == "tf" else "keras.ops, keras.ops.concatenate"
        self.do(
            f"""
            ops, concatenate = {ops}
            op = lambda x: {OPERATIONS[self.case.op].text}
            rnn, second = {LAYER}, {LAYER}
            def wire(x):
                y = rnn({at("before", "x")}, initial_state=[{at("initial_state", "x[:, 0]")}])
                return {at("after", f"second({at('between', 'y')})")}
            symbol = keras.Input(({STEPS}, {WIDTH}), {ROWS})
            """,
            "construct",
        )

    @once
    def build(self) -> None:
        self.construct()
        self.do("model = keras.Model(symbol, wire(symbol))", "build")
        if self.case.round_trip == "config":
            self.replace_by_copy("own_config")
        self.program.bind("known", self.weights)
        self.bind_tensors("inputs", [self.x.astype("float32")])
        self.do("model.set_weights(known)\nweights = model.weights", "build")
        self.do("forward = lambda inputs: dict(outputs=[model(inputs[0])])")


RAW_OPS = Suite(
    Space("raw_ops", RawOpsCase, CONSTRAINTS),
    RawOps,
    goals={"smoke": [Goal(1, ("place",))], "gate": [Goal(2)], "full": [Goal(3)]},
)
