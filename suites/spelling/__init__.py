"""The `spelling` suite: each documented form of an argument means the same, and so do defaults."""

from rnnconform.suites.spelling import checks, faults
from rnnconform.suites.spelling.suite import SPELLING

__all__ = ["SPELLING", "checks", "faults"]
