"""The `composites` suite: composite values in each position, in CompositeRNN and in Keras's RNN."""

from rnnconform.suites.composites import checks
from rnnconform.suites.composites.suite import COMPOSITES

__all__ = ["COMPOSITES", "checks"]
