"""The `layers` suite: every stock recurrent layer, on dense tensors.

Several other suites extend its subject, `Network`, and borrow its checks and imitated faults.
"""

# Importing these registers what they define.
from rnnconform.suites.layers import checks, faults
from rnnconform.suites.layers.suite import LAYERS

__all__ = ["LAYERS", "checks", "faults"]
