"""The `own_model` suite, which `rnnconform check` runs on a whole model.

Each recurrent layer is held against the oracle on what it really receives, and the whole model
against itself. `specimen.py` is the place to start reading.
"""

from rnnconform.suites.own_model import checks, exporting, padding
from rnnconform.suites.own_model.suite import OWN_MODEL

__all__ = ["OWN_MODEL", "checks", "exporting", "padding"]
