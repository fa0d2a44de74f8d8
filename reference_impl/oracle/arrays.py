"""Small operations on arrays and on lists of them, which every part of the oracle uses."""

from collections.abc import Sequence
from typing import Any

import autograd.numpy as np
from autograd.tracer import isbox

Array = Any  # a NumPy array, or autograd's stand-in for one
Shape = tuple[int, ...]


def select(keep: Array, new: Array, old: Array) -> Array:
    """`new` where `keep` is true and `old` elsewhere. `keep` spans the leading axes."""
    keep = np.reshape(keep, keep.shape + (1,) * (np.ndim(new) - keep.ndim))
    return np.where(np.broadcast_to(keep, np.shape(new)), new, old)


def split(items: Sequence[Any], counts: Sequence[int]) -> list[list[Any]]:
    """Cuts a flat list into consecutive lists of these lengths."""
    shares, start = [], 0
    for count in counts:
        shares.append(list(items[start : start + count]))
        start += count
    return shares


def flatten(nest: Any) -> list[Any]:
    """The items of nested lists and tuples, in order. None has no items."""
    if nest is None:
        return []
    if isinstance(nest, list | tuple):
        return [item for part in nest for item in flatten(part)]
    return [nest]


def precise(array: Array) -> Array:
    """The array in float64, unless it holds integers or autograd is following it."""
    if isbox(array):
        return array
    array = np.asarray(array)
    return array if array.dtype.kind in "iu" else array.astype("float64")
