"""The axes of the `own_cell` suite, and the combinations of them that mean nothing."""

from rnnconform.define import Axis, Case, Invalid, when
from rnnconform.define.modes import MODE_CONSTRAINTS, NO_FLOAT64, lacks_float64

POLICIES = ("float64", "mixed_float16")
COPIES = ("config", "saved")
TRAINING = ("training", "fit")
NEED_A_CELL = ("stateful", "unroll", "bidirectional", "stack")


class OwnCase(Case):
    """One thing that is tried with the user's cell."""

    mode = Axis(Case.mode.but("session"), costs=Case.mode.costs)
    model = Case.model
    keras_tensors = Case.keras_tensors
    trial = Axis(
        ("plain", "mask", "unknown", *NEED_A_CELL, *COPIES, *POLICIES, "oracle", *TRAINING)
    )


CONSTRAINTS = [
    *MODE_CONSTRAINTS,
    Invalid(
        "a Sequential model has one input and one output",
        when(model="sequential", trial=("mask", "bidirectional")),
    ),
    Invalid("a subclassed model is copied by its own code", when(model="subclass", trial=COPIES)),
    Invalid(NO_FLOAT64, when(trial="float64"), lacks_float64),
    Invalid(
        "these are the same in every mode", when(trial=(*COPIES, "oracle"), mode=("graph", "xla"))
    ),
]
