"""The `dropout` suite: the exact masks of a training call, their rate, renewal and seed."""

from rnnconform.suites.dropout import checks, faults
from rnnconform.suites.dropout.suite import DROPOUT

__all__ = ["DROPOUT", "checks", "faults"]
