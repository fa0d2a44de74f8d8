"""Convolution over any number of spatial axes."""

import itertools
from dataclasses import dataclass

import autograd.numpy as np

from rnnconform.reference_impl.oracle.arrays import Array, Shape


@dataclass(frozen=True)
class Convolution:
    """A way of sliding a kernel, which is (*window, channels, filters), over a batch."""

    strides: Shape
    dilations: Shape
    padding: str  # "valid" or "same"
    channels_first: bool = False

    def __call__(self, x: Array, kernel: Array) -> Array:
        if self.channels_first:
            return np.moveaxis(self._channels_last(np.moveaxis(x, 1, -1), kernel), -1, 1)
        return self._channels_last(x, kernel)

    def output_space(self, space: Shape, window: Shape) -> Shape:
        """The sizes of the output's spatial axes."""
        spans = self._spans(window) if self.padding == "valid" else [1] * len(space)
        sizes = zip(space, spans, self.strides, strict=True)
        return tuple((size - span) // stride + 1 for size, span, stride in sizes)

    def _spans(self, window: Shape) -> list[int]:
        return [(size - 1) * gap + 1 for size, gap in zip(window, self.dilations, strict=True)]

    def _channels_last(self, x: Array, kernel: Array) -> Array:
        space, window = x.shape[1:-1], kernel.shape[:-2]
        counts = self.output_space(space, window)
        # On each axis, the distance from the first window's start to just past the last one's.
        reaches = [(n - 1) * stride + 1 for n, stride in zip(counts, self.strides, strict=True)]
        margins = []
        for size, reach, span in zip(space, reaches, self._spans(window), strict=True):
            missing = max(reach + span - 1 - size, 0)
            margins.append((missing // 2, missing - missing // 2))  # an odd one goes at the end
        x = np.pad(x, [(0, 0), *margins, (0, 0)], mode="constant")
        total = 0
        for offset in itertools.product(*map(range, window)):
            axes = zip(offset, self.dilations, reaches, self.strides, strict=True)
            under = [slice(at * gap, at * gap + reach, stride) for at, gap, reach, stride in axes]
            total = total + np.dot(x[(slice(None), *under)], kernel[offset])
        return total
