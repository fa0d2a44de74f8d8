"""Sees each layer's calls while a model runs eagerly, wherever in the model the layer sits."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any
from unittest import mock

from rnnconform.suites.own_model.tools import Tools
from rnnconform.targets.generations import layers_in


@dataclass
class Call:
    """One call of a layer, which has not been made yet."""

    layer: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    proceed: Callable[[], Any]  # makes the call

    def tensors(self, tools: Tools) -> list[Any]:
        """The first argument, flattened. Keras 2 puts initial states there, after the input."""
        return tools.flatten(self.args[0] if self.args else next(iter(self.kwargs.values())))


Watcher = Callable[[Call], Any]  # gives what the model goes on with


@contextmanager
def watched(model: Any, watcher: Watcher) -> Iterator[None]:
    """Within the block, the watcher is handed each call of a layer inside the model."""
    inside = {id(layer): layer for layer in layers_in(model) if layer is not model}
    under_way: set[int] = set()  # a class's __call__ may call that of its parent

    def intercepting(original: Callable[..., Any]) -> Callable[..., Any]:
        def intercept(layer: Any, *args: Any, **kwargs: Any) -> Any:
            def proceed() -> Any:
                return original(layer, *args, **kwargs)

            if id(layer) not in inside or id(layer) in under_way:
                return proceed()
            under_way.add(id(layer))
            try:
                return watcher(Call(layer, args, kwargs, proceed))
            finally:
                under_way.remove(id(layer))

        return intercept

    originals = {type(layer): type(layer).__call__ for layer in inside.values()}
    with ExitStack() as patches:
        for kind, original in originals.items():
            patches.enter_context(mock.patch.object(kind, "__call__", intercepting(original)))
        yield
