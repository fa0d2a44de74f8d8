"""Keras's built-in activation functions, by name, each with its default arguments."""

import math
from collections.abc import Callable, Mapping

import autograd.numpy as np
from autograd.extend import defvjp, primitive
from autograd.tracer import getval

from rnnconform.reference_impl.oracle.arrays import Array
from rnnconform.reference_impl.oracle.settings import CannotDescribe, Settings

Activation = Callable[[Array], Array]

erf = primitive(np.vectorize(math.erf, otypes=[float]))
defvjp(erf, lambda _, x: lambda g: g * 2 / math.sqrt(math.pi) * np.exp(-(x**2)))


def sigmoid(x: Array) -> Array:
    """Written with tanh, which cannot overflow."""
    return (1 + np.tanh(x / 2)) / 2


def relu(x: Array) -> Array:
    """Its slope at zero is zero, and it keeps a NaN."""
    return np.where(x <= 0, 0.0, x)


def elu(x: Array, alpha: float = 1.0) -> Array:
    """Linear above zero, and exponential below it."""
    return np.where(x > 0, x, alpha * np.expm1(np.where(x > 0, 0.0, x)))


def softplus(x: Array) -> Array:
    """log(1 + exp(x)), with no overflow."""
    return np.logaddexp(x, 0.0)


def log_softmax(x: Array) -> Array:
    """Over the last axis."""
    shifted = x - getval(x).max(-1, keepdims=True)
    return shifted - np.log(np.sum(np.exp(shifted), axis=-1, keepdims=True))


def sparsemax(x: Array) -> Array:
    """The nearest probability distribution over the last axis."""
    ranked = -np.sort(-getval(x), -1)
    thresholds = (np.cumsum(ranked, -1) - 1) / np.arange(1, x.shape[-1] + 1)
    kept = getval(x) > thresholds.max(-1, keepdims=True)
    threshold = (np.sum(x * kept, axis=-1, keepdims=True) - 1) / kept.sum(-1, keepdims=True)
    return (x - threshold) * kept


def glu(x: Array) -> Array:
    """The first half of the last axis, gated by the second."""
    half = x.shape[-1] // 2
    return x[..., :half] * sigmoid(x[..., half:])


BUILT_IN: dict[str, Activation] = {
    "celu": elu,
    "elu": elu,
    "exponential": np.exp,
    "gelu": lambda x: x * (1 + erf(x / math.sqrt(2))) / 2,
    "glu": glu,
    "hard_shrink": lambda x: np.where(np.abs(x) <= 0.5, 0.0, x),
    "hard_silu": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "hard_tanh": lambda x: np.clip(x, -1, 1),
    "leaky_relu": lambda x: np.where(x > 0, x, 0.2 * x),
    "linear": lambda x: x,
    "log_sigmoid": lambda x: -softplus(-x),
    "log_softmax": log_softmax,
    "mish": lambda x: x * np.tanh(softplus(x)),
    "relu": relu,
    "relu6": lambda x: np.clip(x, 0, 6),
    "selu": lambda x: 1.0507009873554805 * elu(x, 1.6732632423543772),
    "sigmoid": sigmoid,
    "silu": lambda x: x * sigmoid(x),
    "soft_shrink": lambda x: x - np.clip(x, -0.5, 0.5),
    "softmax": lambda x: np.exp(log_softmax(x)),
    "softplus": softplus,
    "softsign": lambda x: x / (1 + np.abs(x)),
    "sparse_plus": lambda x: np.where(x >= 1, x, relu(x + 1) ** 2 / 4),
    "sparse_sigmoid": lambda x: np.clip((x + 1) / 2, 0, 1),
    "sparsemax": sparsemax,
    "squareplus": lambda x: (x + np.sqrt(x**2 + 4)) / 2,
    "tanh": np.tanh,
    "tanh_shrink": lambda x: x - np.tanh(x),
}
ALIASES = {None: "linear", "swish": "silu", "hard_swish": "hard_silu"}


def activation_of(settings: Settings, argument: str, default: str | None) -> Activation:
    """The function that an argument such as `recurrent_activation` names."""
    name = settings.get(argument, default)
    if isinstance(name, Mapping):  # a function or a layer of the user's own
        name = f"{name.get('module')}.{name.get('registered_name') or name.get('class_name')}"
    name = ALIASES.get(name, name)
    if name == "hard_sigmoid":
        slope = settings.conventions.hard_sigmoid_slope
        return lambda x: np.clip(slope * x + 0.5, 0, 1)
    if name not in BUILT_IN:
        raise CannotDescribe(
            f"The {argument} of this {settings.class_name} is {name}. The oracle knows only the "
            "activations that are built into Keras and need no argument."
        )
    return BUILT_IN[name]
