"""Proves that a layer really ran in the mode that its case asks for."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rnnconform.case.blame import Raised
from rnnconform.targets.backend import Backend


class WrongMode(Exception):
    """A case fell back to another mode, so it proves nothing about its own."""


@contextmanager
def proving_mode(
    layer: Any, backend: Backend, mode: str, stage: str = "call", unrolled: bool = False
) -> Iterator[None]:
    """Fails unless, within the block, the layer's own code last ran in this mode.

    If the layer is `unrolled`, it also fails if the layer traced a loop.
    """
    modes, loops = [], []
    call = layer.call

    @functools.wraps(call)
    def spy(*args: Any, **kwargs: Any) -> Any:
        modes.append(backend.current_mode())
        if not unrolled:
            return call(*args, **kwargs)
        loops_before = backend.loops_traced()
        outputs = call(*args, **kwargs)
        loops.append(backend.loops_traced() - loops_before)
        return outputs

    vars(layer)["call"] = backend.untraced(spy)
    try:
        with backend.watching_compiles():
            yield
    finally:
        del vars(layer)["call"]
    if not modes and backend.current_mode() == "session":
        modes.append("session")  # a v1 model runs the graph that wiring it made
    if modes[-1:] == ["graph"] and not backend.has_compiled(layer):
        modes.append("eager")
    if modes[-1:] != [mode]:
        ran = f"ran in {modes[-1]} mode" if modes else "never ran"
        raise Raised(stage, WrongMode(f"the layer {ran}, not in {mode}"))
    if any(loops):
        raise Raised(stage, WrongMode("the layer traced a loop, in spite of unroll=True"))
