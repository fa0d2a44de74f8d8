"""The `raw_ops` suite: operations on symbolic tensors before, between and after two RNNs."""

from rnnconform.suites.raw_ops import checks
from rnnconform.suites.raw_ops.suite import RAW_OPS

__all__ = ["RAW_OPS", "checks"]
