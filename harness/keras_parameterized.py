"""Keras 2's `keras_parameterized`, for Keras 3 and Keras 2."""

import unittest
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import Any

from absl.testing import parameterized

from rnnconform.combinations import *  # noqa: F403
from rnnconform.combinations import KERAS_MODEL_TYPES
from rnnconform.helpers import scopes
from rnnconform.helpers.variants import NOTHING, Variant, decorator
from rnnconform.targets.installed import FRAMEWORK, keras

Names = str | Sequence[str] | None


class TestCase(*FRAMEWORK.backend.test_bases, parameterized.TestCase):  # type: ignore[misc]
    """absl's parameterized TestCase, and TensorFlow's where that is the backend."""

    def tearDown(self) -> None:
        """Clears Keras's global state after each test."""
        keras.backend.clear_session()
        super().tearDown()


def _within(*makers: Callable[[Any], AbstractContextManager[Any]]) -> Variant:
    def run(test: Any, case: Any, /, *args: Any, **kwargs: Any) -> Any:
        with ExitStack() as stack:
            for make in makers:
                stack.enter_context(make(case))
            return test(case, *args, **kwargs)

    return run


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def run_all_keras_modes(
    test_or_class: Any = NOTHING,
    config: Any = None,
    always_skip_v1: bool = False,
    always_skip_eager: bool = False,
    jit_compile: bool = False,
) -> Any:
    """Each mode only sets the flags that the test hands to `compile`."""

    def mode(eagerly: bool, jit: bool = False, v1_mode: str = "eager", *more: Any) -> Variant:
        return _within(
            lambda _: FRAMEWORK.backend.v1_scope(v1_mode),
            lambda _: scopes.run_eagerly_scope(eagerly),
            lambda _: scopes.jit_compile_scope(jit),
            *more,
        )

    variants = {"_v2_function": mode(False)}
    if not always_skip_eager:
        variants["_v2_eager"] = mode(True)
    if FRAMEWORK.backend.behaves_as_v1() and not always_skip_v1:
        variants["_v1_session"] = mode(
            False, False, "graph", lambda case: case.session(config=config)
        )
    if jit_compile:
        variants["_v2_xla"] = mode(False, jit=True)
    return decorator(variants, test_or_class)


def run_with_all_model_types(test_or_class: Any = NOTHING, exclude_models: Names = None) -> Any:
    """Runs a test once for each type of model that `testing_utils` can build."""

    def variant(name: str) -> Variant:
        return _within(lambda _: scopes.model_type_scope(name))

    names = [name for name in KERAS_MODEL_TYPES if name not in _listed(exclude_models)]
    return decorator({f"_{name}": variant(name) for name in names}, test_or_class)


def run_with_all_saved_model_formats(
    test_or_class: Any = NOTHING, exclude_formats: Names = None
) -> Any:
    """Runs a test once for each format, which `testing_utils.get_save_format` then gives."""
    keras_3 = FRAMEWORK.keras.generation == 3

    def scope(name: str) -> AbstractContextManager[Any]:
        if keras_3 and name.startswith("tf"):
            raise unittest.SkipTest("Keras 3 cannot load a SavedModel back as a model.")
        if name == "tf_no_traces":
            return scopes.saved_model_format_scope("tf", save_traces=False)
        return scopes.saved_model_format_scope(name)

    def variant(name: str) -> Variant:
        return _within(lambda _: scope(name))

    formats = ["h5", "tf", "tf_no_traces", *["keras"] * keras_3]
    names = [name for name in formats if name not in _listed(exclude_formats)]
    return decorator({f"_{name}": variant(name) for name in names}, test_or_class)


def run_with_all_weight_formats(test_or_class: Any = NOTHING, exclude_formats: Names = None) -> Any:
    """Runs a test once for each format in which weights can be saved."""
    excluded = [*_listed(exclude_formats), "tf_no_traces"]
    return run_with_all_saved_model_formats(test_or_class, excluded)
