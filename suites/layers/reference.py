"""What a case's network should give: the oracle, asked the questions that the checks ask."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import autograd
import autograd.numpy as np

from rnnconform.case.model import LEARNING_RATE
from rnnconform.reference_impl.oracle import Result
from rnnconform.reference_impl.oracle.arrays import Array
from rnnconform.reference_impl.oracle.network import Batch, Network


@dataclass(eq=False)
class Reference:
    """The oracle's network, with the case's weights and data."""

    network: Network
    weights: Sequence[Array]
    data: Batch
    given_state_always_wins: bool

    def call(self, data: Batch) -> Result:
        """A call on other data."""
        return self.network(data, self.weights)

    def in_float32(self) -> "Reference":
        """The same reference, whose arithmetic rounds as Keras's does."""
        x, *states = (_rounded(each) for each in [self.data.x, *self.data.states])
        data = replace(self.data, x=x, states=states)
        return replace(self, weights=[_rounded(weight) for weight in self.weights], data=data)

    @cached_property
    def first(self) -> Result:
        """The first call."""
        return self.call(self.data)

    @cached_property
    def second(self) -> Result:
        """A stateful layer, called on the same data again."""
        if self.data.states and self.given_state_always_wins:
            return self.first
        return self.call(replace(self.data, states=self.network.carried_states(self.first)))

    @property
    def stored(self) -> list[Array]:
        """The states of a stateful layer after its first call."""
        return self.network.stored_states(self.first)

    @cached_property
    def gradients(self) -> dict[str, Sequence[Array]]:
        """Of sum(sin(outputs)) + penalties, by the "input", the "states" and the "weights"."""
        inputs = [self.data.x] if self.data.x.dtype.kind == "f" else []  # ids have no gradient

        def total(by: dict[str, Sequence[Array]]) -> Array:
            x = by["input"][0] if inputs else self.data.x
            result = self.network(Batch(x, self.data.mask, list(by["states"])), list(by["weights"]))
            return sum(np.sum(np.sin(y)) for y in result.outputs) + result.penalty

        by = {"input": inputs, "states": list(self.data.states), "weights": list(self.weights)}
        return autograd.grad(total)(by)

    @cached_property
    def descended(self) -> list[Array]:
        """The weights after one step against those gradients."""
        return self.network.descended(self.weights, self.gradients["weights"], LEARNING_RATE)

    def evaluated(self, targets: Sequence[Array], batches: Sequence[slice]) -> Array:
        """The loss of each batch counts in proportion to its rows."""
        losses = [
            self.network.loss(self.weights, self.data.rows(rows), [t[rows] for t in targets])
            for rows in batches
        ]
        return np.average(losses, weights=[len(self.data.x[rows]) for rows in batches])

    def fitted(self, targets: Sequence[Array], batches: Sequence[slice]) -> Sequence[Array]:
        """The weights after one epoch."""
        weights = list(self.weights)
        for rows in batches:
            own_targets = [target[rows] for target in targets]
            weights = self.network.fitted(weights, self.data.rows(rows), own_targets, LEARNING_RATE)
        return weights


def _rounded(array: Array) -> Array:
    return array.astype("float32") if array.dtype.kind == "f" else array
