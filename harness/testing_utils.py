"""Keras 2's `testing_utils`, for Keras 3 and Keras 2."""

import unittest
from collections.abc import Sequence
from typing import Any

import numpy as np

from rnnconform.combinations import combine, name_of
from rnnconform.helpers.layer_test import layer_test
from rnnconform.helpers.models import (
    get_model_from_layers,
    get_multi_io_model,
    get_small_functional_mlp,
    get_small_mlp,
    get_small_sequential_mlp,
    get_small_subclass_mlp,
    get_small_subclass_mlp_with_custom_build,
)
from rnnconform.helpers.scopes import (
    get_model_type,
    get_save_format,
    get_save_kwargs,
    jit_compile_scope,
    model_type_scope,
    run_eagerly_scope,
    saved_model_format_scope,
    should_jit_compile,
    should_run_eagerly,
    should_use_keras_tensors,
    use_keras_tensors_scope,
)
from rnnconform.targets.installed import FRAMEWORK

__all__ = [
    "generate_combinations_with_testcase_name",
    "get_model_from_layers",
    "get_model_type",
    "get_multi_io_model",
    "get_save_format",
    "get_save_kwargs",
    "get_small_functional_mlp",
    "get_small_mlp",
    "get_small_sequential_mlp",
    "get_small_subclass_mlp",
    "get_small_subclass_mlp_with_custom_build",
    "get_test_data",
    "jit_compile_scope",
    "layer_test",
    "model_type_scope",
    "run_eagerly_scope",
    "run_v2_only",
    "saved_model_format_scope",
    "should_jit_compile",
    "should_run_eagerly",
    "should_use_keras_tensors",
    "use_keras_tensors_scope",
]

Labelled = tuple[np.ndarray, np.ndarray]


def get_test_data(
    train_samples: int,
    test_samples: int,
    input_shape: Sequence[int],
    num_classes: int,
    random_seed: int | None = None,
) -> tuple[Labelled, Labelled]:
    """Noisy points around a centre for each class, to train on and to test on."""
    if random_seed is not None:
        np.random.seed(random_seed)  # tests written for Keras 2 rely on this global seed
    centres = np.random.uniform(0, 2 * num_classes, (num_classes, *input_shape))
    y = np.random.randint(num_classes, size=train_samples + test_samples)
    x = np.random.normal(centres[y]).astype("float32")
    return (x[:train_samples], y[:train_samples]), (x[train_samples:], y[train_samples:])


def run_v2_only(obj: Any = None) -> Any:
    """Skips a test or a class if TensorFlow 2's behaviour is turned off."""
    skip = unittest.skipIf(FRAMEWORK.backend.behaves_as_v1(), "needs TensorFlow 2's behaviour")
    return skip if obj is None else skip(obj)


def generate_combinations_with_testcase_name(**kwargs: Any) -> list[dict[str, Any]]:
    """For absl's `named_parameters`."""
    return [{**each, "testcase_name": name_of(each)} for each in combine(**kwargs)]
