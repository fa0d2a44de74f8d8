"""Keras 2's `testing_utils`, for Keras 3 and Keras 2."""

import functools
import unittest
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from rnnconform.combinations import combine, name_of
from rnnconform.helpers.layer_test import layer_test
from rnnconform.helpers.models import get_model_from_layers, get_multi_io_model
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
from rnnconform.helpers.small_models import (
    Bias,
    SmallSubclassMLP,
    get_small_functional_mlp,
    get_small_mlp,
    get_small_sequential_mlp,
    get_small_subclass_mlp,
    get_small_subclass_mlp_with_custom_build,
)
from rnnconform.targets.installed import FRAMEWORK, keras

__all__ = [
    "Bias",
    "SmallSubclassMLP",
    "device",
    "disable_v2_dtype_behavior",
    "enable_v2_dtype_behavior",
    "for_all_test_methods",
    "generate_combinations_with_testcase_name",
    "get_expected_metric_variable_names",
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
    "get_v2_optimizer",
    "jit_compile_scope",
    "layer_test",
    "model_type_scope",
    "run_all_without_tensor_float_32",
    "run_eagerly_scope",
    "run_v2_only",
    "run_without_tensor_float_32",
    "saved_model_format_scope",
    "should_jit_compile",
    "should_run_eagerly",
    "should_use_keras_tensors",
    "use_gpu",
    "use_keras_tensors_scope",
]

Test = Callable[..., Any]
OPTIMIZERS = ("Adadelta", "Adagrad", "Adam", "Adamax", "Nadam", "RMSprop", "SGD")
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


def _within(scope: Callable[[], AbstractContextManager[Any]], test: Test) -> Test:
    @functools.wraps(test)
    def scoped(*args: Any, **kwargs: Any) -> Any:
        with scope():
            return test(*args, **kwargs)

    return scoped


def enable_v2_dtype_behavior(fn: Test) -> Test:
    """Runs a test with layers that cast their inputs to their own dtype."""
    return _within(lambda: FRAMEWORK.keras.dtype_behaviour(keras, is_v2=True), fn)


def disable_v2_dtype_behavior(fn: Test) -> Test:
    """Runs a test with layers that take their dtype from their first input. Keras 3 skips it."""
    return _within(lambda: FRAMEWORK.keras.dtype_behaviour(keras, is_v2=False), fn)


def run_without_tensor_float_32(description: str) -> Callable[[Test], Test]:
    """Runs a test in full float32 on a GPU. The description is only for the reader."""
    return functools.partial(_within, FRAMEWORK.backend.exactly)


def for_all_test_methods(decorator: Any, *args: Any, **kwargs: Any) -> Callable[[type], type]:
    """Decorates a class by putting `decorator(*args, **kwargs)` on each of its tests."""

    def decorate(case: type) -> type:
        for name in unittest.TestLoader().getTestCaseNames(case):
            if name != "test_session":  # a method of TensorFlow's TestCase, which is no test
                setattr(case, name, decorator(*args, **kwargs)(getattr(case, name)))
        return case

    return decorate


def run_all_without_tensor_float_32(description: str) -> Callable[[type], type]:
    """`run_without_tensor_float_32`, for each test of a class."""
    return for_all_test_methods(run_without_tensor_float_32, description)


def device(should_use_gpu: bool) -> AbstractContextManager[Any]:
    """A scope on the GPU if that is wanted and there is one, and otherwise on the CPU."""
    return FRAMEWORK.keras.on_device(keras, FRAMEWORK.backend.device() if should_use_gpu else "cpu")


def use_gpu() -> AbstractContextManager[Any]:
    """A scope on the GPU if there is one."""
    return device(should_use_gpu=True)


def get_v2_optimizer(name: str, **kwargs: Any) -> Any:
    """The optimizer of this lower-case name. On Keras 2 it is the legacy one."""
    classes = {each.lower(): each for each in OPTIMIZERS}
    if name not in classes:
        raise ValueError(
            f"Could not find requested v2 optimizer: {name}. Choose from {[*classes]}."
        )
    module = keras.optimizers.legacy if FRAMEWORK.keras.generation == 2 else keras.optimizers
    return getattr(module, classes[name])(**kwargs)


def get_expected_metric_variable_names(
    var_names: Sequence[str], name_suffix: str = ""
) -> list[str]:
    """What a metric's variables are called. Only a v1 graph makes them unique with the suffix."""
    if FRAMEWORK.keras.generation == 3:
        return list(var_names)
    is_v1_graph = FRAMEWORK.backend.behaves_as_v1() and FRAMEWORK.backend.current_mode() != "eager"
    return [f"{name}{name_suffix * is_v1_graph}:0" for name in var_names]
