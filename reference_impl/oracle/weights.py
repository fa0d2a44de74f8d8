"""A weight's shape, and what its initializer, regularizer and constraint do to it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import autograd.numpy as np

from rnnconform.reference_impl.oracle.arrays import Array, Shape
from rnnconform.reference_impl.oracle.settings import CannotDescribe, Settings

EPSILON = 1e-7  # keras.config.epsilon()
Serialized = Mapping[str, Any]  # {"class_name": ..., "config": ...}


@dataclass
class Weight:
    """Describes one array of `get_weights()`."""

    name: str
    shape: Shape
    initial: Array | None = None  # its value before training, where that is not random
    regularizer: Serialized | None = None
    constraint: Serialized | None = None


def weight_of(settings: Settings, name: str, shape: Shape) -> Weight:
    """The `kernel`, `recurrent_kernel` or `bias` of a layer with these settings."""
    prefix = name.removesuffix("_kernel")
    default = {"class_name": "Zeros"} if name == "bias" else {}
    initializer = settings.get(f"{prefix}_initializer", default)
    constants = {"Zeros": 0.0, "Ones": 1.0, "Constant": initializer.get("config", {}).get("value")}
    value = constants.get(initializer.get("class_name"))
    return Weight(
        name,
        shape,
        initial=np.full(shape, value) if isinstance(value, int | float) else None,
        regularizer=settings.get(f"{prefix}_regularizer"),
        constraint=settings.get(f"{prefix}_constraint"),
    )


def penalty(regularizer: Serialized | None, value: Array) -> Array:
    """What the regularizer adds to the loss for this weight or output."""
    if regularizer is None:
        return 0.0
    if regularizer["class_name"] not in ("L1", "L2", "L1L2"):
        raise CannotDescribe(f"The oracle knows no regularizer {regularizer['class_name']}.")
    l1, l2 = (regularizer["config"].get(name, 0.0) for name in ("l1", "l2"))
    return l1 * np.sum(np.abs(value)) + l2 * np.sum(value**2)


def constrained(constraint: Serialized | None, value: Array) -> Array:
    """What the constraint makes of a weight after a step of training."""
    if constraint is None:
        return value
    name, arguments = constraint["class_name"], constraint["config"]
    if name == "NonNeg":
        return np.maximum(value, 0)
    if name not in ("MaxNorm", "UnitNorm"):
        raise CannotDescribe(f"The oracle knows no constraint {name}.")
    norms = np.sqrt(np.sum(value**2, axis=arguments.get("axis", 0), keepdims=True))
    wanted = 1 if name == "UnitNorm" else np.minimum(norms, arguments["max_value"])
    return value * wanted / (norms + EPSILON)
