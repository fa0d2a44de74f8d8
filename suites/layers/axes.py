"""The axes of the `layers` suite. docs/axes.md lists them."""

from collections.abc import Sequence
from dataclasses import dataclass

from rnnconform.case.data import PATTERNS
from rnnconform.define import Axis, Case, Condition, flag, when
from rnnconform.reports.results import Value

CONV = ("conv1d", "conv2d", "conv3d")
CUSTOM = ("minimal", "custom", "custom_stack")
STOCK_CELLS = ("simple_cell", "gru_cell", "lstm_cell")
NAMED_LAYERS = ("lstm", "gru", "simple", *CONV)  # those that make their own cell
# For each kind of stock cell, the values of `layer` that hold one.
LAYERS_WITH = {
    "SimpleRNN": ("simple", "simple_cell"),
    "GRU": ("gru", "gru_cell", "stack"),
    "LSTM": ("lstm", "lstm_cell", "stack_of_one", "stack"),
    "ConvLSTM": CONV,
}
MERGES = ("concat", "sum", "mul", "ave", "separate")
MERGED_SOURCES = ("merge", "concatenate")  # two embeddings, added or side by side
HALF = ("float16", "mixed_float16", "mixed_bfloat16")
KERAS_ENTRIES = ("predict", "evaluate", "fit")
TRAINING_ENTRIES = ("fit", "loop")

MASKED = when(mask=PATTERNS)
STOCK = when(layer=[layer for layers in LAYERS_WITH.values() for layer in layers])
PENALIZED = when(entry=("call", "evaluate", *TRAINING_ENTRIES))  # where penalties can be seen
# Rounding can put a half-precision value on the other side of a kink, where the gradient jumps.
KINKED = [
    when(dtype=HALF, activation="relu"),
    when(dtype=HALF, recurrent_activation="hard_sigmoid"),
]


@dataclass(eq=False)
class CellOption(Axis):
    """An axis that Keras and the oracle are given as the cell's argument of the same name."""

    cells: Sequence[str] = ()  # the kinds of cell that take it
    per_axis: bool = False  # whether a convolution is given it once for each spatial axis


def cell_option(
    values: Sequence[Value],
    cells: Sequence[str] = tuple(LAYERS_WITH),
    only: Condition | None = None,
    costs: dict[Value, float] | None = None,
    per_axis: bool = False,
) -> CellOption:
    """An option of these kinds of cell. Its first value stands for leaving the argument out."""
    layers = list(dict.fromkeys(layer for cell in cells for layer in LAYERS_WITH[cell]))
    return CellOption(
        values, when(only or {}, layer=layers), costs or {}, cells=cells, per_axis=per_axis
    )


class LayerCase(Case):
    """A model around one recurrent layer."""

    mode = Case.mode
    model = Case.model
    keras_tensors = Case.keras_tensors
    values = Case.values
    entry = Axis(("call", *KERAS_ENTRIES, "loop", "export"), costs={"fit": 1.3, "export": 1.5})

    # The layer and its loop.
    layer = Axis(
        ("simple", "gru", "lstm", *STOCK_CELLS, "stack_of_one", "stack", *CUSTOM, *CONV),
        costs={
            **dict.fromkeys(["gru", "gru_cell", "lstm_cell", "stack_of_one", "custom"], 1.4),
            **{"lstm": 1.7, "custom_stack": 1.8, "stack": 2.8, "conv3d": 2.4},
            **dict.fromkeys(["conv1d", "conv2d"], 1.9),
        },
    )
    bidirectional = Axis(("no", *MERGES), costs=dict.fromkeys(MERGES, 1.6))
    backward_layer = Axis(("copy", "own", "wider"), when(bidirectional=MERGES))
    return_sequences = flag()
    return_state = flag()
    go_backwards = flag()
    unroll = flag()
    stateful = Axis((False, True), costs={True: 1.4})
    initial_state = flag()
    time_major = flag(when(entry="call", layer=layer.but(*CONV)))

    # The mask: its pattern, what makes it, and what reads it after the layer.
    mask = Axis(("none", *PATTERNS), costs=dict.fromkeys(PATTERNS, 1.2))
    mask_source = Axis(
        (
            "masking",
            "argument",
            "masking_inf",
            "embedding",
            *MERGED_SOURCES,
            "masking_value",
            "nested",
        ),
        MASKED,
    )
    zero_output_for_mask = flag(MASKED)
    follows = Axis(
        ("nothing", "rnn", "pooling"),
        when(return_sequences=True, layer=layer.but(*CONV)),
        costs={"rnn": 1.4},
    )
    loss = Axis(
        ("per_step", "per_sequence"),
        when(entry=("evaluate", "fit"), return_sequences=True, follows=("nothing", None)),
    )

    # The cell's equations.
    activation = cell_option(("tanh", "relu"))
    recurrent_activation = cell_option(("sigmoid", "hard_sigmoid"), ["GRU", "LSTM", "ConvLSTM"])
    use_bias = cell_option((True, False))
    unit_forget_bias = cell_option((True, False), ["LSTM", "ConvLSTM"], when(use_bias=True))
    reset_after = cell_option((True, False), ["GRU"])
    implementation = cell_option((2, 1), ["GRU", "LSTM"])
    use_cudnn = Axis(("auto", False, True), when(layer=("gru", "lstm")))
    padding = cell_option(("valid", "same"), ["ConvLSTM"])
    strides = cell_option((1, 2), ["ConvLSTM"], per_axis=True)
    dilation_rate = cell_option((1, 2), ["ConvLSTM"], when(strides=1), per_axis=True)
    data_format = cell_option(
        ("channels_last", "channels_first"), ["ConvLSTM"], costs={"channels_first": 9}
    )
    # Here dropout must do nothing, since these entries infer. The dropout suite trains.
    dropout = Axis(
        ("none", "both"), when(STOCK, entry=entry.but(*TRAINING_ENTRIES)), costs={"both": 1.2}
    )
    seed = flag(when(dropout="both"))

    # The weights.
    initializers = flag(STOCK)
    regularizers = flag(when(STOCK, PENALIZED))
    activity_regularizer = flag(PENALIZED)
    constraints = flag(when(STOCK, entry=TRAINING_ENTRIES))
    trainable = flag(when(entry=TRAINING_ENTRIES), default=True)

    # Shapes, dtypes and copies.
    sizes = Axis(("distinct", "equal", "one_step", "one_row"), smallest="smallest")
    unknown = Axis(("none", "batch", "time", "both"))
    second_call = Axis(
        (False, True), when(entry="call", unknown=unknown.but("none")), costs={True: 1.2}
    )
    last_batch = Axis(
        ("full", "smaller"), when(entry=KERAS_ENTRIES, unknown=("batch", "both")), {"smaller": 1.4}
    )
    dtype = Axis(("float32", "float64", *HALF))
    dtype_scope = Axis(("layer", "global"), when(dtype=dtype.but("float32")))
    round_trip = Axis(
        ("none", "config", "clone", "keras", "weights"),
        costs=dict.fromkeys(["clone", "keras", "weights"], 1.4),
    )

    @property
    def is_bidirectional(self) -> bool:
        """Whether the layer is wrapped in Bidirectional."""
        return self.bidirectional in MERGES


CELL_OPTIONS = [axis for axis in vars(LayerCase).values() if isinstance(axis, CellOption)]
