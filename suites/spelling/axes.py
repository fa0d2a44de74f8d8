"""The axes of the `spelling` suite, and the combinations of them that mean nothing."""

from dataclasses import replace

from rnnconform.define import Axis, Invalid, flag, when
from rnnconform.define.modes import on_keras_2
from rnnconform.reference_impl.oracle.activations import BUILT_IN
from rnnconform.suites.layers.axes import CONV, MASKED, LayerCase
from rnnconform.suites.layers.constraints import CONSTRAINTS as LAYER_CONSTRAINTS

# glu halves its input, so no state can pass through it.
NAMES = [name for name in [*BUILT_IN, "hard_sigmoid", "swish", "hard_swish"] if name != "glu"]
OWN_FORMS = ("none", "own_function", "own_layer")
IN_KERAS_2 = (
    *("elu", "exponential", "gelu", "hard_sigmoid", "linear", "mish", "relu", "selu"),
    *("sigmoid", "softmax", "softplus", "softsign", "swish", "tanh"),
)
ONLY_IN_KERAS_3 = [name for name in NAMES if name not in IN_KERAS_2]
OWN_START = ("own_start", "own_start_stack")  # of cells that choose their initial state
GATES = ("sigmoid", "hard_sigmoid", "tanh", "softmax", "softsign", *OWN_FORMS)


class SpellingCase(LayerCase):
    """A layer whose arguments are given in other forms than the `layers` suite gives them."""

    mode = LayerCase.mode
    model = LayerCase.model.having()
    keras_tensors = LayerCase.keras_tensors
    values = LayerCase.values
    entry = LayerCase.entry.having("call", "fit")
    layer = LayerCase.layer.having(
        *("simple", "gru", "lstm", "simple_cell", "gru_cell", "lstm_cell", "stack"),
        *("conv1d", "conv2d", *OWN_START),
    )
    bidirectional = LayerCase.bidirectional.having("no", "concat")
    # A `different` one has the class and the size of the forward layer, and another activation.
    backward_layer = Axis(
        ("copy", "different"), when(bidirectional="concat", layer=layer.but(*OWN_START))
    )
    return_sequences = flag()
    unroll = flag()
    initial_state = flag()
    mask = LayerCase.mask.having("none", "right", "holes")
    mask_source = LayerCase.mask_source.having("argument")
    activation = LayerCase.activation.having(*dict.fromkeys(["tanh", *NAMES, *OWN_FORMS]))
    recurrent_activation = LayerCase.recurrent_activation.having(*GATES)
    activation_as = Axis(("name", "function"), when(activation=NAMES))
    # How the initializers, the regularizers and the constraints are given.
    weight_options_as = Axis(
        ("absent", "name", "config", "function"), when(layer=layer.but(*OWN_START))
    )
    arguments_as = Axis(
        ("keywords", "positions", "with_defaults"), when(layer=layer.but(*OWN_START))
    )
    mask_as = Axis(("bool", "int32", "float32", "uint8"), MASKED)
    inputs_as = Axis(("tensors", "arrays", "float64_arrays"), when(entry="call", mode="eager"))
    states_as = Axis(("list", "tuple", "bare"), when(initial_state=True))
    cells_as = Axis(("list", "tuple", "stacked"), when(layer="stack"))
    sizes_as = Axis(("tuple", "list", "integer"), when(layer=CONV))
    padding = replace(LayerCase.padding, only=when(layer=CONV))
    sizes = LayerCase.sizes.having()
    round_trip = LayerCase.round_trip.having("none", "config", "keras")


ONE_STATE = ("simple", "gru", "simple_cell", "gru_cell", "own_start")
CONSTRAINTS = [
    *LAYER_CONSTRAINTS,
    Invalid("Keras 2 lacks this activation", when(activation=ONLY_IN_KERAS_3), on_keras_2),
    Invalid(
        "only a lone state can be given bare",
        when(states_as="bare", layer=SpellingCase.layer.but(*ONE_STATE)),
    ),
    Invalid("only a lone state can be given bare", when(states_as="bare", bidirectional="concat")),
    Invalid("a v1 graph takes arrays by its feeds", when(mode="session", inputs_as="arrays")),
    Invalid(
        "Keras 2's layers take only tensors",
        when(inputs_as=("arrays", "float64_arrays")),
        on_keras_2,
    ),
]
