"""The suites that a run plans from. pytest collects this file as the matrix."""

from rnnconform.subjects.dropout import DROPOUT
from rnnconform.subjects.layers import LAYERS
from rnnconform.subjects.misuse import MISUSE
from rnnconform.subjects.time_distributed import TIME_DISTRIBUTED

# Importing a module registers its checks, which run in this order.
from rnnconform.suites import against_oracle, declarations, dropout, refusals, relations  # noqa: F401

MATRIX = [LAYERS, TIME_DISTRIBUTED, DROPOUT, MISUSE]
OWN_CELL = []
