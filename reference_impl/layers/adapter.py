"""Which Keras the layers use, how the two differ, and every private name that they need."""

import importlib
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import tensorflow as tf

_LEGACY = os.environ.get("TF_USE_LEGACY_KERAS") in ("1", "true", "True")
keras: Any = importlib.import_module("tf_keras" if _LEGACY else "keras")
KERAS_2 = not hasattr(keras, "ops")
if keras.backend.backend() != "tensorflow":
    raise ImportError("Composite values are TensorFlow's. Set KERAS_BACKEND=tensorflow.")

Layer: Any = keras.layers.Layer
KerasModel: Any = keras.Model
KerasFunctional = (keras.src.engine if KERAS_2 else keras.src.models).functional.Functional
Trackable: Any = tf.__internal__.tracking.AutoTrackable  # exported, but not among the weights
serializable = keras.utils.register_keras_serializable("rnnconform")
serialize, deserialize = keras.utils.serialize_keras_object, keras.utils.deserialize_keras_object


def is_symbolic(value: Any) -> bool:
    """Whether it is a KerasTensor, of either generation."""
    return any(kind.__name__ == "KerasTensor" for kind in type(value).__mro__)


def describe(leaf: Any) -> list[Any]:
    """The shape, dtype and kind of a tensor, a KerasTensor or a spec, as plain data."""
    spec = getattr(leaf, "type_spec", leaf)
    kinds = {
        "ragged": (tf.RaggedTensor, tf.RaggedTensorSpec),
        "sparse": (tf.SparseTensor, tf.SparseTensorSpec),
    }
    flags = {k: True for k, v in kinds.items() if isinstance(spec, v) or getattr(leaf, k, False)}
    return [list(leaf.shape), tf.as_dtype(leaf.dtype).name, flags]


def spec(shape: list[int | None], dtype: str, flags: dict[str, bool]) -> tf.TypeSpec:
    """The type spec for what `describe` gave."""
    if "ragged" in flags:
        # Keras keeps no ragged rank, and takes it to end at the last unknown size.
        rank = max([1, *(axis for axis, size in enumerate(shape) if size is None)])
        return tf.RaggedTensorSpec(shape, dtype, rank)
    return (tf.SparseTensorSpec if "sparse" in flags else tf.TensorSpec)(shape, dtype)


def mask_of(leaf: Any) -> Any:
    """The mask that Keras has attached to a tensor, or None."""
    return getattr(leaf, "_keras_mask", None)


def set_mask(leaf: Any, mask: Any) -> None:
    """Attaches a mask, for the next layer to find."""
    leaf._keras_mask = mask


def layers_in(layer: Any) -> Iterator[Any]:
    """The layer and all those inside it."""
    return layer._flatten_layers()


@contextmanager
def held_dropout_masks(cell: Any) -> Iterator[None]:
    """A stock cell draws its masks once, and forgets them afterwards."""

    def forget() -> None:
        cell.reset_dropout_mask()
        cell.reset_recurrent_dropout_mask()

    def first_answer(draw: Callable[..., Any]) -> Callable[..., Any]:
        drawn: list[Any] = []

        def held(*args: Any, **kwargs: Any) -> Any:
            drawn[:] = drawn or [draw(*args, **kwargs)]
            return drawn[0]

        return held

    # Keras 2 keeps a mask for each graph, and so would draw anew in each pass of a loop.
    draws = ("get_dropout_mask_for_cell", "get_recurrent_dropout_mask_for_cell") * KERAS_2
    forget()
    vars(cell).update({name: first_answer(getattr(cell, name)) for name in draws})
    try:
        yield
    finally:
        forget()
        for name in draws:
            del vars(cell)[name]


def weights_as(dtype: str) -> AbstractContextManager[Any]:
    """Under a mixed policy, what a layer's __call__ would cast its weights to."""
    if KERAS_2:
        return keras.src.mixed_precision.autocast_variable.enable_auto_cast_variables(
            tf.as_dtype(dtype)
        )
    return keras.src.backend.common.AutocastScope(dtype)


def has_own_build(layer: Any) -> bool:
    """Whether the layer's class defines `build`."""
    return hasattr(layer, "build") and not getattr(layer.build, "_is_default", False)


def under_xla() -> bool:
    """Whether the calling code is being traced for XLA."""
    return tf.__internal__.get_enclosing_xla_context() is not None


def in_session() -> bool:
    """Whether the calling code is building a v1 graph."""
    return not tf.compat.v1.executing_eagerly_outside_functions()


def initialize_in_session(variable: Any) -> None:
    """Has Keras initialize the variable, which a v1 graph does not do by itself."""
    keras.__internal__.backend.track_variable(variable)


def loss_weights(model: Any) -> Any:
    """What the model was compiled with as `loss_weights`."""
    return (model.compiled_loss if KERAS_2 else model._compile_loss)._user_loss_weights


def total_loss(model: Any, losses: Any, sample_weight: Any) -> Any:
    """Reduces losses that are already worked out, and adds the model's penalties."""
    if KERAS_2:  # which logs the loss in the object that reduces it
        if not hasattr(model.compiled_loss, "reduces_only"):
            model.compiled_loss = type(model.compiled_loss)(_as_given)
            model.compiled_loss.reduces_only = True
        losses = tf.reshape(losses, [-1]) if losses.shape.rank == 0 else losses
        column = losses[..., None]
        set_mask(column, mask_of(losses))
        return model.compiled_loss(column, column, sample_weight, model.losses)
    mean = _AsGiven(name="as_given")(losses, losses, sample_weight)
    return mean + sum(tf.cast(tf.reduce_sum(each), mean.dtype) for each in model.losses)


def _as_given(_: Any, losses: Any) -> Any:
    return losses[..., 0]


class _AsGiven(keras.losses.Loss):
    def call(self, _: Any, losses: Any) -> Any:
        return losses
