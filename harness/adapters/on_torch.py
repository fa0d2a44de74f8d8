"""The torch backend."""

import itertools
import re
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any
from unittest import mock

import torch

from rnnconform.adapters import X64_MODE, Backend, Signature, computes_in_float64
from rnnconform.program import Program
from rnnconform.space import Case

_PROGRAMS = itertools.count()
AROUND_THE_LAYER = re.compile("/(regularizers|optimizers|constraints)/")  # these read weights too
GRADIENTS = """\
def run(inputs):
    inputs = [x.detach().requires_grad_(i in {watched}) for i, x in enumerate(inputs)]
    result = step(inputs)
    terms = [torch.sin(y) for y in result["outputs"]] + result["penalties"]
    total = sum(term.double().sum() for term in terms)
    sources = [inputs[i] for i in {watched}] + [w.value for w in weights]
    gradients = torch.autograd.grad(total, sources, allow_unused=True) if sources else []
    return dict(result, gradients=gradients)
"""


class Adapter(Backend):
    header = "import torch"
    shape_errors = ("RuntimeError",)

    def __init__(self) -> None:
        self.compiled_inputs: list[Any] = []  # the tensors that this case's compiled graphs read

    def make_exact(self) -> None:
        torch.backends.cudnn.allow_tf32 = False

    def begin(self, case: Case) -> str:
        self.compiled_inputs = []
        lines = [X64_MODE] if computes_in_float64(case) else []
        if case["mode"] == "graph":
            # After eight compiles of one function torch would run it eagerly, and all layers
            # share Keras's __call__. A reset forgets the count.
            lines += ["torch.compiler.reset()", "torch.compiler.config.recompile_limit = 64"]
        return "\n".join(lines)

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

    def adopt(self, program: Program) -> None:
        # torch.compile finds a function's globals by importing its module, once for each name.
        name = program.module.__name__ = f"case_{next(_PROGRAMS)}"
        sys.modules[name] = program.module
        program.scope.callback(sys.modules.pop, name)

    def current_mode(self) -> str:
        return "graph" if torch.compiler.is_compiling() else "eager"

    def runner(self, mode: str, signature: Signature | None, watched: Sequence[int] | None) -> str:
        step = "torch.compile(forward)" if mode == "graph" else "forward"
        if watched is None:
            return f"run = {step}"
        return f"step = {step}\n" + GRADIENTS.format(watched=list(watched))

    def version(self) -> str:
        return str(torch.__version__)

    def device(self) -> str:
        return "gpu" if torch.cuda.is_available() else "cpu"
