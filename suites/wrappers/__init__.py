"""Stock cells, bare or inside a cell wrapper, in CompositeRNN and in Keras's RNN.

The `wrappers` suite makes the checks of `layers`, and `wrapper_dropout` those of `dropout`.
"""

from rnnconform.suites.wrappers.dropout import WRAPPER_DROPOUT
from rnnconform.suites.wrappers.suite import WRAPPERS

__all__ = ["WRAPPERS", "WRAPPER_DROPOUT"]
