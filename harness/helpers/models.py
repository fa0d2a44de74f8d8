"""Models of the type, and first built on the kind of tensor, that the current scopes ask for."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rnnconform.case.program import Program
from rnnconform.helpers.scopes import get_model_type, setting
from rnnconform.targets.installed import FRAMEWORK, keras

Wire = Callable[[Any], Any]
KerasModel: Any = keras.Model


class SubclassModel(KerasModel):
    """A subclassed model that holds some layers, and calls them through `wire`."""

    def __init__(self, wire: Wire, parts: Sequence[Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.wire, self.parts = wire, list(parts)

    def call(self, inputs: Any, training: Any = None, **kwargs: Any) -> Any:
        """Keras 3's fit gives `training` only to a call that names it. The layers inherit it."""
        return self.wire(inputs)


class CustomBuildModel(SubclassModel):
    """Owns its layers only once it is built."""

    def __init__(self, wire: Wire, parts: Sequence[Any], **kwargs: Any) -> None:
        super().__init__(wire, [], **kwargs)
        self.later = lambda: list(parts)

    def build(self, input_shape: Any) -> None:
        self.parts = self.later()


def _model(
    model_type: str, wire: Wire, parts: Sequence[Any], symbols: Any, name: str | None = None
) -> Any:
    """`use_keras_tensors` decides what the layers are first called on."""
    subclasses = {"subclass": SubclassModel, "subclass_custom_build": CustomBuildModel}
    if model_type not in (*subclasses, "functional", "sequential"):
        raise ValueError(f"Unknown model type {model_type!r}.")
    flag = setting("use_keras_tensors")
    unusual = flag is (model_type in subclasses)
    if symbols is None and (unusual or model_type == "functional"):
        raise ValueError(f"This {model_type} model needs an input shape.")
    if unusual:
        wire(symbols if flag else _real_like(symbols))
    if model_type == "functional":
        return keras.Model(symbols, wire(symbols), name=name)
    if model_type == "sequential":
        return keras.Sequential([*([] if symbols is None else [symbols]), *parts], name=name)
    return subclasses[model_type](wire, parts, name=name)


def _real_like(symbols: Any) -> Any:
    if isinstance(symbols, list | tuple):
        return [_real_like(symbol) for symbol in symbols]
    program = Program()
    program.do(f"{FRAMEWORK.backend.header}\n{FRAMEWORK.keras.header}", "import")
    dtype = getattr(symbols.dtype, "name", symbols.dtype)
    zeros = np.zeros([size or 2 for size in symbols.shape], "S" if dtype == "string" else dtype)
    program.do(FRAMEWORK.backend.like_symbol, "build")
    return program.value("like_symbol")(zeros, symbols)


def _through(layers: Sequence[Any], value: Any) -> Any:
    for layer in layers:
        value = layer(value)
    return value


def get_model_from_layers(
    model_layers: Sequence[Any],
    input_shape: Sequence[int | None] | None = None,
    input_dtype: Any = None,
    name: str | None = None,
    input_ragged: bool | None = None,
    input_sparse: bool | None = None,
    model_type: str | None = None,
) -> Any:
    """A model that calls the layers one after another."""
    kind = {k: True for k, v in [("ragged", input_ragged), ("sparse", input_sparse)] if v}
    symbol = (
        keras.Input(tuple(input_shape), dtype=input_dtype, **kind)
        if input_shape is not None
        else None
    )
    model_type = model_type or get_model_type()
    return _model(model_type, lambda x: _through(model_layers, x), model_layers, symbol, name)


def get_multi_io_model(
    branch_a: Sequence[Any],
    branch_b: Sequence[Any],
    shared_input_branch: Sequence[Any] | None = None,
    shared_output_branch: Sequence[Any] | None = None,
) -> Any:
    """The shared input branch begins with an Input, or else each of the two branches does."""
    if get_model_type() == "sequential":
        raise ValueError("A Sequential model cannot have two branches.")
    before, after = list(shared_input_branch or ()), list(shared_output_branch or ())
    a, b = list(branch_a), list(branch_b)
    pair = tuple if get_model_type() == "functional" else list  # as Keras 2's models have them
    symbols = before.pop(0) if shared_input_branch else pair([a.pop(0), b.pop(0)])

    def wire(inputs: Any) -> Any:
        if shared_input_branch:
            inputs = [_through(before, inputs)] * 2
        elif isinstance(inputs, dict):
            inputs = inputs["input_1"], inputs["input_2"]
        return _through(after, pair([_through(a, inputs[0]), _through(b, inputs[1])]))

    return _model(get_model_type(), wire, [*before, *a, *b, *after], symbols)
