"""The oracle's layer, with all that a layer is meant to remember between its uses."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rnnconform.case.model import LEARNING_RATE
from rnnconform.reference_impl.oracle import Result
from rnnconform.reference_impl.oracle.arrays import Array
from rnnconform.reference_impl.oracle.network import Batch, Network

TARGET = 0.5  # what `fit` moves every output towards


@dataclass(eq=False)
class Remembering:
    """It has its weights, whether it is frozen, and its states if it is stateful. Nothing else."""

    network: Network
    weights: Sequence[Array]
    stateful: bool
    given_state_always_wins: bool
    stored: Sequence[Array] = field(default_factory=list)  # empty where they are zero
    frozen: bool = False
    results: Sequence[Any] = ()  # of each step of its history: a Result, or None

    def call(self, batch: Batch) -> Result:
        """One call of the layer."""
        result = self.network(self._from_stored_states(batch), self.weights)
        self.stored = result.states if self.stateful else []
        return result

    def predict(self, batch: Batch) -> Result:
        """A call that one of Keras's own loops makes."""
        return self.call(batch)

    def fit(self, batch: Batch) -> None:
        """One step of training on the mean squared error."""
        batch = self._from_stored_states(batch)
        targets = [np.full(output.shape, TARGET) for output in self.predict(batch).outputs]
        if not self.frozen:
            self.weights = self.network.fitted(self.weights, batch, targets, LEARNING_RATE)

    def refuse(self, first_features: Batch) -> None:
        """A call on too many features raises, and changes nothing."""

    def reset(self) -> None:
        """Forgets the stored states."""
        self.stored = []

    def freeze(self, frozen: bool) -> None:
        """Sets `trainable` to the opposite."""
        self.frozen = frozen

    def negate_weights(self) -> None:
        """Gives the layer other weights."""
        self.weights = [-weight for weight in self.weights]

    def _from_stored_states(self, batch: Batch) -> Batch:
        given_wins = batch.states and (self.given_state_always_wins or not self.stored)
        return batch if given_wins else replace(batch, states=self.stored)
