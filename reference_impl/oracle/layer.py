"""What every layer of the oracle has: a call, described weights, and its penalties."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import autograd.numpy as np

from rnnconform.reference_impl.oracle.arrays import Array, Shape, flatten, precise
from rnnconform.reference_impl.oracle.settings import Settings
from rnnconform.reference_impl.oracle.weights import Weight, penalty


@dataclass
class Result:
    """What a call gives."""

    outputs: list[Array]  # as Keras returns them, flattened
    masks: list[Array | None]  # one for each output
    states: list[Array] = field(default_factory=list)  # the final ones, returned or not
    penalty: Array = 0.0  # what the call adds to the loss

    @property
    def mask(self) -> Array | None:
        """The mask of the first output, which the next layer reads."""
        return self.masks[0]


class Layer:
    """A layer holds no weights and no state. Every shape here includes the batch."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def __call__(
        self,
        x: Array,
        weights: Sequence[Array] = (),
        mask: Array | None = None,
        initial_state: Any = None,
    ) -> Result:
        """Runs the layer at inference. The weights are in the order of `get_weights()`."""
        x, weights = precise(x), [precise(weight) for weight in weights]
        states = [precise(state) for state in flatten(initial_state)]
        _require_shapes("weights", weights, [weight.shape for weight in self.weights(x.shape)])
        if states:
            _require_shapes("initial states", states, self.state_shapes(x.shape))
        if mask is not None:
            mask = np.asarray(mask).astype(bool)
            if mask.shape != x.shape[: mask.ndim]:
                raise ValueError(f"A mask of shape {mask.shape} fits no input of shape {x.shape}.")
        return self.call(x, weights, mask, states)

    def call(
        self, x: Array, weights: Sequence[Array], mask: Array | None, states: Sequence[Array]
    ) -> Result:
        """The call, on arguments that are known to fit. With no states, it starts afresh."""
        raise NotImplementedError

    def weights(self, input_shape: Shape) -> list[Weight]:
        """Describes the weights, in the order of `get_weights()`."""
        return []

    def state_shapes(self, input_shape: Shape) -> list[Shape]:
        """The shapes of the states, in one flat list."""
        return []

    def inner_layers(self) -> Sequence["Layer"]:
        """The layers that this one wraps."""
        return ()

    def every_layer(self) -> Iterator["Layer"]:
        """This layer, and those inside it at any depth."""
        yield self
        for inner in self.inner_layers():
            yield from inner.every_layer()

    def trains(self) -> bool:
        """Whether training changes the weights of this layer and of those inside it."""
        return self.settings.get("trainable", True)

    def activity_loss(self, output: Array, rows: int) -> Array:
        """The activity regularizer's penalty on one output is a mean over the rows of the batch."""
        return penalty(self.settings.get("activity_regularizer"), output) / rows


def _require_shapes(what: str, arrays: Sequence[Array], expected: Sequence[Shape]) -> None:
    given = [tuple(array.shape) for array in arrays]
    if given != list(expected):
        raise ValueError(f"For this input the {what} must have shapes {expected}, not {given}.")
