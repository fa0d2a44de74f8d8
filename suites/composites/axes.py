"""The axes of the `composites` suite, and the combinations of them that mean nothing."""

from rnnconform.define import Axis, Case, Invalid, flag, when
from rnnconform.define.modes import MODE_CONSTRAINTS, off_tensorflow, on_keras_2
from rnnconform.suites.layers.axes import KERAS_ENTRIES
from rnnconform.suites.layers.constraints import ONE_CHAIN

COPIES = ("config", "keras", "clone")
PLACES = ("input", "state", "output", "constants")
OURS, STOCK = when(rnn="composite"), when(rnn="stock")
MASKED = when(mask=("holes", "empty_row"))


class CompositeCase(Case):
    """One kind of value in one position. Keras's own RNN is tried with one `option` at a time."""

    mode = Case.mode
    model = Case.model
    keras_tensors = Case.keras_tensors
    values = Axis(("dense", "nested", "ragged", "sparse", "extension_type", "convertible"))
    rnn = Axis(("composite", "stock"))
    nest = Axis(("tuple", "list", "dict", "namedtuple"), when(values="nested"))
    ragged = Axis(("in_step", "in_time"), when(values="ragged"))
    fields = Axis(("masked", "shaped", "tagged"), when(values="extension_type"))
    position = Axis((*PLACES, "all"), costs={"all": 2})
    option = Axis(("none", "mask", "unroll", "stateful"), STOCK)
    entry = Axis(("call", *KERAS_ENTRIES, "export"), OURS, costs={"fit": 2, "export": 2})
    feed = Axis(
        ("values", "dataset", "on_batch", "generator", "pydataset"), when(entry=KERAS_ENTRIES)
    )
    both_ways = Axis((False, True), OURS, costs={True: 2.2})
    return_sequences = flag(OURS)
    return_state = flag(when(entry=("call", "predict")))
    go_backwards = flag(when(both_ways=False))
    unroll = flag(OURS)
    stateful = flag(OURS)
    initial_state = flag(OURS)
    mask = Axis(("none", "holes", "empty_row"), OURS, costs={"holes": 1.3, "empty_row": 1.3})
    zero_output_for_mask = flag(when(MASKED, both_ways=False))
    unknown = Axis(("none", "batch"), OURS, costs={"batch": 1.6})
    round_trip = Axis(("none", *COPIES), when(entry="call"), costs=dict.fromkeys(COPIES, 2))

    def with_option_spelt_out(self) -> "CompositeCase":
        """For Keras's own RNN, the case in the axes that CompositeRNN has for its `option`."""
        if self.meets(OURS):
            return self
        return self.changed(
            return_sequences=True,
            mask="holes" if self.option == "mask" else "none",
            unroll=self.option == "unroll",
            stateful=self.option == "stateful",
        )


BY_KERAS = when(entry=CompositeCase.entry.but("call"))
IN_TIME = when(ragged="in_time")
COPIED = when(round_trip=COPIES)
CONSTRAINTS = [
    *MODE_CONSTRAINTS,
    Invalid(
        "composite values are TensorFlow's",
        when(values=CompositeCase.values.values),
        off_tensorflow,
    ),
    Invalid(
        "only an input has a time axis", when(IN_TIME, position=CompositeCase.position.but("input"))
    ),
    Invalid("its lengths are its mask", when(IN_TIME, MASKED)),
    Invalid("its lengths are its mask", when(IN_TIME, option="mask")),
    Invalid("unrolling needs the number of steps", when(IN_TIME, unroll=True)),
    Invalid("unrolling needs the number of steps", when(IN_TIME, option="unroll")),
    Invalid(
        "unrolling needs the number of steps, which Keras 2 drops from a generator's batches",
        when(unroll=True, feed=("generator", "pydataset"), mode=("graph", "xla")),
        on_keras_2,
    ),
    Invalid("a stored state needs the batch size", when(stateful=True, unknown="batch")),
    Invalid(
        "such an object is given to a layer, not by one",
        when(values="convertible", position="output"),
    ),
    Invalid("Keras cannot cut it into batches", when(BY_KERAS, values="convertible")),
    Invalid(
        "dense values have no position", when(values="dense", position=("state", "output", "all"))
    ),
    Invalid("a SavedModel is a graph", when(entry="export", mode=Case.mode.but("graph"))),
    Invalid("a v1 model is fed arrays only", when(BY_KERAS, mode="session")),
    Invalid("a v1 graph has no .keras format", when(COPIED, mode="session")),
    Invalid("the stock layer is run in each position apart", when(STOCK, position="all")),
    Invalid(
        "a subclassed model is copied by its own code, not Keras's", when(COPIED, model="subclass")
    ),
    Invalid("tf.data makes a list into one tensor", when(nest="list", feed="dataset")),
    *(
        Invalid(ONE_CHAIN, when(other, model="sequential"))
        for other in [
            when(position="constants"),
            when(initial_state=True),
            when(option="mask"),
            MASKED,
            when(STOCK, values="nested", position=("input", "output")),
        ]
    ),
]
