"""Carries composite values through Keras, which accepts only tensors.

A call is taken apart into tensors and a layout before Keras sees it, and put together again
inside `call`. So a symbolic composite is simply the user's type, holding KerasTensors.
"""

import inspect
import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import tensorflow as tf

from rnnconform.reference_impl.layers import adapter
from rnnconform.reference_impl.layers.adapter import keras
from rnnconform.reference_impl.layers.rows import Rows
from rnnconform.reference_impl.layers.structure import join, split

PACKED = "composite "


def pack(value: Any) -> dict[str, tuple[Any, ...]]:
    """A composite value as a dict of tensors, which Keras can carry. Its key is the layout."""
    layout, leaves, _ = split(value)
    rows = [list(leaf.shape[1:]) if isinstance(leaf, tf.RaggedTensor) else None for leaf in leaves]
    return {PACKED + json.dumps([layout, rows]): tuple(leaves)}


def unpack(value: Any) -> Any:
    """Undoes `pack`. Any other value comes back as it is."""
    if isinstance(value, dict) and len(value) == 1:
        ((key, leaves),) = value.items()
        if isinstance(key, str) and key.startswith(PACKED):
            layout, rows = json.loads(key.removeprefix(PACKED))
            return join(layout, list(map(_with_rows, tf.nest.flatten(leaves), rows)))
    return value


def _with_rows(leaf: Any, shape: list[int | None] | None) -> Any:
    """Cutting a ragged tensor into batches forgets which of its axes are uniform."""
    if not isinstance(leaf, tf.RaggedTensor) or list(leaf.shape[1:]) == shape:
        return leaf
    return replace(Rows.of(leaf), shape=tf.TensorShape(shape)).leaf()


def Input(*args: Any, type_spec: Any = None, **kwargs: Any) -> Any:
    """`keras.Input`, which also takes any type spec, or a nest of them."""
    if type_spec is None:
        return keras.Input(*args, **kwargs)
    name = kwargs.pop("name", None)
    if args or kwargs:
        raise ValueError("A type_spec says everything, so give only a name with it.")
    layout, described = _traced(lambda value: value, type_spec)
    symbols = [
        keras.Input(shape[1:], shape[0], name=name and f"{name}_{i}", dtype=dtype, **flags)
        for i, (shape, dtype, flags) in enumerate(described)
    ]
    return join(layout, symbols)


def _traced(function: Callable[[Any], Any], specs: Any) -> tuple[str, list[Any]]:
    """The layout of what the function would give, and a description of each leaf."""
    seen = []

    def record(value: Any) -> None:
        layout, leaves, _ = split(function(value))
        seen.append((layout, [adapter.describe(leaf) for leaf in leaves]))

    tf.function(record, autograph=False).get_concrete_function(specs)
    return seen[-1]


def _taking_leaves(call: Callable[..., Any]) -> Callable[..., Any]:
    parameters = inspect.signature(call).parameters

    @tf.autograph.experimental.do_not_convert
    def on_values(self: Any, leaves: Any, structure: str, training: Any) -> Any:
        args, kwargs = join(structure, tf.nest.flatten(leaves))
        given = inspect.signature(call).bind(self, *args, **kwargs).arguments
        if "training" in parameters and "training" not in given and training is not None:
            kwargs["training"] = training
        if "mask" in parameters and given.get("mask") is None and args:
            masks = map(adapter.mask_of, split(args[0]).leaves)
            kwargs["mask"] = next((mask for mask in masks if mask is not None), None)
        packed = pack(call(self, *args, **kwargs))
        if adapter.in_session():  # where Keras replaces each mask with what compute_mask gives
            vars(self)["_masks"] = [adapter.mask_of(leaf) for leaf in tf.nest.flatten(packed)]
        return packed

    def on_leaves(
        self: Any,
        inputs: Any,
        *args: Any,
        structure: Any = None,
        training: Any = None,
        **kwargs: Any,
    ) -> Any:
        if isinstance(structure, str):
            return on_values(self, inputs, structure, training)
        # Called directly, as by super().call(...).
        known = {"training": training} if "training" in parameters and training is not None else {}
        return call(self, inputs, *args, **known, **kwargs)

    return on_leaves


class Boundary:
    """Mixed into a layer or model, lets its `call` take and give composite values."""

    _first_call = ""

    def __init__(self, **kwargs: Any) -> None:
        # A cast by Keras can lose a mask, so the layers cast for themselves.
        super().__init__(**kwargs | {"autocast": False})
        self.supports_masking = True

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "call" in vars(cls):
            cls.call = _taking_leaves(vars(cls)["call"])  # type: ignore[attr-defined]

    @tf.autograph.experimental.do_not_convert
    def __call__(self: Any, *args: Any, **kwargs: Any) -> Any:
        through_keras = super().__call__  # type: ignore[misc]
        if "structure" in kwargs:  # a functional model is repeating the call that wired it
            self._remember(kwargs["structure"], tf.nest.flatten(args))
            return through_keras(*args, **kwargs)
        training = {"training": kwargs.pop("training")} if "training" in kwargs else {}
        layout, leaves, _ = split([[*map(unpack, args)], kwargs], dtype=self.compute_dtype)
        self._remember(layout, leaves)
        return unpack(through_keras(leaves, structure=layout, **training))

    def _remember(self, layout: str, leaves: list[Any]) -> None:
        if not self._first_call:
            self._first_call = json.dumps([layout, [adapter.describe(leaf) for leaf in leaves]])

    def build(self, input_shape: Any) -> None:
        """Shapes do not describe a composite, so weights are made in the first call."""
        self.built = True

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        """`call` has put each mask on its tensor."""
        return vars(self).pop("_masks", None)

    def compute_output_spec(self: Any, inputs: Any, structure: str, **_: Any) -> Any:
        """Traces the call, since nothing else can tell what composite a cell gives."""
        specs = [adapter.spec(*adapter.describe(leaf)) for leaf in inputs]
        layout, described = _traced(lambda leaves: self.call(leaves, structure=structure), specs)
        return join(layout, [keras.KerasTensor(s, dtype, **flags) for s, dtype, flags in described])

    def get_build_config(self) -> dict[str, str] | None:
        return {"first_call": self._first_call} if self._first_call else None

    def build_from_config(self, config: dict[str, str]) -> None:
        """Makes the weights of a loaded layer, by tracing its first call again."""
        structure, described = json.loads(config["first_call"])
        specs = [adapter.spec(*each) for each in described]
        _traced(lambda leaves: self(leaves, structure=structure), specs)
