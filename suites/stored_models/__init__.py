"""The `stored_models` suite: a model that one Keras saved must compute the same in another.

`files/` has an archive for each release that wrote some. `write.py` wrote them.
"""

from rnnconform.suites.stored_models.suite import STORED_MODELS

__all__ = ["STORED_MODELS"]
