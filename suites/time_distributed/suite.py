"""The axes of the `time_distributed` suite, how its cases are built, and what each tier covers."""

import numpy as np

from rnnconform.case.blueprint import Blueprint
from rnnconform.case.data import mask_pattern
from rnnconform.define import Axis, Goal, Invalid, Space, Suite, flag, when
from rnnconform.reference_impl.oracle.network import Batch
from rnnconform.suites.layers import LAYERS, blueprints
from rnnconform.suites.layers.axes import (
    MASKED,
    MERGED_SOURCES,
    PENALIZED,
    TRAINING_ENTRIES,
    LayerCase,
)
from rnnconform.suites.layers.constraints import NETWORK_CONSTRAINTS
from rnnconform.suites.layers.subject import Network
from rnnconform.suites.layers.suite import CHEAP, ONE_OF_EACH_KIND, WEAK

INNER_STEPS = 3


class DistributedCase(LayerCase):
    """A model around TimeDistributed, whose inner layer maps, recurs, drops, masks or reshapes."""

    mode = LayerCase.mode
    model = LayerCase.model
    keras_tensors = LayerCase.keras_tensors
    values = LayerCase.values
    entry = LayerCase.entry
    layer = Axis(("time_distributed",))
    inner = Axis(("dense", "rnn", "dropout", "masking", "reshape"), costs={"rnn": 2.5})
    return_sequences = Axis((True,))
    mask = LayerCase.mask
    mask_source = LayerCase.mask_source
    follows = Axis(("nothing", "rnn", "pooling"), when(inner=inner.but("rnn")), costs={"rnn": 1.5})
    activity_regularizer = flag(when(PENALIZED, inner="dense"))
    trainable = LayerCase.trainable
    sizes = LayerCase.sizes
    unknown = LayerCase.unknown
    second_call = LayerCase.second_call
    last_batch = LayerCase.last_batch
    dtype = LayerCase.dtype
    dtype_scope = LayerCase.dtype_scope
    round_trip = LayerCase.round_trip


CONSTRAINTS = [
    *NETWORK_CONSTRAINTS,
    Invalid("the inner layer makes the mask", when(MASKED, inner="masking")),
    Invalid(
        "ids have no inner steps", when(inner="rnn", mask_source=("embedding", *MERGED_SOURCES))
    ),
    Invalid(
        "the inner layer has no weights to train",
        when(inner=("dropout", "masking", "reshape"), entry=TRAINING_ENTRIES),
    ),
]


class Distributed(Network[DistributedCase]):
    """Around an RNN, each step is itself a sequence, and the mask is over the inner steps."""

    def layer_under_test(self) -> Blueprint:
        case, units = self.case, self.sizes.units
        inner = {
            "dense": Blueprint("layers.Dense", {"units": units, "activation": "tanh"}),
            "rnn": Blueprint("layers.SimpleRNN", {"units": units, "return_sequences": True}),
            "dropout": Blueprint("layers.Dropout", {"rate": 0.5}),
            "masking": Blueprint("layers.Masking"),
            # Like a convolution or Flatten, it knows nothing of masks.
            "reshape": Blueprint("layers.Reshape", {"target_shape": self.step_shape()}),
        }[case.inner]
        if case.activity_regularizer:
            inner = inner.having(activity_regularizer=blueprints.ACTIVITY_REGULARIZER)
        dtype = blueprints.dtype_argument(case)
        arguments = {
            "layer": inner.having(**dtype),
            **dtype,
            **blueprints.outermost_arguments(case),
        }
        return Blueprint("layers.TimeDistributed", arguments)

    def step_shape(self) -> tuple[int, ...]:
        inner_steps = (INNER_STEPS,) if self.case.inner == "rnn" else ()
        return (*inner_steps, *super().step_shape())

    def make_mask(self, rows: int, steps: int) -> np.ndarray:
        if self.case.inner != "rnn":
            return super().make_mask(rows, steps)
        return mask_pattern(self.case.mask, rows * steps, INNER_STEPS).reshape(rows, steps, -1)

    def make_data(self, rows: int, steps: int) -> Batch:
        data = super().make_data(rows, steps)
        if self.case.inner == "masking":
            data.x[~mask_pattern("right", rows, steps)] = 0
        return data


SPACE = Space("time_distributed", DistributedCase, CONSTRAINTS)
TIME_DISTRIBUTED = Suite(
    SPACE,
    Distributed,
    goals={
        "smoke": [
            Goal(1, ("inner", "mask_source", "follows", "unknown", "round_trip", "sizes")),
            Goal(
                3,
                ("inner", "mask_source", "follows"),
                when(inner="reshape", mask_source="masking", follows="rnn"),
            ),
        ],
        "gate": [
            Goal(2, among=CHEAP),
            *(
                Goal(2, (costly, axis.name), when(ONE_OF_EACH_KIND, layer="time_distributed"))
                for costly in ("mode", "entry")
                for axis in SPACE.axes
            ),
        ],
        "full": [Goal(3)],
    },
    weak=WEAK,
)
TIME_DISTRIBUTED.borrow(
    LAYERS,
    [
        "outputs",
        "output_mask",
        "gradients",
        "regularization",
        "another_shape",
        "predict",
        "evaluate",
        "fit",
        "training_loop",
        "saved_model",
        "dtypes",
        "traced_shapes",
        "symbolic_outputs",
        "config",
        "padding_changes_nothing",
        "rows_are_independent",
    ],
)
