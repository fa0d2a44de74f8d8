"""A small model around one layer: its outputs, its loss, and its weights after training."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import autograd
import autograd.numpy as np

from rnnconform.reference_impl.oracle.arrays import Array, Shape, split
from rnnconform.reference_impl.oracle.layer import Layer, Result
from rnnconform.reference_impl.oracle.losses import Loss, squared_error
from rnnconform.reference_impl.oracle.weights import Weight, constrained, penalty


@dataclass
class Batch:
    """What a network is called on."""

    x: Array
    mask: Array | None = None  # only where it is given as an argument
    states: Sequence[Array] = field(default_factory=list)
    sample_weight: Array | None = None  # of each row, or of each step

    def rows(self, rows: slice) -> "Batch":
        """Some of the rows."""
        mask = None if self.mask is None else self.mask[rows]
        return Batch(self.x[rows], mask, [state[rows] for state in self.states])

    def steps(self, steps: slice) -> "Batch":
        """Some of the steps, with the same initial states."""
        mask = None if self.mask is None else self.mask[:, steps]
        return Batch(self.x[:, steps], mask, self.states)


@dataclass(eq=False)
class Network:
    """A layer, perhaps after one that makes its mask and before one that reads its output."""

    before: Layer | None
    layer: Layer
    after: Layer | None
    described: Sequence[Sequence[Weight]]  # the weights of each of the three
    loss_per_sequence: bool = False  # otherwise there is one term for each step
    sums_loss: bool = False  # otherwise the loss is a mean of its terms
    errors: Loss = squared_error
    ignored_class: int | None = None  # a target that counts as little as a masked step

    def __call__(self, batch: Batch, weights: Sequence[Array]) -> Result:
        first, own, last = split(weights, [len(each) for each in self.described])
        x, mask = batch.x, batch.mask
        if self.before:
            made = self.before.call(x, first, None, ())
            x, mask = made.outputs[0], self.mask_from_before(made.mask)
        result = self.call_layer(x, own, mask, batch.states)
        result.masks = self.masks_from_layer(result.masks)
        if self.after:
            read = self.after.call(result.outputs[0], last, result.mask, ())
            result.outputs[0], result.masks[0] = read.outputs[0], read.mask
        return replace(result, penalty=result.penalty + self.weight_penalty(weights))

    def mask_from_before(self, mask: Array | None) -> Array | None:
        """The layer receives the mask that the one before it attached to its input."""
        return mask

    def call_layer(
        self, x: Array, weights: Sequence[Array], mask: Array | None, states: Sequence[Array]
    ) -> Result:
        """The layer receives the whole input."""
        return self.layer.call(x, weights, mask, states)

    def masks_from_layer(self, masks: list[Array | None]) -> list[Array | None]:
        """Later layers and the loss receive the masks of the layer's outputs."""
        return masks

    def stored_states(self, result: Result) -> list[Array]:
        """A stateful layer keeps the final states of its call."""
        return result.states

    def carried_states(self, result: Result) -> list[Array]:
        """Its next call starts from them."""
        return result.states

    def weight_penalty(self, weights: Sequence[Array]) -> Array:
        """What the weights' regularizers add to the loss."""
        frozen_count_too = self.layer.settings.conventions.regularizes_frozen_weights
        return sum(
            penalty(weight.regularizer, value)
            for (weight, trains), value in zip(self._each_weight(), weights, strict=True)
            if trains or frozen_count_too
        )

    def loss(self, weights: Sequence[Array], batch: Batch, targets: Sequence[Array]) -> Array:
        """The loss of each output, and the penalties."""
        result = self(batch, list(weights))
        total = result.penalty
        for output, mask, target in zip(result.outputs, result.masks, targets, strict=True):
            errors = weighted(self.errors(output, target), batch.sample_weight)
            if self.ignored_class is not None:
                mask = (target != self.ignored_class) & (True if mask is None else mask)
            if self.sums_loss:
                total = total + np.sum(weighted(np.mean(errors, axis=-1), mask))
            elif mask is None:
                total = total + np.mean(errors)
            elif self.loss_per_sequence:
                total = total + self.sequence_loss(_mean_within(errors, (len(mask),)), mask)
            else:
                total = total + self.step_loss(_mean_within(errors, mask.shape), mask)
        return total

    def step_loss(self, errors: Array, mask: Array) -> Array:
        """The mean over the real steps, which is zero if there are none."""
        return np.sum(errors * mask) / max(mask.sum(), 1)

    def sequence_loss(self, errors: Array, mask: Array) -> Array:
        """A mask over steps says nothing about a loss that has one term for each row."""
        return np.mean(errors)

    def fitted(
        self, weights: Sequence[Array], batch: Batch, targets: Sequence[Array], rate: float
    ) -> list[Array]:
        """The weights after one step of gradient descent on the loss."""
        return self.descended(weights, autograd.grad(self.loss)(weights, batch, targets), rate)

    def descended(
        self, weights: Sequence[Array], gradients: Sequence[Array], rate: float
    ) -> list[Array]:
        """Each weight that trains moves against its gradient, and then meets its constraint."""
        each = zip(self._each_weight(), weights, gradients, strict=True)
        return [
            constrained(weight.constraint, value - rate * gradient) if trains else value
            for (weight, trains), value, gradient in each
        ]

    def _each_weight(self) -> list[tuple[Weight, bool]]:
        layers = zip([self.before, self.layer, self.after], self.described, strict=True)
        return [(weight, layer.trains()) for layer, own in layers if layer for weight in own]


def weighted(values: Array, weights: Array | None) -> Array:
    """The values times the weights or the mask, which span their leading axes."""
    if weights is None:
        return values
    return values * np.reshape(weights, weights.shape + (1,) * (values.ndim - weights.ndim))


def _mean_within(values: Array, leading: Shape) -> Array:
    """The mean over all but the leading axes."""
    return np.mean(np.reshape(values, (*leading, -1)), axis=-1)
