"""The suites that a run plans from. pytest collects this file as the matrix."""

from rnnconform.subjects.composites import COMPOSITES
from rnnconform.subjects.dropout import DROPOUT
from rnnconform.subjects.layers import LAYERS
from rnnconform.subjects.misuse import MISUSE
from rnnconform.subjects.time_distributed import TIME_DISTRIBUTED

# Importing a module registers its checks, which run in this order.
from rnnconform.suites import (  # noqa: F401
    against_oracle,
    composites,
    declarations,
    dropout,
    refusals,
    relations,
)

MATRIX = [LAYERS, TIME_DISTRIBUTED, DROPOUT, MISUSE, COMPOSITES]
OWN_CELL = []
