"""The suites `large` and `ranges`: the sizes and the numbers at which fast paths and clamps act."""

from rnnconform.suites.extremes.large import LARGE
from rnnconform.suites.extremes.ranges import RANGES

__all__ = ["LARGE", "RANGES"]
