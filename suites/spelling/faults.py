"""The faults of activations that the reference can imitate, besides those of `layers`."""

from collections.abc import Sequence

import autograd.numpy as np
from autograd.tracer import getval

from rnnconform.define import imitates, when
from rnnconform.reference_impl.oracle.activations import sparsemax
from rnnconform.reference_impl.oracle.arrays import Array
from rnnconform.reference_impl.oracle.cells import Step, StockCell
from rnnconform.suites.spelling.suite import SPELLING


@imitates("sparsemax_sums_twice", SPELLING, when=when(activation="sparsemax"))
class SparsemaxSumsTwice(StockCell):
    """The threshold of sparsemax adds up the running sums of the kept values, not the values."""

    def step_function(self, weights: Sequence[Array]) -> Step:
        self.activation = _with_running_sums
        return super().step_function(weights)


def _with_running_sums(x: Array) -> Array:
    kept = (sparsemax(getval(x)) > 0).sum(-1, keepdims=True)
    times_counted = np.maximum(kept - np.argsort(np.argsort(-getval(x), -1), -1), 0)
    threshold = (np.sum(x * times_counted, axis=-1, keepdims=True) - 1) / kept
    return np.maximum(x - threshold, 0)
