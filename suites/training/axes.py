"""The axes of the `training` suite, and the combinations of them that mean nothing."""

from rnnconform.define import Axis, Invalid, flag, when
from rnnconform.define.modes import off_tensorflow
from rnnconform.suites.layers.axes import KERAS_ENTRIES, LayerCase
from rnnconform.suites.layers.constraints import CONSTRAINTS as LAYER_CONSTRAINTS
from rnnconform.suites.training.objectives import OBJECTIVES

SCORED = when(entry=("evaluate", "fit"))
UNEQUAL = ("varying", "middle")
IN_BATCHES = ("dataset", "generator", "pydataset", "on_batch")


class TrainingCase(LayerCase):
    """Three batches with rows of different lengths. With `on_batch`, the user feeds each."""

    mode = LayerCase.mode.having("eager", "graph", "xla")
    model = LayerCase.model
    keras_tensors = LayerCase.keras_tensors.having()
    values = LayerCase.values
    entry = LayerCase.entry.having(*KERAS_ENTRIES)
    layer = LayerCase.layer.having("simple", "gru", "lstm")
    bidirectional = LayerCase.bidirectional.having("no", "concat")
    return_sequences = flag()
    stateful = flag()
    mask = LayerCase.mask.having("none", "right", "left")
    mask_source = LayerCase.mask_source.having("masking", "embedding")
    follows = LayerCase.follows.having("nothing", "rnn")
    regularizers = LayerCase.regularizers
    sizes = LayerCase.sizes.having()
    unknown = LayerCase.unknown
    last_batch = LayerCase.last_batch
    feed = Axis(("arrays", *IN_BATCHES))
    # With `varying` the last batch is longer than the others, and with `middle` the second is.
    lengths = Axis(("equal", *UNEQUAL), when(feed=IN_BATCHES, unknown=("time", "both")))
    default_batch_size = flag(when(feed="arrays", last_batch="smaller"))
    sample_weight = Axis(("none", "rows", "steps"), SCORED)
    reduction = Axis(("mean", "sum"), SCORED)
    metrics = flag(SCORED)
    objective = Axis(tuple(OBJECTIVES), when(metrics=False))
    epochs = Axis((1, 2), when(entry="fit"), costs={2: 1.3})
    validation = flag(when(entry="fit", feed=feed.but("on_batch")))
    steps_per_execution = Axis((1, 2), when(mode=mode.but("eager"), feed=feed.but("on_batch")))


CONSTRAINTS = [
    *LAYER_CONSTRAINTS,
    Invalid("tf.data is TensorFlow's", when(feed="dataset"), off_tensorflow),
    Invalid(
        "the output has no steps to weigh", when(sample_weight="steps", return_sequences=False)
    ),
    Invalid("the output has no steps to weigh", when(sample_weight="steps", follows="rnn")),
    Invalid(
        "sequences of different lengths cannot be joined into one array",
        when(entry="predict", lengths=UNEQUAL, follows="nothing", feed=IN_BATCHES[:-1]),
    ),
]
