"""The `conversions` suite: objects that have a registered conversion to a tensor."""

import numpy as np

from rnnconform.adapters import Framework
from rnnconform.adapters.generations import REGISTER_SYMBOLIC
from rnnconform.reference_impl.oracle import cells, loop
from rnnconform.space import Axis, Case, Goal, Invalid, Space, when
from rnnconform.subject import Mistakes, Subject
from rnnconform.subjects import common
from rnnconform.subjects.common import random_input, random_weight
from rnnconform.subjects.kinds import BOX
from rnnconform.suite import Suite

ROWS, STEPS, FEATURES, UNITS = 3, 4, 2, 5

# Keras 2 can be told that a class stands for a symbolic tensor.
SYMBOLIC = f"""\
{REGISTER_SYMBOLIC}(Box)
seen = []
class Boxing(layers.Layer):
    def call(self, x):
        seen.append(type(x).__name__)
        return Box(tf.convert_to_tensor(x))
"""
ARRAY_LIKE = """\
class Lazy:
    def __init__(self, array):
        self.array, self.shape, self.dtype, self.ndim = array, array.shape, array.dtype, array.ndim
    def __len__(self):
        return len(self.array)
    def __getitem__(self, rows):
        return self.array[rows]
def refuse(*args, **kwargs):
    raise RuntimeError("too large to convert")
tf.register_tensor_conversion_function(Lazy, refuse)
"""


class Converted(Subject):
    def __init__(self, case: Case, seed: int, framework: Framework) -> None:
        super().__init__(case, seed, framework)
        shapes = [(FEATURES, UNITS), (UNITS, UNITS), (UNITS,)]
        self.weights = [random_weight(self.random, shape) for shape in shapes]
        self.x = random_input(self.random, ROWS, STEPS, FEATURES)

    def outputs(self, x: np.ndarray) -> np.ndarray:
        step = cells.simple(cells.gates(1, *self.weights))
        return loop.scan(step, x, [np.zeros((ROWS, UNITS))]).last

    def make_reference(self, mistakes: Mistakes) -> np.ndarray:
        return self.outputs(self.x)

    def build(self, dtype: str = "float32") -> None:
        ours = self.case["rnn"] == "composite"
        self.program.bind("x", self.x.astype("float32"))
        self.program.bind("known", self.weights)
        layer = "own.CompositeRNN" if ours else "layers.RNN"
        self.do(common.OWN_LAYERS * ours, "import")
        self.do(BOX, "construct")
        self.do(
            f"""
            rnn = {layer}(layers.SimpleRNNCell({UNITS}, dtype={dtype!r}), dtype={dtype!r})
            rnn(tf.constant(x))
            rnn.set_weights(known)
            """,
            "build",
        )


OF_SYMBOLS = ("through_layers", "through_models", "into_loss", "only_in_graph")
OF_ARRAYS = ("array_like",)
AXES = [
    Axis("mode", ("eager",)),
    Axis("values", ("convertible",)),
    Axis("use", ("dtype", "raising", "variable", *OF_SYMBOLS, *OF_ARRAYS)),
    Axis("rnn", ("composite", "stock")),
]
CONSTRAINTS = [
    Invalid("conversions are TensorFlow's", when(values="convertible"), common.off_tensorflow),
    Invalid("Keras 3 has no symbolic tensor types", when(use=OF_SYMBOLS), common.on_keras_3),
    Invalid(
        "symbolic tensor types are Keras 2's own affair", when(use=OF_SYMBOLS, rnn="composite")
    ),
]

CONVERSIONS = Suite(
    Space("conversions", AXES, CONSTRAINTS),
    Converted,
    goals={"smoke": [Goal(1, ("rnn",))], "gate": [Goal(2)], "full": [Goal(2)]},
)
