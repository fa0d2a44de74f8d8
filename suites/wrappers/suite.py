"""The axes of the `wrappers` suite, how its cases are built, and what each tier covers."""

from collections.abc import Mapping
from typing import Any

from rnnconform.case.blueprint import Blueprint
from rnnconform.case.model import IMPORT_OUR_LAYERS
from rnnconform.define import Axis, Goal, Invalid, Space, Suite, flag, when
from rnnconform.define.modes import MODE_CONSTRAINTS, off_tensorflow
from rnnconform.suites.layers import LAYERS
from rnnconform.suites.layers.axes import MASKED, STOCK_CELLS, LayerCase
from rnnconform.suites.layers.blueprints import DROPOUT, RecurrentMaker
from rnnconform.suites.layers.constraints import CONSTRAINTS as LAYER_CONSTRAINTS
from rnnconform.suites.layers.custom_cells import CUSTOM_CELLS
from rnnconform.suites.layers.scenario import Sizes
from rnnconform.suites.layers.subject import Network
from rnnconform.suites.wrappers.cells import WRAPPER_CELLS

OURS, STOCK = when(rnn="composite"), when(rnn="stock")
PLACES_OF_DROPOUT = ("input", "output", "state")


class WrapperCase(LayerCase):
    """With `rnn=composite` the layer and the wrappers are ours, and with `stock` TensorFlow's."""

    mode = LayerCase.mode
    model = LayerCase.model
    keras_tensors = LayerCase.keras_tensors
    values = LayerCase.values
    rnn = Axis(("composite", "stock"))
    entry = Axis(("call", "fit"))
    wrapper = Axis(("none", "dropout", "residual", "device", "nested"))
    layer = Axis((*STOCK_CELLS, "stack", "custom"), costs=LayerCase.layer.costs)
    bidirectional = Axis(("no", "concat", "ave"), OURS, costs={"concat": 2.3, "ave": 2.3})
    return_sequences = flag(OURS)
    return_state = flag(OURS)
    go_backwards = LayerCase.go_backwards
    unroll = flag(OURS)
    stateful = flag(OURS)
    initial_state = flag()
    mask = Axis(("none", "holes", "empty_row"), OURS)
    mask_source = Axis(("masking", "argument"), MASKED)
    zero_output_for_mask = LayerCase.zero_output_for_mask
    follows = Axis(("nothing", "rnn"), when(return_sequences=True), costs={"rnn": 1.3})
    trainable = flag(when(OURS, entry="fit"), default=True)
    unknown = Axis(("none", "both"), OURS, costs={"both": 1.7})
    dtype = Axis(("float32", "mixed_float16"), OURS)
    dtype_scope = LayerCase.dtype_scope
    round_trip = Axis(("none", "keras"), when(entry="call"))


WRAPPER_CONSTRAINTS = [
    *MODE_CONSTRAINTS,
    Invalid("these layers are TensorFlow's", when(rnn=WrapperCase.rnn.values), off_tensorflow),
    Invalid(
        "TensorFlow's dropout wrapper is meant to refuse an LSTMCell",
        when(STOCK, layer="lstm_cell", wrapper=("dropout", "nested")),
    ),
]
CONSTRAINTS = [
    *WRAPPER_CONSTRAINTS,
    *LAYER_CONSTRAINTS,
    Invalid("the layers suite has these", when(STOCK, wrapper="none")),
    Invalid("the layers suite has these", when(STOCK, layer=("stack", "custom"))),
    Invalid("training drops at random", when(entry="fit", wrapper=("dropout", "nested"))),
    Invalid(
        "a residual needs an output as wide as the input",
        when(layer=("stack", "custom"), wrapper=("residual", "nested")),
    ),
    Invalid("a v1 model trains only Keras's own layers", when(mode="session", entry="fit")),
]


class Wrapped(Network[WrapperCase]):
    """`wrapper=nested` puts all three wrappers around the cell."""

    custom_cells = CUSTOM_CELLS | WRAPPER_CELLS
    keeps_states_in_variables = False
    kept_share = 1 - DROPOUT

    def choose_sizes(self) -> Sizes:
        features = 5 if self.case.wrapper in ("residual", "nested") else 2
        return Sizes(rows=3, steps=4, features=features, units=5)

    def layer_under_test(self) -> Blueprint:
        ours = self.case.meets(OURS)
        maker = RecurrentMaker(self.case, self.keras.generation, self._wrap, uses_our_layers=ours)
        return maker.layer(self.sizes.units)

    def dropout_arguments(self) -> dict[str, Any]:
        """What the dropout wrapper is given."""
        return {f"{place}_keep_prob": self.kept_share for place in PLACES_OF_DROPOUT}

    def remedies(self) -> Mapping[str, Any]:
        if not self.case.meets(when(STOCK, suite="wrappers", wrapper=("dropout", "nested"))):
            return {}
        return {"drops_at_inference": KeepingAll(self.case, self.seed, self.setting, self.reads)}

    def _wrap(self, cell: Any) -> Any:
        prefix = "own." if self.case.meets(OURS) else "tf.nn.RNNCell"
        each = {"Dropout": self.dropout_arguments(), "Residual": {}, "Device": {"device": "/cpu:0"}}
        for name, arguments in each.items():
            if self.case.wrapper in (name.lower(), "nested"):
                wrapper = f"{name}Wrapper"
                cell = Blueprint(
                    prefix + wrapper, {"cell": cell, **arguments}, behaves_like=wrapper
                )
        return cell

    def given_state_always_wins(self) -> bool:
        return self.case.meets(OURS) or super().given_state_always_wins()

    def definitions(self) -> str:
        ours = IMPORT_OUR_LAYERS if self.case.meets(OURS) else ""
        return f"{super().definitions()}\n{ours}"

    def rewind(self) -> None:
        if self.case.stateful:
            self.reset()


class KeepingAll(Wrapped):
    """TensorFlow's dropout wrapper as it is meant to be used at inference."""

    kept_share = 1.0


SPACE = Space("wrappers", WrapperCase, CONSTRAINTS)
WRAPPERS = Suite(
    SPACE,
    Wrapped,
    goals={
        "smoke": [Goal(1, ("wrapper",))],
        # The composites suite crosses CompositeRNN's own options with the modes.
        "gate": [
            Goal(2, [axis.name for axis in SPACE.axes if axis.name != "mode"]),
            Goal(2, ("mode", "rnn", "wrapper")),
        ],
        "full": [Goal(3)],
    },
    weak=[STOCK, when(dtype="mixed_float16")],
    rare=[when(stateful=True), when(entry="fit"), when(round_trip="keras")],
)
WRAPPERS.borrow(
    LAYERS,
    [
        "outputs",
        "final_states",
        "output_mask",
        "gradients",
        "carried_state",
        "fit",
        "dtypes",
        "traced_shapes",
        "symbolic_outputs",
        "config",
        "padding_changes_nothing",
        "rows_are_independent",
    ],
)
