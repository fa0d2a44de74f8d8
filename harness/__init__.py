"""Test combinations and conformance checks for Keras RNNs."""

import importlib
from typing import Any

__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # Every pytest run imports this package, so the functions are loaded only when used.
    if name in ("run", "check", "assert_conforms"):
        return getattr(importlib.import_module("rnnconform.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
