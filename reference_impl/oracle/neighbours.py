"""The layers that usually stand around a recurrent one, and make or read its mask."""

from collections.abc import Sequence

import autograd.numpy as np

from rnnconform.reference_impl.oracle.activations import activation_of
from rnnconform.reference_impl.oracle.arrays import Array, Shape, select, split
from rnnconform.reference_impl.oracle.layer import Layer, Result
from rnnconform.reference_impl.oracle.settings import Settings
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


class Reshape(Layer):
    """It gives each row another shape, and leaves alone the mask of the steps around it."""

    def call(
        self, x: Array, weights: Sequence[Array], mask: Array | None, states: Sequence[Array]
    ) -> Result:
        return Result([np.reshape(x, (len(x), *self.settings.required("target_shape")))], [mask])


class GlobalAveragePooling1D(Layer):
    """The mean of the steps that are not masked."""

    def call(
        self, x: Array, weights: Sequence[Array], mask: Array | None, states: Sequence[Array]
    ) -> Result:
        mask = np.ones(x.shape[:2], bool) if mask is None else mask
        return Result([np.sum(x * mask[..., None], axis=1) / mask.sum(1)[:, None]], [None])


class Chain(Layer):
    """A Sequential model of layers that keep the width of their input."""

    def __init__(self, settings: Settings, layers: Sequence[Layer]) -> None:
        super().__init__(settings)
        self.layers = layers

    def inner_layers(self) -> Sequence[Layer]:
        return self.layers

    def weights(self, input_shape: Shape) -> list[Weight]:
        return [weight for layer in self.layers for weight in layer.weights(input_shape)]

    def shares(
        self, weights: Sequence[Array], input_shape: Shape
    ) -> list[tuple[Layer, list[Array]]]:
        """Each layer, with its own weights."""
        counts = [len(layer.weights(input_shape)) for layer in self.layers]
        return list(zip(self.layers, split(weights, counts), strict=True))

    def call(
        self, x: Array, weights: Sequence[Array], mask: Array | None, states: Sequence[Array]
    ) -> Result:
        for layer, own in self.shares(weights, x.shape):
            result = layer.call(x, own, mask, ())
            x, mask = result.outputs[0], result.mask
        return Result([x], [mask])


class Merged(Chain):
    """Keras's Add or Concatenate, of several layers that read one input and give one mask."""

    def __init__(self, class_name: str, branches: Sequence[Layer]) -> None:
        super().__init__(branches[0].settings, branches)
        self.adds = class_name == "Add"

    def call(
        self, x: Array, weights: Sequence[Array], mask: Array | None, states: Sequence[Array]
    ) -> Result:
        results = [layer.call(x, own, mask, ()) for layer, own in self.shares(weights, x.shape)]
        outputs = [result.outputs[0] for result in results]
        merged = sum(outputs) if self.adds else np.concatenate(outputs, axis=-1)
        return Result([merged], [results[0].mask])
