"""The `training` suite: `fit`, `evaluate` and `predict` over several batches."""

from rnnconform.suites.training import checks, faults
from rnnconform.suites.training.suite import TRAINING

__all__ = ["TRAINING", "checks", "faults"]
