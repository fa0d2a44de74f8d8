"""One layer, taken through the usual motions."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from rnnconform.helpers.models import get_model_from_layers
from rnnconform.helpers.scopes import setting, should_jit_compile, should_run_eagerly
from rnnconform.targets.installed import FRAMEWORK, TARGET, keras

Shape = Sequence[int | None]


def layer_test(
    layer_cls: Any,
    kwargs: dict[str, Any] | None = None,
    input_shape: Shape | None = None,
    input_dtype: Any = None,
    input_data: Any = None,
    expected_output: Any = None,
    expected_output_dtype: Any = None,
    expected_output_shape: Shape | None = None,
    validate_training: bool = True,
    adapt_data: Any = None,
    custom_objects: dict[str, Any] | None = None,
    test_harness: Any = None,
    supports_masking: bool | None = None,
) -> np.ndarray:
    """Checks a layer's shapes, dtype, output and config, and that it trains. Gives its output."""
    if input_data is None:
        if input_shape is None:
            raise ValueError("Give input_shape or input_data.")
        random = np.random.default_rng(0)
        sizes = [int(random.integers(1, 4)) if size is None else size for size in input_shape]
        input_dtype = _name(input_dtype or "float32")
        input_data = (random.random(sizes) * 10 - 0.5 * ("float" in input_dtype)).astype(
            input_dtype
        )
    shape = tuple(input_data.shape if input_shape is None else input_shape)
    dtype = _name(input_data.dtype if input_dtype is None else input_dtype)

    def require(what: str, holds: bool, got: Any, expected: Any) -> None:
        if not holds:
            given = f"{layer_cls.__name__} with {kwargs or {}}"
            raise AssertionError(f"The {what} of {given} is {got}, and should be {expected}.")

    def require_shape(what: str, got: Shape, expected: Shape) -> None:
        pairs = zip(got, expected, strict=False)
        fits = len(got) == len(expected) and all(b is None or a == b for a, b in pairs)
        require(what, fits, tuple(got), tuple(expected))

    def require_close(got: np.ndarray, expected: Any) -> None:
        require_shape("output shape", got.shape, np.shape(expected))
        if got.dtype.kind in "OSU":
            (getattr(test_harness, "assertAllEqual", None) or np.testing.assert_array_equal)(
                got, expected
            )
        elif hasattr(test_harness, "assertAllClose"):
            test_harness.assertAllClose(got, expected)
        else:
            np.testing.assert_allclose(got, expected, 1e-3, 1e-6, equal_nan=False)

    def model_of(layer: Any, model_type: str) -> Any:
        if adapt_data is not None:
            layer.adapt(adapt_data)
        return get_model_from_layers([layer], shape[1:], dtype, model_type=model_type)

    def predict(model: Any) -> np.ndarray:
        eager = setting("run_eagerly") is not None and should_run_eagerly()
        model.compile("rmsprop", "mse", run_eagerly=eager, jit_compile=should_jit_compile())
        if should_jit_compile():
            require("jit_compile", bool(model.jit_compile), "turned off by Keras", True)
        return np.asarray(model.predict(input_data, verbose=0))

    layer = layer_cls(**kwargs or {})
    if supports_masking is not None:
        masks = layer.supports_masking
        require("supports_masking", masks == supports_masking, masks, supports_masking)
    model = model_of(layer, "functional")
    declared, wanted = model.outputs[0], _name(expected_output_dtype or dtype)
    require("output dtype", _name(declared.dtype) == wanted, _name(declared.dtype), wanted)
    if expected_output_shape is not None:
        require_shape("declared shape", declared.shape, expected_output_shape)
    output = predict(model)
    require_shape("output shape", output.shape, declared.shape)
    given_shape = shape
    if TARGET.generation == 2:  # whose layers are given a TensorShape
        given_shape = FRAMEWORK.backend.tensor_spec(shape, dtype).shape
    with suppress(NotImplementedError):  # Keras 3 traces a layer that declares no shape
        require_shape("output shape", output.shape, tuple(layer.compute_output_shape(given_shape)))
    if TARGET.generation == 2:
        signature = layer.compute_output_signature(FRAMEWORK.backend.tensor_spec(shape, dtype))
        require_shape("output shape", output.shape, tuple(signature.shape))
        real, promised = _name(output.dtype), _name(signature.dtype)
        require("output dtype", real == promised, real, promised)
    if expected_output is not None:
        require_close(output, expected_output)
    with keras.utils.custom_object_scope({layer_cls.__name__: layer_cls, **(custom_objects or {})}):
        chain = model_of(type(layer).from_config(layer.get_config()), "sequential")
        configs = map(keras.utils.serialize_keras_object, [model, chain])
        copies = [chain, *map(keras.utils.deserialize_keras_object, configs)]
    for copy in copies:
        copy.set_weights(model.get_weights())
        require_close(predict(copy), output)
    if validate_training:
        model.train_on_batch(input_data, output)
    return output


def _name(dtype: Any) -> str:
    name = getattr(dtype, "name", None) or getattr(dtype, "__name__", dtype)
    return "string" if name.startswith(("str", "bytes", "object")) else name
