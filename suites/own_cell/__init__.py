"""The `own_cell` suite, which `rnnconform check` runs: a user's cell or layer against itself.

Each case makes one trial, so that the check that fails names the mistake.
"""

from rnnconform.suites.own_cell import checks, training_checks
from rnnconform.suites.own_cell.suite import OWN_CELL

__all__ = ["OWN_CELL", "checks", "training_checks"]
