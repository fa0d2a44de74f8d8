"""Which combinations of the `training` suite each tier covers."""

from rnnconform.define import Goal, Space, Suite, when
from rnnconform.suites.layers import LAYERS
from rnnconform.suites.training.axes import CONSTRAINTS, TrainingCase
from rnnconform.suites.training.subject import Trained

SPACE = Space("training", TrainingCase, CONSTRAINTS)
# The layer's class and the model's type meet the trainer in the `layers` suite.
TRAINERS_OWN = [
    axis.name
    for axis in SPACE.axes
    if axis.name not in ("mode", "model", "layer", "bidirectional", "objective", "lengths")
]
MASKED_STEPS = when(mask="right", follows="nothing")
FEEDING = ("entry", "feed", "lengths", "stateful", "last_batch")

TRAINING = Suite(
    SPACE,
    Trained,
    goals={
        "smoke": [
            Goal(1, ("feed", "lengths", "epochs", "validation", "default_batch_size")),
            Goal(2, ("entry", "stateful"), when(stateful=True)),
            Goal(2, ("stateful", "validation"), when(stateful=True, validation=True)),
            Goal(2, ("feed", "lengths"), when(feed="pydataset", lengths="middle")),
            Goal(
                3,
                ("mask", "follows", "objective"),
                when(MASKED_STEPS, objective=("sparse", "ignore_class")),
            ),
            Goal(3, ("mask", "follows", "sample_weight"), MASKED_STEPS),
            Goal(
                3,
                ("mask", "follows", "sample_weight"),
                when(MASKED_STEPS, sample_weight="steps"),
                holding=when(metrics=True),
            ),
            Goal(3, ("mask", "follows", "reduction"), when(MASKED_STEPS, reduction="sum")),
        ],
        "gate": [
            Goal(1),
            Goal(2, TRAINERS_OWN, when(mask=("none", "right"), unknown=("none", "both"))),
            *(Goal(2, ("mode", axis), when(mode="graph")) for axis in FEEDING),
            Goal(3, ("mask", "follows", "sample_weight", "metrics", "reduction"), MASKED_STEPS),
            Goal(3, ("mask", "follows", "objective"), MASKED_STEPS),
            Goal(2, ("objective", "entry")),
            Goal(2, ("feed", "lengths")),
            Goal(2, ("lengths", "metrics", "stateful", "sample_weight")),
        ],
        "full": [Goal(3)],
    },
    rare=[when(bidirectional="concat")],
)
TRAINING.borrow(LAYERS)
