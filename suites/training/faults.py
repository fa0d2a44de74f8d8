"""The faults of Keras's loops that the reference can imitate, besides those of `layers`."""

from collections.abc import Sequence

import numpy as np

from rnnconform.define import imitates, when
from rnnconform.reference_impl.oracle.arrays import Array
from rnnconform.suites.training.axes import UNEQUAL
from rnnconform.suites.training.reference import Course
from rnnconform.suites.training.suite import TRAINING


@imitates("steps_rounded_up", TRAINING, when=when(feed="generator", steps_per_execution=2))
class StepsRoundedUp(Course):
    """The last execution takes all its batches, though `steps` asks for fewer."""

    def batches_taken(self, steps: int) -> int:
        return steps + steps % 2


@imitates("missing_batch_counted", TRAINING, when=when(feed="dataset", mode=("graph", "xla")))
class MissingBatchCounted(Course):
    """The mean loss also counts the rows of the batch after the last, which never comes."""

    def mean_loss(self, losses: Sequence[float], rows: Sequence[int]) -> float:
        return float(np.average([*losses, 0], weights=[*rows, rows[0]]))


@imitates("metric_divided_by_length", TRAINING, when=when(metrics=True, lengths=UNEQUAL))
class MetricDividedByLength(Course):
    """In a metric, a step counts for less the longer its batch is, padding included."""

    def metric_shares(self, errors: Array) -> Array:
        return np.full(errors.shape, len(errors) / errors.size)
