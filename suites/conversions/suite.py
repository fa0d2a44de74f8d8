"""The axes of the `conversions` suite, how its cases are built, and what each tier covers."""

from collections.abc import Collection

import numpy as np

from rnnconform.case.blueprint import Blueprint
from rnnconform.case.data import random_input, random_weight
from rnnconform.case.imitation import Mistakes
from rnnconform.case.model import IMPORT_OUR_LAYERS
from rnnconform.case.subject import Setting, Subject
from rnnconform.define import Axis, Case, Goal, Invalid, Snippets, Space, Suite, when
from rnnconform.define.modes import off_tensorflow, on_keras_3
from rnnconform.reference_impl import oracle
from rnnconform.suites.composites.kinds import KIND_SNIPPETS
from rnnconform.targets.generations import REGISTER_SYMBOLIC

ROWS, STEPS, FEATURES, UNITS = 3, 4, 2, 5
OBJECTS = Snippets(__file__, "objects")
SYMBOL = f"keras.Input(({STEPS}, {FEATURES}))"
# Keras 2 can be told that a class stands for a symbolic tensor.
SYMBOLIC_USES = ("through_layers", "through_models", "into_loss", "only_in_graph")


class ConversionCase(Case):
    """One use of a convertible object, with Keras's RNN or with CompositeRNN."""

    mode = Axis(("eager",))
    values = Axis(("convertible",))
    use = Axis(("dtype", "raising", "variable", *SYMBOLIC_USES, "array_like"))
    rnn = Axis(("composite", "stock"))


CONSTRAINTS = [
    Invalid("conversions are TensorFlow's", when(values="convertible"), off_tensorflow),
    Invalid("Keras 3 has no symbolic tensor types", when(use=SYMBOLIC_USES), on_keras_3),
    Invalid(
        "symbolic tensor types are Keras 2's own affair", when(use=SYMBOLIC_USES, rnn="composite")
    ),
]


class Converted(Subject[ConversionCase]):
    """A layer of a SimpleRNNCell. Its reference is the last output for the program's `x`."""

    def __init__(
        self, case: ConversionCase, seed: int, setting: Setting, reads: Collection[str] = ()
    ) -> None:
        super().__init__(case, seed, setting, reads)
        shapes = [(FEATURES, UNITS), (UNITS, UNITS), (UNITS,)]
        self.weights = [random_weight(self.random, shape) for shape in shapes]
        self.x = random_input(self.random, ROWS, STEPS, FEATURES)
        dtype = "float64" if case.use == "dtype" else "float32"
        cell = Blueprint("layers.SimpleRNNCell", {"units": UNITS, "dtype": dtype})
        constructor = "own.CompositeRNN" if case.rnn == "composite" else "layers.RNN"
        self.rnn = Blueprint(constructor, {"cell": cell, "dtype": dtype}, behaves_like="RNN")

    def output_for(self, x: np.ndarray) -> np.ndarray:
        """What the layer should give."""
        return oracle.from_config(self.rnn.config)(x, self.weights).outputs[0]

    def make_reference(self, mistakes: Mistakes) -> np.ndarray:
        return self.output_for(self.x)

    def build(self) -> None:
        """Defines `x`, the built layer `rnn`, and `Box`, which converts to the tensor it holds."""
        self.program.bind("x", self.x.astype("float32"))
        self.program.bind("known", self.weights)
        if self.case.rnn == "composite":
            self.do(IMPORT_OUR_LAYERS, "import")
        self.do(KIND_SNIPPETS("Box"), "construct")
        self.do(f"rnn = {self.rnn}", "construct")
        self.do("rnn(tf.constant(x))\nrnn.set_weights(known)", "build")

    def build_boxing_model(self) -> None:
        """Makes Box a symbolic type, and defines a `model` whose last layer gives one."""
        self.build()
        self.do(f"{REGISTER_SYMBOLIC}(Box)\n{OBJECTS('Boxing', 'mean_prediction')}", "build")
        self.do(f"symbol = {SYMBOL}\nmodel = keras.Model(symbol, Boxing()(rnn(symbol)))", "build")


CONVERSIONS = Suite(
    Space("conversions", ConversionCase, CONSTRAINTS),
    Converted,
    goals={"smoke": [Goal(1, ("rnn",))], "gate": [Goal(2)], "full": [Goal(2)]},
)
