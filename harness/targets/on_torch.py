"""The torch backend."""

import itertools
import re
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from types import ModuleType
from typing import Any
from unittest import mock

import torch
import torch._dynamo

from rnnconform.define import Snippets
from rnnconform.targets.backend import Backend, Signature

SNIPPETS = Snippets(__file__, "on_torch")
AROUND_THE_LAYER = re.compile("/(regularizers|optimizers|constraints)/")  # these read weights too
_PROGRAM_NUMBERS = itertools.count()


class Adapter(Backend):
    """Its `graph` mode is `torch.compile`, and it has no `xla` mode."""

    header = "import torch"
    shape_errors = ("RuntimeError",)

    def __init__(self) -> None:
        self.compiled_inputs: list[Any] = []  # the tensors that this case's compiled graphs read

    def version(self) -> str:
        return str(torch.__version__)

    def device(self) -> str:
        return "gpu" if torch.cuda.is_available() else "cpu"

    def make_exact(self) -> None:
        torch.backends.cudnn.allow_tf32 = False

    def compile_quickly(self) -> None:
        # Keras's code meets the tracer and AOTAutograd. Inductor's C++ is left out, but not its
        # choice of what to keep for the backward pass, which some faults need to show.
        without_inductor = torch._dynamo.lookup_backend("aot_eager_decomp_partition")

        def compile_graph(compiler: Any, graph: Any, inputs: list[Any], **options: Any) -> Any:
            return without_inductor(graph, inputs)

        mock.patch.object(torch._TorchCompileInductorWrapper, "__call__", compile_graph).start()

    def exactly(self) -> AbstractContextManager[Any]:
        return torch.backends.cudnn.flags(enabled=torch.backends.cudnn.enabled, allow_tf32=False)

    def adopt(self, module: ModuleType, scope: ExitStack) -> None:
        # torch.compile finds a function's globals by importing its module, once for each name.
        module.__name__ = f"case_{next(_PROGRAM_NUMBERS)}"
        sys.modules[module.__name__] = module
        scope.callback(sys.modules.pop, module.__name__)

    def begin(self, mode: str | None) -> str:
        self.compiled_inputs = []
        if mode != "graph":
            return ""
        # After eight compiles of one function torch would run it eagerly, and all layers share
        # Keras's __call__. A reset forgets the count.
        return "torch.compiler.reset()\ntorch.compiler.config.recompile_limit = 64"

    def runner(self, mode: str, signature: Signature | None, watched: Sequence[int] | None) -> str:
        step = "torch.compile(forward)" if mode == "graph" else "forward"
        if watched is None:
            return f"run = {step}"
        return (
            f"{SNIPPETS('with_gradients')}\nrun = with_gradients({step}, {list(watched)}, weights)"
        )

    def differentiator(self, name: str, mode: str) -> str:
        return f"{SNIPPETS(name)}\nrun = {name}(forward, weights)"

    def current_mode(self) -> str:
        return "graph" if torch.compiler.is_compiling() else "eager"

    def watching_compiles(self) -> AbstractContextManager[Any]:
        compile_graph = torch._TorchCompileInductorWrapper.__call__

        def noting_inputs(compiler: Any, graph: Any, inputs: list[Any], **options: Any) -> Any:
            placeholders = [node for node in graph.graph.nodes if node.op == "placeholder"]
            for node, tensor in zip(placeholders, inputs, strict=True):
                if any(not AROUND_THE_LAYER.search(user.stack_trace or "") for user in node.users):
                    self.compiled_inputs.append(tensor)
            return compile_graph(compiler, graph, inputs, **options)

        return mock.patch.object(torch._TorchCompileInductorWrapper, "__call__", noting_inputs)

    def has_compiled(self, layer: Any) -> bool:
        # torch.compile runs whatever it cannot trace eagerly, and that may be the whole layer.
        if not layer.weights:
            return bool(self.compiled_inputs)
        return any(w.value is tensor for w in layer.weights for tensor in self.compiled_inputs)
