"""The settings that a generated test runs under."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any

from rnnconform.adapters.installed import FRAMEWORK

_SETTINGS: ContextVar[dict[str, Any]] = ContextVar("settings")


@contextmanager
def _scope(name: str, value: Any, **more: Any) -> Iterator[Any]:
    token = _SETTINGS.set(_SETTINGS.get({}) | {name: value, **more})
    try:
        yield value
    finally:
        _SETTINGS.reset(token)


def setting(name: str) -> Any:
    """None outside its scope."""
    return _SETTINGS.get({}).get(name)


def _required(name: str, getter: str, scope: str) -> Any:
    if (value := setting(name)) is None:
        raise ValueError(f"{getter}() has no value here. Use {scope}, or a decorator that sets it.")
    return value


def boolean(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"{name} must be True or False, not {value!r}. Any string would be true.")
    return value


def model_type_scope(value: str) -> AbstractContextManager[str]:
    return _scope("model_type", value)


def run_eagerly_scope(value: bool) -> AbstractContextManager[bool]:
    return _scope("run_eagerly", value)


def jit_compile_scope(value: bool) -> AbstractContextManager[bool]:
    return _scope("jit_compile", boolean("jit_compile", value))


def use_keras_tensors_scope(value: bool) -> AbstractContextManager[bool]:
    return _scope("use_keras_tensors", boolean("use_keras_tensors", value))


def saved_model_format_scope(value: str, **kwargs: Any) -> AbstractContextManager[str]:
    return _scope("save_format", value, save_kwargs=kwargs)


def get_model_type() -> str:
    return _required("model_type", "get_model_type", "model_type_scope")


def should_run_eagerly() -> bool:
    wanted = _required("run_eagerly", "should_run_eagerly", "run_eagerly_scope")
    return wanted and FRAMEWORK.backend.current_mode() == "eager"


def should_jit_compile() -> bool:
    return bool(setting("jit_compile"))


def should_use_keras_tensors() -> bool:
    return _required("use_keras_tensors", "should_use_keras_tensors", "use_keras_tensors_scope")


def get_save_format() -> str:
    return _required("save_format", "get_save_format", "saved_model_format_scope")


def get_save_kwargs() -> dict[str, Any]:
    return dict(_required("save_kwargs", "get_save_kwargs", "saved_model_format_scope"))
