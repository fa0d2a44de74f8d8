"""Which combinations of the `layers` suite each tier covers."""

from rnnconform.case.data import PATTERNS
from rnnconform.define import Goal, Space, Suite, when
from rnnconform.define.modes import MISSION
from rnnconform.suites.layers.axes import (
    CELL_OPTIONS,
    CONV,
    HALF,
    KERAS_ENTRIES,
    MERGES,
    NAMED_LAYERS,
    LayerCase,
)
from rnnconform.suites.layers.constraints import CONSTRAINTS
from rnnconform.suites.layers.subject import Network

SPACE = Space("layers", LayerCase, CONSTRAINTS)

# The options that meet in Keras's loop, where most faults need two or three of them.
STATE_FLAGS = ("return_sequences", "return_state", "initial_state", "stateful")
LOOP_FLAGS = ("go_backwards", "unroll", "zero_output_for_mask", *STATE_FLAGS)
LOOP = ("mask", *LOOP_FLAGS)
WEIGHT_FLAGS = ("seed", "initializers", "regularizers", "activity_regularizer", "constraints")
# The options that each class of layer handles with code of its own.
EQUATIONS = (
    *(option.name for option in CELL_OPTIONS if option.name != "data_format"),
    "dropout",
    *WEIGHT_FLAGS,
)

# On a CPU, Keras compiles each channels_first convolution anew with XLA, so that one eager case
# can take forty seconds. That value is therefore covered one strength lower than the others.
CHANNELS_FIRST = when(data_format="channels_first")
ALL_BUT_DATA_FORMAT = [axis.name for axis in SPACE.axes if axis.name != "data_format"]
SLOW = [
    when(CHANNELS_FIRST, bidirectional=MERGES),
    when(CHANNELS_FIRST, keras_tensors=False),
    when(CHANNELS_FIRST, entry=LayerCase.entry.but("predict")),
    when(CHANNELS_FIRST, mode="graph"),
]
# These cases prove little about their other values, in a network around any layer.
WEAK = [when(sizes="one_step"), when(dtype=HALF), when(entry="export")]
# In these, no check can see what one of the two options does.
UNSEEN = [
    when(trainable=False, constraints=True),
    when(trainable=False, regularizers=True),
    when(stateful=True, entry="loop"),
    when(zero_output_for_mask=True, bidirectional=MERGES),
]

# Smoke asks only for these options turned on. Many of its cases have them off without being asked.
TURNED_ON = when(dropout="both", **dict.fromkeys([*LOOP_FLAGS, *WEIGHT_FLAGS], True))
EACH_CLASS = when(TURNED_ON, layer=(*NAMED_LAYERS, "stack"))
BIG = when(layer=(*CONV, "stack", "custom_stack"))
# XLA and exports take ten times as long as an eager call. They differ from a graph in nothing that
# tells two merge modes or two ranks of convolution apart, so gate gives them one of each kind.
CHEAP = when(mode=LayerCase.mode.but("xla"), entry=LayerCase.entry.but("export"))
ONE_OF_EACH_KIND = when(
    layer=("simple", "gru", "lstm", "stack", "custom", "conv1d"),
    bidirectional=("no", "concat"),
    backward_layer="copy",
    mask_source=("masking", "argument", "embedding"),
    round_trip=("none", "keras"),
)
# A fast path is often for the defaults alone, which pairs of options seldom leave all in place.
PLAIN_LOOP = when(
    mode="eager",
    bidirectional="no",
    activation="tanh",
    recurrent_activation=("sigmoid", None),
    use_bias=True,
    **dict.fromkeys(LOOP_FLAGS, False),
)
EACH_MASK = when(mask=PATTERNS, layer=("simple", "gru", "lstm"))
STORED_AND_USED = when(round_trip=("clone", "keras"), entry=("predict", "fit"), unknown="both")
COMPILED = when(mode=LayerCase.mode.but("eager"))

LAYERS = Suite(
    SPACE,
    Network,
    goals={
        "smoke": [
            Goal(1),
            Goal(
                3,
                ("sizes", "mask", "return_state"),
                when(sizes="one_step", mask="empty_row", return_state=True),
            ),
            Goal(2, LOOP, when(mask=("none", "holes"))),
            Goal(1, ("mask", "layer"), EACH_MASK, holding=PLAIN_LOOP),
            *(
                Goal(2, ("backward_layer", option), TURNED_ON)
                for option in (*STATE_FLAGS, "zero_output_for_mask")
            ),
            *(Goal(2, ("layer", option), TURNED_ON) for option in EQUATIONS),
            *(Goal(2, ("layer", option), EACH_CLASS) for option in LOOP_FLAGS),
        ],
        "gate": [
            Goal(2, ALL_BUT_DATA_FORMAT, CHEAP),
            *(
                Goal(2, (costly, axis), ONE_OF_EACH_KIND)
                for costly in ("mode", "entry")
                for axis in ALL_BUT_DATA_FORMAT
            ),
            *(Goal(2, ("data_format", axis)) for axis in ("layer", "strides", *STATE_FLAGS)),
            Goal(3, MISSION),
            Goal(2, ("mask", "layer"), EACH_MASK, holding=PLAIN_LOOP),
            Goal(3, (*LOOP, "bidirectional")),
            Goal(3, ("layer", "use_bias", "reset_after", "implementation")),
            Goal(3, ("mask", "return_sequences", "follows", "loss", "go_backwards")),
            Goal(3, ("mask_source", "dtype", "dtype_scope")),
            Goal(3, ("round_trip", "entry", "unknown"), STORED_AND_USED),
        ],
        "full": [Goal(3, ALL_BUT_DATA_FORMAT), Goal(2)],
    },
    weak=[*WEAK, *UNSEEN, *SLOW],
    rare=[
        when(bidirectional=MERGES),
        when(BIG, bidirectional=MERGES),
        when(dtype="float64"),
        when(sizes="one_row"),
        when(COMPILED, BIG),
        when(COMPILED, unroll=True),
        when(COMPILED, stateful=True),
        when(COMPILED, entry=KERAS_ENTRIES),
    ],
    fused=when(use_cudnn=True),
    compiled=[CHANNELS_FIRST],
)
