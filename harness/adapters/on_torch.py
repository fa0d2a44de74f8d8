"""The torch backend."""

import itertools
import sys
from collections.abc import Sequence

import torch

from rnnconform.adapters import Backend, Signature
from rnnconform.program import Program
from rnnconform.space import Case

_PROGRAMS = itertools.count()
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

    def make_exact(self) -> None:
        torch.backends.cudnn.allow_tf32 = False

    def begin(self, case: Case) -> str:
        if case["mode"] != "graph":
            return ""
        # After eight compiles of one function torch would run it eagerly, and all layers share
        # Keras's __call__. A reset forgets the count.
        return "torch.compiler.reset()\ntorch.compiler.config.recompile_limit = 64"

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
