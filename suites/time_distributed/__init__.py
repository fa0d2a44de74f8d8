"""The `time_distributed` suite: one layer applied to each step. It borrows checks of `layers`."""

from rnnconform.suites.time_distributed import faults
from rnnconform.suites.time_distributed.suite import TIME_DISTRIBUTED

__all__ = ["TIME_DISTRIBUTED", "faults"]
