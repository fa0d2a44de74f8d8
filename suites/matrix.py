"""The suites that a run plans from. pytest collects this file as the matrix."""

from rnnconform.subjects.composites import COMPOSITES
from rnnconform.subjects.conversions import CONVERSIONS
from rnnconform.subjects.dropout import DROPOUT
from rnnconform.subjects.layers import LAYERS
from rnnconform.subjects.misuse import MISUSE
from rnnconform.subjects.own_cell import OWN_CELL
from rnnconform.subjects.raw_ops import RAW_OPS
from rnnconform.subjects.time_distributed import TIME_DISTRIBUTED
from rnnconform.subjects.wrappers import WRAPPER_DROPOUT, WRAPPERS

# Importing a module registers its checks, which run in this order.
from rnnconform.suites import (  # noqa: F401
    against_oracle,
    composites,
    conversions,
    declarations,
    dropout,
    own_cell,
    raw_ops,
    refusals,
    relations,
)

MATRIX = [
    LAYERS, TIME_DISTRIBUTED, DROPOUT, MISUSE, COMPOSITES, CONVERSIONS, WRAPPERS, WRAPPER_DROPOUT,
    RAW_OPS,
]  # fmt: skip
FOR_USERS = [OWN_CELL]
