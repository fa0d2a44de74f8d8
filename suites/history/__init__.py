"""The `history` suite: one layer is used many times in many ways, and no use may affect another."""

from rnnconform.suites.history import checks, faults
from rnnconform.suites.history.suite import HISTORY

__all__ = ["HISTORY", "checks", "faults"]
