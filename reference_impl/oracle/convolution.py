"""Convolution over any number of spatial axes."""

import itertools

import autograd.numpy as np

from rnnconform.reference_impl.oracle.activations import Array


def convolve(
    x: Array, kernel: Array, *, stride: int = 1, dilation: int = 1, padding: str = "same"
) -> Array:
    """`x` is (batch, *space, channels) and `kernel` is (*window, channels, filters)."""
    window = kernel.shape[:-2]
    spans = [(size - 1) * dilation + 1 for size in window]
    if padding == "same":
        # One output for each stride. Where the padding is odd, the extra goes at the end.
        extra = [
            max((-(-size // stride) - 1) * stride + span - size, 0)
            for size, span in zip(x.shape[1:-1], spans, strict=True)
        ]
        x = np.pad(x, [(0, 0), *((n // 2, n - n // 2) for n in extra), (0, 0)], mode="constant")
    total = 0
    for offset in itertools.product(*map(range, window)):
        under = [
            slice(at * dilation, at * dilation + size - span + 1, stride)
            for at, size, span in zip(offset, x.shape[1:-1], spans, strict=True)
        ]
        total = total + np.dot(x[(slice(None), *under)], kernel[offset])
    return total
