"""The settings that a generated test runs under."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any

from rnnconform.targets.installed import FRAMEWORK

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
    """The value, which must be a real bool."""
    if not isinstance(value, bool):
        raise ValueError(f"{name} must be True or False, not {value!r}. Any string would be true.")
    return value


def model_type_scope(value: str) -> AbstractContextManager[str]:
    """Within it, the model builders make this type of model."""
    return _scope("model_type", value)


def run_eagerly_scope(value: bool) -> AbstractContextManager[bool]:
    """Within it, `should_run_eagerly` gives this value."""
    return _scope("run_eagerly", value)


def jit_compile_scope(value: bool) -> AbstractContextManager[bool]:
    """Within it, `should_jit_compile` gives this value."""
    return _scope("jit_compile", boolean("jit_compile", value))


def use_keras_tensors_scope(value: bool) -> AbstractContextManager[bool]:
    """Within it, the model builders first call the layers on KerasTensors, or on real ones."""
    return _scope("use_keras_tensors", boolean("use_keras_tensors", value))


def saved_model_format_scope(value: str, **kwargs: Any) -> AbstractContextManager[str]:
    """Within it, `get_save_format` gives this value, and `get_save_kwargs` the other arguments."""
    return _scope("save_format", value, save_kwargs=kwargs)


def get_model_type() -> str:
    """The type of model that the running test should build."""
    return _required("model_type", "get_model_type", "model_type_scope")


def should_run_eagerly() -> bool:
    """What the running test should give `compile` as `run_eagerly`."""
    wanted = _required("run_eagerly", "should_run_eagerly", "run_eagerly_scope")
    return wanted and FRAMEWORK.backend.current_mode() == "eager"


def should_jit_compile() -> bool:
    """What the running test should give `compile` as `jit_compile`."""
    return bool(setting("jit_compile"))


def should_use_keras_tensors() -> bool:
    """Whether the running test's layers are first called on KerasTensors."""
    return _required("use_keras_tensors", "should_use_keras_tensors", "use_keras_tensors_scope")


def get_save_format() -> str:
    """The format in which the running test should save."""
    return _required("save_format", "get_save_format", "saved_model_format_scope")


def get_save_kwargs() -> dict[str, Any]:
    """The other arguments with which the running test should save."""
    return dict(_required("save_kwargs", "get_save_kwargs", "saved_model_format_scope"))
