"""The `layers` suite: every stock recurrent layer, on dense tensors."""

from rnnconform.reports.results import Target
from rnnconform.space import Axis, Goal, Invalid, Space, flag, when
from rnnconform.subjects.cell_recipes import RANKS
from rnnconform.subjects.common import (
    DENSE,
    KERAS_TENSORS,
    MASKED,
    MISSION,
    MODE,
    MODE_CONSTRAINTS,
    MODEL,
    NO_FLOAT64,
    PATTERNS,
    lacks_float64,
    off_tensorflow,
    on_keras_2,
    on_keras_3,
)
from rnnconform.subjects.network import HALF, KINKED, Network
from rnnconform.subjects.recurrent import NAMED_LAYERS
from rnnconform.suite import Suite

CONV = tuple(RANKS)
CUSTOM = ("minimal", "custom", "custom_stack")
LAYER = Axis(
    "layer",
    (
        "simple", "gru", "lstm", "simple_cell", "gru_cell", "lstm_cell", "stack_of_one", "stack",
        *CUSTOM, *CONV,
    ),
    costs={
        **dict.fromkeys(["gru", "lstm", "gru_cell", "lstm_cell", "custom"], 1.3),
        **{"custom_stack": 2, "stack": 3, "conv1d": 2.5, "conv2d": 2.5, "conv3d": 3.3},
    },
)  # fmt: skip
STOCK = when(layer=LAYER.but(*CUSTOM))
GATED = when(layer=LAYER.but(*CUSTOM, "simple", "simple_cell"))
GRUS = ("gru", "gru_cell", "stack")
LSTMS = ("lstm", "lstm_cell", "stack_of_one", "stack")
MERGES = ("concat", "sum", "mul", "ave", "separate")
KERAS_ENTRIES = ("predict", "evaluate", "fit")

ENTRY = Axis("entry", ("call", *KERAS_ENTRIES, "loop", "export"), costs={"fit": 1.3, "export": 1.5})
MASK = Axis("mask", ("none", *PATTERNS), costs=dict.fromkeys(PATTERNS, 1.1))
SIZES = Axis("sizes", ("distinct", "equal", "one_step", "one_row"), smallest="smallest")
UNKNOWN = Axis("unknown", ("none", "batch", "time", "both"))
DTYPE = Axis("dtype", ("float32", "float64", *HALF), costs=dict.fromkeys(HALF, 1.4))
PENALIZED = when(entry=ENTRY.but("predict", "export"))

# Axes and constraints of any `Network`, whatever its layer.
BEFORE = [MODE, MODEL, KERAS_TENSORS, DENSE, ENTRY]
AFTER = [
    flag("trainable", when(entry=("fit", "loop")), default=True),
    SIZES,
    UNKNOWN,
    Axis(
        "second_call", (False, True), when(entry="call", unknown=UNKNOWN.but("none")), {True: 1.2}
    ),
    Axis("last_batch", ("full", "smaller"), when(entry=KERAS_ENTRIES, unknown=("batch", "both"))),
    DTYPE,
    Axis("dtype_scope", ("layer", "global"), when(dtype=DTYPE.but("float32"))),
    Axis(
        "round_trip",
        ("none", "config", "clone", "keras", "weights"),
        when(entry="call"),
        dict.fromkeys(["clone", "keras", "weights"], 1.25),
    ),
]
MASK_SOURCE = Axis(
    "mask_source", ("masking", "argument", "masking_inf", "embedding", "merge"), MASKED
)
ONE_CHAIN = "a Sequential model is one chain, with one input and one output"
NETWORK_CONSTRAINTS = [
    *MODE_CONSTRAINTS,
    Invalid(ONE_CHAIN, when(model="sequential", mask_source=("argument", "merge"))),
    Invalid("one step leaves nothing to pad", when(sizes="one_step", mask=PATTERNS[:3])),
    Invalid("one empty row leaves nothing to compute", when(sizes="one_row", mask="empty_row")),
    Invalid("one row is one batch", when(sizes="one_row", last_batch="smaller")),
    Invalid("an empty row has no mean", when(follows="pooling", mask="empty_row")),
    Invalid(
        "a subclassed model is copied by its own code, not Keras's",
        when(model="subclass", round_trip=("clone", "keras")),
    ),
    Invalid("a SavedModel is a graph", when(entry="export", mode=MODE.but("graph"))),
    Invalid("a SavedModel is TensorFlow's", when(entry="export"), off_tensorflow),
    Invalid("a v1 graph has no eager training loop", when(mode="session", entry="loop")),
    Invalid(
        "a v1 graph has no .keras format", when(mode="session", round_trip=("keras", "weights"))
    ),
    Invalid(
        "Keras 2's loss scaling needs a weight to train",
        when(dtype="mixed_float16", entry="fit", trainable=False),
        on_keras_2,
    ),
    Invalid(NO_FLOAT64, when(dtype="float64"), lacks_float64),
]


def _without_gpu(target: Target) -> bool:
    return target.device == "cpu"


AXES = [
    *BEFORE,
    LAYER,
    Axis("bidirectional", ("no", *MERGES), costs=dict.fromkeys(MERGES, 2)),
    Axis("backward_layer", ("copy", "own", "wider"), when(bidirectional=MERGES)),
    flag("return_sequences"),
    flag("return_state"),
    flag("go_backwards", when(bidirectional="no")),
    flag("unroll"),
    flag("stateful"),
    flag("initial_state"),
    flag("time_major", when(entry="call", layer=LAYER.but(*CONV))),
    MASK,
    MASK_SOURCE,
    flag("zero_output_for_mask", MASKED),
    Axis(
        "follows",
        ("nothing", "rnn", "pooling"),
        when(return_sequences=True, layer=LAYER.but(*CONV)),
        {"rnn": 1.4},
    ),
    Axis(
        "loss",
        ("per_step", "per_sequence"),
        when(entry=("evaluate", "fit"), return_sequences=True, follows=("nothing", None)),
    ),
    Axis("activation", ("tanh", "relu"), STOCK),
    Axis("recurrent_activation", ("sigmoid", "hard_sigmoid"), GATED),
    flag("use_bias", STOCK, default=True),
    flag("unit_forget_bias", when(layer=(*LSTMS, *CONV), use_bias=True), default=True),
    flag("reset_after", when(layer=GRUS), default=True),
    Axis("implementation", (2, 1), when(layer=(*GRUS, *LSTMS[:3]))),
    Axis("use_cudnn", ("auto", False, True), when(layer=("gru", "lstm"))),
    Axis("padding", ("valid", "same"), when(layer=CONV)),
    Axis("strides", (1, 2), when(layer=CONV)),
    Axis("dilation_rate", (1, 2), when(layer=CONV, strides=1)),
    Axis(
        "data_format", ("channels_last", "channels_first"), when(layer=CONV), {"channels_first": 9}
    ),
    # Here it must do nothing, since these entries infer. The dropout suite trains.
    Axis(
        "dropout",
        ("none", "both"),
        {**STOCK, **when(entry=ENTRY.but("fit", "loop"))},
        {"both": 1.4},
    ),
    flag("seed", when(dropout="both")),
    flag("initializers", STOCK),
    flag("regularizers", {**STOCK, **PENALIZED}),
    flag("activity_regularizer", {**PENALIZED, **when(layer=NAMED_LAYERS)}),
    flag("constraints", {**STOCK, **when(entry=("fit", "loop"))}),
    *AFTER,
]

CONSTRAINTS = [
    *NETWORK_CONSTRAINTS,
    Invalid(ONE_CHAIN, when(model="sequential", initial_state=True)),
    Invalid(ONE_CHAIN, when(model="sequential", return_state=True)),
    Invalid(ONE_CHAIN, when(model="sequential", bidirectional="separate")),
    Invalid(
        "outputs of two widths cannot be merged element by element",
        when(backward_layer="wider", bidirectional=("sum", "mul", "ave")),
    ),
    Invalid(
        "Bidirectional joins the last axis, which here is not the filters",
        when(backward_layer="wider", bidirectional="concat", data_format="channels_first"),
    ),
    Invalid("unrolling needs the number of steps", when(unroll=True, unknown=("time", "both"))),
    Invalid("a stored state needs the batch size", when(stateful=True, unknown=("batch", "both"))),
    Invalid(
        "these layers mask pixels, and a ConvLSTM masks steps",
        when(layer=CONV, mask_source=MASK_SOURCE.but("argument")),
    ),
    Invalid("other layers are batch-major", when(time_major=True, follows=("rnn", "pooling"))),
    Invalid("Keras 3 has no time_major", when(time_major=True), on_keras_3),
    Invalid("Keras 2 has no use_cudnn", when(use_cudnn=(False, True)), on_keras_2),
    Invalid("Keras 2's layers take no seed", when(seed=True), on_keras_2),
    Invalid("cuDNN needs a GPU", when(use_cudnn=True), _without_gpu),
    *(
        Invalid("cuDNN has only the default equations", {**when(use_cudnn=True), **other})
        for other in [
            when(activation="relu"), when(recurrent_activation="hard_sigmoid"),
            when(use_bias=False), when(reset_after=False), when(unroll=True), when(dropout="both"),
            when(mask=PATTERNS[1:]), when(dtype="mixed_bfloat16"),
        ]
    ),
    Invalid(
        "TensorFlow's XLA cannot call cuDNN", when(use_cudnn=True, mode="xla"),
        lambda target: target.backend == "tensorflow",
    ),
    Invalid(
        "Keras skips cuDNN under torch.compile", when(use_cudnn=True, mode="graph"),
        lambda target: target.backend == "torch",
    ),
    *(
        Invalid(
            "rounding at a kink decides a half-precision gradient",
            {**kinked, **when(entry=("fit", "loop"))},
        )
        for kinked in KINKED
    ),
]  # fmt: skip

LOOP = (
    "mask", "go_backwards", "unroll", "return_sequences", "return_state", "initial_state",
    "stateful", "zero_output_for_mask",
)  # fmt: skip
EQUATIONS = (
    "activation", "recurrent_activation", "use_bias", "unit_forget_bias", "reset_after",
    "implementation", "padding", "strides", "dilation_rate", "dropout", "seed",
    "initializers", "regularizers", "activity_regularizer", "constraints",
)  # fmt: skip

WEAK = [when(sizes="one_step"), when(dtype=HALF), when(entry="export")]

# On a CPU, Keras compiles each channels_first convolution anew with XLA, so that one eager case
# can take forty seconds. That value is therefore covered one strength lower than the others.
MOST = [axis.name for axis in AXES if axis.name != "data_format"]
LAYOUT = ("layer", "return_sequences", "return_state", "initial_state", "stateful", "strides")
SLOW = [
    {**when(data_format="channels_first"), **other}
    for other in [
        when(bidirectional=MERGES),
        when(keras_tensors=False),
        when(entry=ENTRY.but("predict")),
        when(mode="graph"),
    ]
]

# Smoke turns these on for each layer. Many of its cases have them off without being asked.
TURNED_ON = when(
    dropout="both", **dict.fromkeys([*LOOP[1:], *EQUATIONS[EQUATIONS.index("seed") :]], True)
)
EACH_CLASS = when(layer=(*NAMED_LAYERS, "stack"), **TURNED_ON)
BIG = when(layer=(*CONV, "stack", "custom_stack"))
RARE = [
    when(bidirectional=MERGES),
    when(bidirectional=MERGES, **BIG),
    when(dtype="float64"),
    when(sizes="one_row"),
    *(
        when(mode=MODE.but("eager"), **other)
        for other in [BIG, when(unroll=True), when(stateful=True), when(entry=KERAS_ENTRIES)]
    ),
]

LAYERS = Suite(
    Space("layers", AXES, CONSTRAINTS),
    Network,
    goals={
        "smoke": [
            Goal(1),
            Goal(2, LOOP, when(mask=("none", "holes"))),
            *(Goal(2, ("backward_layer", option), TURNED_ON) for option in LOOP[3:]),
            *(Goal(2, ("layer", option), TURNED_ON) for option in EQUATIONS),
            *(Goal(2, ("layer", option), EACH_CLASS) for option in LOOP[1:]),
        ],
        "gate": [
            Goal(2, MOST),
            *(Goal(2, ("data_format", axis)) for axis in LAYOUT),
            Goal(3, MISSION),
            Goal(3, (*LOOP, "bidirectional")),
            Goal(3, ("layer", "use_bias", "reset_after", "implementation")),
            Goal(3, ("mask", "return_sequences", "follows", "loss", "go_backwards")),
            Goal(3, ("mask_source", "dtype", "dtype_scope")),
        ],
        "full": [Goal(3, MOST), Goal(2)],
    },
    weak=[*WEAK, *SLOW],
    rare=RARE,
    fused=when(use_cudnn=True),
)
