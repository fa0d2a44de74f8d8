"""The `raw_ops` suite: operations on symbolic tensors before, between and after two RNNs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rnnconform.adapters import Framework
from rnnconform.reference_impl.oracle import cells, loop
from rnnconform.space import Axis, Case, Goal, Invalid, Space, when
from rnnconform.subject import Mistakes, once
from rnnconform.subjects import common
from rnnconform.subjects.common import Differentiated, random_input, random_weight
from rnnconform.suite import Suite

ROWS, STEPS, WIDTH = 3, 2, 4
CONSTANT = [0.5, -1.0, 2.0, 1.5]

# Each keeps the shape, so that it fits every place. `ops` is keras.ops or tf.
OPS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "operators": ("(1 - x * 2) / 4", lambda x: (1 - x * 2) / 4),
    "slice": ("x[:, ::-1] + x[..., :1]", lambda x: x[:, ::-1] + x[..., :1]),
    "constant": (f"ops.multiply(x, np.array({CONSTANT}, 'float32'))", lambda x: x * CONSTANT),
    "several_outputs": ("concatenate(ops.split(x, 2, -1)[::-1], -1)", lambda x: np.roll(x, 2, -1)),
    "twice": ("(y := ops.tanh(ops.tanh(x))) * y", lambda x: np.tanh(np.tanh(x)) ** 2),
}
# What a v1 model cannot hold: an op that takes or gives such a tensor.
COMPOSITE_OPS = {
    "ragged": "keras.Model(x := keras.Input((None, 2), ragged=True), tf.cast(x, 'int32'))",
    "sparse": "keras.Model(x := keras.Input((2,), sparse=True), tf.cast(x, 'int32'))",
}


class RawOps(Differentiated):
    def __init__(self, case: Case, seed: int, framework: Framework) -> None:
        super().__init__(case, seed, framework)
        shapes = [(WIDTH, WIDTH), (WIDTH, WIDTH), (WIDTH,)] * 2
        self.weights = [random_weight(self.random, shape) for shape in shapes]
        self.x = random_input(self.random, ROWS, STEPS, WIDTH)

    def make_reference(self, mistakes: Mistakes) -> np.ndarray:
        def at(place: str, x: Any) -> Any:
            return OPS[str(self.case["op"])][1](x) if place == self.case["place"] else x

        first, second = (cells.simple(cells.gates(1, *self.weights[i : i + 3])) for i in (0, 3))
        start = at("initial_state", self.x[:, 0])
        y = loop.scan(first, at("before", self.x), [start]).sequence
        return at("after", loop.scan(second, at("between", y), [0 * start]).sequence)

    def wants_gradients(self) -> bool:
        return False

    @once
    def construct(self) -> None:
        def at(place: str, x: str) -> str:
            return f"op({x})" if place == self.case["place"] else x

        ops = "tf, tf.concat" if self.case["api"] == "tf" else "keras.ops, keras.ops.concatenate"
        self.do(
            f"""
            ops, concatenate = {ops}
            op = lambda x: {OPS[str(self.case["op"])][0]}
            rnn, second = (layers.SimpleRNN({WIDTH}, return_sequences=True) for _ in range(2))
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
        if self.case["round_trip"] == "config":
            copy = "model = keras.Model.from_config(model.get_config())"
            self.do(f"{copy}\nrnn = model.get_layer(rnn.name)", "round_trip")
        self.program.bind("known", self.weights)
        self.tensors("inputs", [self.x.astype("float32")])
        self.do("model.set_weights(known)\nweights = model.weights", "build")
        self.do("forward = lambda inputs: dict(outputs=[model(inputs[0])], penalties=[])")


AXES = [
    common.MODE,
    common.DENSE,
    Axis("api", ("keras_ops", "tf")),
    Axis("op", (*OPS, *COMPOSITE_OPS)),
    Axis("expects", ("numbers", "refusal")),
    Axis("place", ("before", "between", "after", "initial_state"), when(expects="numbers")),
    Axis("round_trip", ("none", "config"), when(expects="numbers")),
]
COMPOSITE, CALLS = tuple(COMPOSITE_OPS), ("constant", "several_outputs", "twice")
CONSTRAINTS = [
    *common.MODE_CONSTRAINTS,
    Invalid("Keras 2 has no keras.ops", when(api="keras_ops"), common.on_keras_2),
    Invalid("tf is TensorFlow's", when(api="tf"), common.off_tensorflow),
    Invalid(
        "Keras 3 refuses tf on its symbols", when(api="tf", expects="numbers"), common.on_keras_3
    ),
    Invalid("a refusal comes before any run", when(expects="refusal", mode=("graph", "xla"))),
    Invalid("keras.ops must work", when(api="keras_ops", expects="refusal")),
    Invalid("operators must work", when(op=("operators", "slice"), expects="refusal")),
    Invalid("these must work", when(op=CALLS, expects="refusal"), common.on_keras_2),
    Invalid(
        "only a v1 graph has a rule for these", when(op=COMPOSITE, mode=common.MODE.but("session"))
    ),
    Invalid("a v1 graph refuses these", when(op=COMPOSITE, expects="numbers")),
]

RAW_OPS = Suite(
    Space("raw_ops", AXES, CONSTRAINTS),
    RawOps,
    goals={
        "smoke": [Goal(1, ("place",))],
        "gate": [Goal(2)],
        "full": [Goal(3)],
    },
)
