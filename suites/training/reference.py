"""What `predict`, `evaluate` and `fit` should make of several batches."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rnnconform.case.model import LEARNING_RATE
from rnnconform.reference_impl.oracle.arrays import Array
from rnnconform.reference_impl.oracle.network import Batch, Network, weighted

Labelled = tuple[Batch, Array]  # a batch and its target


@dataclass(eq=False)
class Course:
    """A network that goes through batches, and what it has given so far."""

    network: Network
    weights: Sequence[Array]
    stateful: bool
    stored: Sequence[Array] = field(default_factory=list)
    predictions: list[Array] = field(default_factory=list)
    logs: list[dict[str, float]] = field(default_factory=list)  # one for each pass

    def batches_taken(self, steps: int) -> int:
        """How many batches a pass of so many `steps` takes from an endless generator."""
        return steps

    def mean_loss(self, losses: Sequence[float], rows: Sequence[int]) -> float:
        """The loss of each batch counts in proportion to its rows."""
        return float(np.average(losses, weights=rows))

    def metric_shares(self, errors: Array) -> Array:
        """In a metric, each step of each batch counts once."""
        return np.ones(errors.shape)

    def go_through(self, batches: Sequence[Labelled], trains: bool) -> None:
        """One pass. A stored state goes from batch to batch, and no gradient goes with it."""
        losses, errors, plain_shares, weighted_shares = [], [], [], []
        for batch, target in batches:
            batch = replace(batch, states=self.stored)
            result = self.network(batch, self.weights)
            self.predictions.append(result.outputs[0])
            losses.append(self.network.loss(self.weights, batch, [target]))
            # A target that is the number of a class has no metric, so any error will do for it.
            has_features = target.shape == result.outputs[0].shape
            error = np.abs(result.outputs[0] - (target if has_features else 0)).mean(-1)
            counts = weighted(self.metric_shares(error), result.mask)
            errors += list(error.ravel())
            plain_shares += list(counts.ravel())
            weighted_shares += list(weighted(counts, batch.sample_weight).ravel())
            if self.stateful:
                self.stored = self.network.stored_states(result)
            if trains:
                self.weights = self.network.fitted(self.weights, batch, [target], LEARNING_RATE)
        self.logs.append(
            {
                "loss": self.mean_loss(losses, [len(target) for _, target in batches]),
                "plain": np.average(errors, weights=plain_shares),
                "weighted": np.average(errors, weights=weighted_shares),
            }
        )
