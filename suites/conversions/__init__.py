"""The `conversions` suite: objects that have a registered conversion to a tensor."""

from rnnconform.suites.conversions import checks
from rnnconform.suites.conversions.suite import CONVERSIONS

__all__ = ["CONVERSIONS", "checks"]
