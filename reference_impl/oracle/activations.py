"""Activation functions, by their Keras names."""

from collections.abc import Callable
from typing import Any

import autograd.numpy as np

Array = Any  # a NumPy array, or autograd's stand-in for one
Activation = Callable[[Array], Array]


def sigmoid(x: Array) -> Array:
    return (1 + np.tanh(x / 2)) / 2


def relu(x: Array) -> Array:
    return np.where(x > 0, x, 0.0)


def linear(x: Array) -> Array:
    return x


def hard_sigmoid(slope: float) -> Activation:
    return lambda x: np.clip(slope * x + 0.5, 0, 1)


def named(name: str, hard_sigmoid_slope: float) -> Activation:
    activations: dict[str, Activation] = {
        "tanh": np.tanh,
        "sigmoid": sigmoid,
        "relu": relu,
        "linear": linear,
        "hard_sigmoid": hard_sigmoid(hard_sigmoid_slope),
    }
    return activations[name]
