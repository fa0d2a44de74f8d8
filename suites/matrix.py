"""Registers the suites. pytest collects this file as the matrix."""

from rnnconform.suites.assemblies import ASSEMBLIES
from rnnconform.suites.composites import COMPOSITES
from rnnconform.suites.conversions import CONVERSIONS
from rnnconform.suites.derivatives import DERIVATIVES
from rnnconform.suites.dropout import DROPOUT
from rnnconform.suites.exports import EXPORTS
from rnnconform.suites.extremes import LARGE, RANGES
from rnnconform.suites.history import HISTORY
from rnnconform.suites.layers import LAYERS
from rnnconform.suites.misuse import MISUSE
from rnnconform.suites.own_cell import OWN_CELL
from rnnconform.suites.own_model import OWN_MODEL
from rnnconform.suites.raw_ops import RAW_OPS
from rnnconform.suites.spelling import SPELLING
from rnnconform.suites.stored_models import STORED_MODELS
from rnnconform.suites.time_distributed import TIME_DISTRIBUTED
from rnnconform.suites.training import TRAINING
from rnnconform.suites.wrappers import WRAPPER_DROPOUT, WRAPPERS

SUITES = [
    LAYERS,
    TIME_DISTRIBUTED,
    LARGE,
    RANGES,
    SPELLING,
    HISTORY,
    TRAINING,
    DERIVATIVES,
    ASSEMBLIES,
    EXPORTS,
    STORED_MODELS,
    DROPOUT,
    MISUSE,
    COMPOSITES,
    CONVERSIONS,
    WRAPPERS,
    WRAPPER_DROPOUT,
    RAW_OPS,
    OWN_CELL,
    OWN_MODEL,
]
