"""The `misuse` suite: wrong calls and wrong arguments, which Keras must refuse."""

from rnnconform.suites.misuse import checks
from rnnconform.suites.misuse.suite import MISUSE

__all__ = ["MISUSE", "checks"]
