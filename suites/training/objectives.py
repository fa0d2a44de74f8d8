"""The losses that a case can train on: each for Keras and for the reference, with its targets."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rnnconform.reference_impl.oracle import losses

IGNORED_CLASS = -1


class Objective(NamedTuple):
    """A built-in loss."""

    class_name: str
    arguments: dict[str, object]
    reference: losses.Loss
    target_from: Callable[[np.ndarray], np.ndarray]  # random numbers of the output's shape


def _partly_ignored(numbers: np.ndarray) -> np.ndarray:
    classes = numbers.argmax(-1)
    classes.flat[1::3] = IGNORED_CLASS
    return classes


LOGITS: dict[str, object] = {"from_logits": True}
OBJECTIVES = {
    "mse": Objective("MeanSquaredError", {}, losses.squared_error, lambda numbers: numbers),
    "huber": Objective("Huber", {}, losses.huber, lambda numbers: numbers),
    "binary": Objective(
        "BinaryCrossentropy", LOGITS, losses.binary_crossentropy, lambda numbers: numbers > 0
    ),
    "categorical": Objective(
        "CategoricalCrossentropy",
        LOGITS,
        losses.categorical_crossentropy,
        lambda numbers: numbers**2 / (numbers**2).sum(-1, keepdims=True),
    ),
    "sparse": Objective(
        "SparseCategoricalCrossentropy",
        LOGITS,
        losses.sparse_crossentropy,
        lambda numbers: numbers.argmax(-1),
    ),
    "ignore_class": Objective(
        "SparseCategoricalCrossentropy",
        {**LOGITS, "ignore_class": IGNORED_CLASS},
        losses.sparse_crossentropy,
        _partly_ignored,
    ),
}
