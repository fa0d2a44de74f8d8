"""The `exports` suite: `model.export`, and the file in its makers' own runtime."""

from rnnconform.suites.exports import checks, faults
from rnnconform.suites.exports.suite import EXPORTS

__all__ = ["EXPORTS", "checks", "faults"]
