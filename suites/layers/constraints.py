"""The combinations of the `layers` suite that mean nothing, or that Keras's docs rule out."""

from rnnconform.define import Invalid, when
from rnnconform.define.modes import (
    MODE_CONSTRAINTS,
    NO_FLOAT64,
    lacks_float64,
    off_tensorflow,
    on_cpu,
    on_keras_2,
    on_keras_3,
    on_tensorflow,
    on_torch,
)
from rnnconform.suites.layers.axes import (
    CONV,
    KINKED,
    MERGED_SOURCES,
    NAMED_LAYERS,
    TRAINING_ENTRIES,
    LayerCase,
)

ONE_CHAIN = "a Sequential model is one chain, with one input and one output"

# These hold for a network around any layer.
NETWORK_CONSTRAINTS = [
    *MODE_CONSTRAINTS,
    Invalid(ONE_CHAIN, when(model="sequential", mask_source=("argument", *MERGED_SOURCES))),
    Invalid(
        "one step leaves nothing to pad", when(sizes="one_step", mask=("right", "left", "holes"))
    ),
    Invalid("one empty row leaves nothing to compute", when(sizes="one_row", mask="empty_row")),
    Invalid("one row is one batch", when(sizes="one_row", last_batch="smaller")),
    Invalid("an empty row has no mean", when(follows="pooling", mask="empty_row")),
    Invalid(
        "Keras 2's clone_model does not take a subclassed model",
        when(model="subclass", round_trip="clone"),
        on_keras_2,
    ),
    Invalid("a SavedModel is a graph", when(entry="export", mode=LayerCase.mode.but("graph"))),
    Invalid("a SavedModel is TensorFlow's", when(entry="export"), off_tensorflow),
    Invalid(
        "in a v1 graph these also run the updates of the layer's first call, in no fixed order",
        when(mode="session", stateful=True, entry=("predict", "evaluate")),
        on_keras_2,
    ),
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

NOT_FOR_CUDNN = [
    when(activation="relu"),
    when(recurrent_activation="hard_sigmoid"),
    when(use_bias=False),
    when(reset_after=False),
    when(unroll=True),
    when(dropout="both"),
    when(mask=("left", "holes", "empty_row")),
    when(dtype="mixed_bfloat16"),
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
        when(layer=CONV, mask_source=LayerCase.mask_source.but("argument")),
    ),
    Invalid("other layers are batch-major", when(time_major=True, follows=("rnn", "pooling"))),
    Invalid("Keras 3 has no time_major", when(time_major=True), on_keras_3),
    Invalid("Keras 2 has no use_cudnn", when(use_cudnn=(False, True)), on_keras_2),
    Invalid("Keras 2's layers take no seed", when(seed=True), on_keras_2),
    Invalid(
        "Keras 2's RNN has no argument activity_regularizer",
        when(activity_regularizer=True, layer=LayerCase.layer.but(*NAMED_LAYERS)),
        on_keras_2,
    ),
    Invalid("cuDNN needs a GPU", when(use_cudnn=True), on_cpu),
    *(
        Invalid("cuDNN has only the default equations", when(other, use_cudnn=True))
        for other in NOT_FOR_CUDNN
    ),
    Invalid("TensorFlow's XLA cannot call cuDNN", when(use_cudnn=True, mode="xla"), on_tensorflow),
    Invalid("Keras skips cuDNN under torch.compile", when(use_cudnn=True, mode="graph"), on_torch),
    *(
        Invalid(
            "rounding at a kink decides a half-precision gradient",
            when(kinked, entry=TRAINING_ENTRIES),
        )
        for kinked in KINKED
    ),
]
