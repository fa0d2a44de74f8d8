"""Keras's losses. Each gives errors whose mean over the last axis is the loss at that position."""

from collections.abc import Callable

import autograd.numpy as np

from rnnconform.reference_impl.oracle.activations import log_softmax, softplus
from rnnconform.reference_impl.oracle.arrays import Array

Loss = Callable[[Array, Array], Array]  # of the output and the target


def squared_error(output: Array, target: Array) -> Array:
    """MeanSquaredError."""
    return (output - target) ** 2


def huber(output: Array, target: Array) -> Array:
    """Quadratic up to an error of one, and linear beyond."""
    error = np.abs(output - target)
    return np.where(error <= 1, error**2 / 2, error - 0.5)


def binary_crossentropy(logits: Array, target: Array) -> Array:
    """From logits, with one answer for each feature."""
    return softplus(logits) - logits * target


def categorical_crossentropy(logits: Array, target: Array) -> Array:
    """From logits. The target is a distribution over the last axis."""
    return -np.sum(target * log_softmax(logits), axis=-1, keepdims=True)


def sparse_crossentropy(logits: Array, classes: Array) -> Array:
    """From logits. The target is the number of a class."""
    return categorical_crossentropy(logits, classes[..., None] == np.arange(logits.shape[-1]))
