"""What a chain of layers should give: in a call, as a loss, and after training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import autograd
import autograd.numpy as np

from rnnconform.adapters.generations import Keras2, Keras3
from rnnconform.reference_impl.oracle.activations import Array
from rnnconform.space import Case, when
from rnnconform.subject import Mistakes
from rnnconform.subjects.parts import Flow, Part, split

LEARNING_RATE = 0.125
# These hand `trainable` to their own cell, so if one trains while frozen, that is another mistake.
PLAIN = when(layer=("simple", "gru", "lstm"), bidirectional="no")


@dataclass
class Data:
    x: Array
    mask: Array | None  # only where it is given as an argument
    states: Sequence[Array]

    def rows(self, rows: slice) -> "Data":
        mask = None if self.mask is None else self.mask[rows]
        return Data(self.x[rows], mask, [state[rows] for state in self.states])

    def steps(self, steps: slice) -> "Data":
        mask = None if self.mask is None else self.mask[:, steps]
        return Data(self.x[:, steps], mask, self.states)


@dataclass(eq=False)
class NetworkReference:
    case: Case
    keras: Keras2 | Keras3
    parts: Mapping[str, Part]
    weights: Sequence[Array]
    data: Data
    mistakes: Mistakes

    def forward(self, data: Data, weights: Sequence[Array] | None = None) -> Flow:
        weights = self.weights if weights is None else weights
        flow = Flow([data.x], [data.mask], data.states)
        shares = split(weights, [len(part.weights) for part in self.parts.values()])
        for (name, part), share in zip(self.parts.items(), shares, strict=True):
            attached = name == "rnn" and data.mask is None  # to the input, and not an argument
            if attached and "mask_lost_in_cast" in self.mistakes:
                flow.masks = [None]
            flow = part.apply(share, flow, self.mistakes)
            if name == "rnn" and "output_mask_lost" in self.mistakes:
                flow.masks = [None] * len(flow.masks)
            counted = self._trains(name) or self.keras.regularizes_frozen_weights
            for weight, value in zip(part.weights, share, strict=True):
                if weight.penalty and counted:
                    flow.penalty = flow.penalty + weight.penalty(value)
        return flow

    @cached_property
    def first(self) -> Flow:
        return self.forward(self.data)

    @property
    def stored(self) -> list[Array]:
        """The states of a stateful layer after its first call."""
        kept = "state_not_stored" not in self.mistakes
        return [state * kept for state in self.first.states or ()]

    @cached_property
    def second(self) -> Flow:
        """A stateful layer, called on the same data again."""
        wins = self.keras.given_state_always_wins or self.case["rnn"] == "composite"
        if self.data.states and wins:
            return self.first
        return self.forward(replace(self.data, states=self.first.states or ()))

    @cached_property
    def gradients(self) -> dict[str, Sequence[Array]]:
        """Of sum(sin(outputs)) + penalties, by the input, the states and the weights."""
        differentiable = self.data.x.dtype.kind == "f"

        def total(by: dict[str, Sequence[Array]]) -> Array:
            x = by["input"][0] if differentiable else self.data.x
            flow = self.forward(Data(x, self.data.mask, list(by["states"])), list(by["weights"]))
            return sum(np.sum(np.sin(y)) for y in flow.outputs) + flow.penalty

        x = [self.data.x] if differentiable else []
        by = {"input": x, "states": list(self.data.states), "weights": list(self.weights)}
        return autograd.grad(total)(by)

    def loss(self, weights: Sequence[Array], targets: Sequence[Array], rows: slice) -> Array:
        """The mean squared error of each output, over its valid steps, and the penalties."""
        flow = self.forward(self.data.rows(rows), list(weights))
        total = flow.penalty
        for output, mask, target in zip(flow.outputs, flow.masks, targets, strict=True):
            squares = (output - target[rows]) ** 2
            if mask is not None and self.case["loss"] != "per_sequence":
                errors = np.mean(np.reshape(squares, (*mask.shape, -1)), axis=-1)
                total = total + np.sum(errors * mask) / max(mask.sum(), 1)
            elif mask is not None and "step_mask_weighs_sequence_loss" in self.mistakes:
                errors = np.mean(np.reshape(squares, (len(mask), -1)), axis=-1)
                if mask.shape[1] == 1:
                    mask = mask[:, 0]
                if len(errors) in (1, mask.shape[-1]):
                    total = total + np.sum(errors * mask) / max(mask.sum(), 1)
            else:
                total = total + np.mean(squares)
        return total

    def evaluated(self, targets: Sequence[Array], batches: Sequence[slice]) -> Array:
        losses = [self.loss(self.weights, targets, rows) for rows in batches]
        return np.average(losses, weights=[len(self.data.x[rows]) for rows in batches])

    def fitted(self, targets: Sequence[Array], batches: Sequence[slice]) -> Sequence[Array]:
        weights = self.weights
        for rows in batches:
            weights = self.stepped(weights, autograd.grad(self.loss)(list(weights), targets, rows))
        return weights

    def stepped(self, weights: Sequence[Array], gradients: Sequence[Array]) -> Sequence[Array]:
        """After one step of gradient descent."""
        described = [(name, w) for name, part in self.parts.items() for w in part.weights]
        after = []
        for (name, weight), value, gradient in zip(described, weights, gradients, strict=True):
            if self._trains(name):
                value = value - LEARNING_RATE * gradient
                value = weight.constraint(value) if weight.constraint else value
            after.append(value)
        return after

    def _trains(self, part: str) -> bool:
        frozen = part == "rnn" and self.case["trainable"] is False
        return not frozen or ("frozen_layer_trains" in self.mistakes and not self.case.meets(PLAIN))
