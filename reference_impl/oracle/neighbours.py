"""The layers that usually stand around a recurrent one, and make or read its mask."""

from collections.abc import Sequence

import autograd.numpy as np

from rnnconform.reference_impl.oracle.activations import activation_of
from rnnconform.reference_impl.oracle.arrays import Array, Shape, select, split
from rnnconform.reference_impl.oracle.layer import Layer, Result
from rnnconform.reference_impl.oracle.weights import Weight, weight_of


class Masking(Layer):
    """Masks each step whose features all equal `mask_value`."""

    def call(
        self, x: Array, weights: Sequence[Array], mask: Array | None, states: Sequence[Array]
    ) -> Result:
        keep = np.any(x != self.settings.get("mask_value", 0.0), axis=-1)
        return Result([self.zeroed(x, keep)], [keep])

    def zeroed(self, x: Array, keep: Array) -> Array:
        """A masked step comes out as zeros, whatever it held."""
        return select(keep, x, 0.0)


class Embedding(Layer):
    """Looks ids up in a table. Under `mask_zero`, the id 0 is padding."""

    def weights(self, input_shape: Shape) -> list[Weight]:
        shape = self.settings.required("input_dim"), self.settings.required("output_dim")
        return [weight_of(self.settings, "embeddings", shape)]

    def call(
        self, x: Array, weights: Sequence[Array], mask: Array | None, states: Sequence[Array]
    ) -> Result:
        return Result([weights[0][x]], [x != 0 if self.settings.get("mask_zero") else None])


class Dense(Layer):
    """An affine map of the last axis. It hands its mask on."""

    def weights(self, input_shape: Shape) -> list[Weight]:
        units = self.settings.required("units")
        kernel = weight_of(self.settings, "kernel", (input_shape[-1], units))
        bias = weight_of(self.settings, "bias", (units,))
        return [kernel, bias] if self.settings.get("use_bias", True) else [kernel]

    def call(
        self, x: Array, weights: Sequence[Array], mask: Array | None, states: Sequence[Array]
    ) -> Result:
        kernel, *bias = weights
        y = activation_of(self.settings, "activation", None)(np.dot(x, kernel) + sum(bias))
        return Result([y], [mask], penalty=self.activity_loss(y, len(x)))


class Dropout(Layer):
    """It does nothing at inference."""

    def call(
        self, x: Array, weights: Sequence[Array], mask: Array | None, states: Sequence[Array]
    ) -> Result:
        return Result([x], [mask])


class GlobalAveragePooling1D(Layer):
    """The mean of the steps that are not masked."""

    def call(
        self, x: Array, weights: Sequence[Array], mask: Array | None, states: Sequence[Array]
    ) -> Result:
        mask = np.ones(x.shape[:2], bool) if mask is None else mask
        return Result([np.sum(x * mask[..., None], axis=1) / mask.sum(1)[:, None]], [None])


class SumOfBranches(Layer):
    """Keras's Add, of several layers that read one input and give one mask."""

    def __init__(self, branches: Sequence[Layer]) -> None:
        super().__init__(branches[0].settings)
        self.branches = branches

    def inner_layers(self) -> Sequence[Layer]:
        return self.branches

    def weights(self, input_shape: Shape) -> list[Weight]:
        return [weight for branch in self.branches for weight in branch.weights(input_shape)]

    def call(
        self, x: Array, weights: Sequence[Array], mask: Array | None, states: Sequence[Array]
    ) -> Result:
        shares = split(weights, [len(branch.weights(x.shape)) for branch in self.branches])
        pairs = zip(self.branches, shares, strict=True)
        results = [branch.call(x, own, mask, ()) for branch, own in pairs]
        return Result([sum(result.outputs[0] for result in results)], [results[0].mask])
