"""Runs a user's model in one mode, and proves that it did."""

from typing import Any

import numpy as np

from rnnconform.adapters import LAYERS_IN
from rnnconform.adapters.installed import FRAMEWORK, TARGET
from rnnconform.blame import Raised
from rnnconform.space import Case, Space
from rnnconform.subject import Subject
from rnnconform.subjects.common import MODE, MODE_CONSTRAINTS

# Building takes a call, which must not advance a stored state.
BUILD = """\
if not model.built:
    used = [layer for layer in {layers} if layer.built]
    model({given}, **options)
    for layer in {layers}:
        if layer not in used and getattr(layer, "stateful", False) and hasattr(layer, "cell"):
            layer.reset_states()
"""


def why_invalid(name: str) -> str | None:
    return Space("", [MODE], MODE_CONSTRAINTS).on(TARGET).why_invalid(Case(mode=name))


class Mode:
    def __init__(self, name: str) -> None:
        self.name, self.used = name, False

    def run(self, model: Any, inputs: Any, **options: Any) -> Any:
        """Calls a model or layer on an array or a list of them. Gives the same of its outputs."""
        several = isinstance(inputs, list | tuple)
        s = Subject(Case(mode=self.name), 0, FRAMEWORK)
        s.program.names |= {"model": model, "options": options, "weights": []}
        s.tensors("inputs", [np.asarray(x) for x in (inputs if several else [inputs])])
        given = "inputs" if several else "inputs[0]"
        try:
            s.do(BUILD.format(given=given, layers=LAYERS_IN.format("model")))
            outputs = f"{s.backend.flatten}(model({given}, **options))"
            s.do(f"forward = lambda inputs: dict(outputs={outputs}, penalties=[])")
            s.do(s.backend.runner(self.name, None, None))
            with s.proving_mode("model"):
                s.do("result = run(inputs)")
        except Raised as raised:
            raise raised.error from None
        self.used = True
        arrays = s.value(f"[{s.backend.numpy}(y) for y in result['outputs']]")
        return arrays[0] if len(arrays) == 1 else arrays

    def compile(self, model: Any, *args: Any, **kwargs: Any) -> None:
        """`model.compile`, with the options that make fit, evaluate and predict use this mode."""
        s = Subject(Case(mode=self.name), 0, FRAMEWORK)
        options = s.value(f"dict({s.keras.mode_options(self.name)})")
        model.compile(*args, **kwargs, **options)
        if options.get("jit_compile") and not model.jit_compile:
            raise AssertionError("Keras turned jit_compile off for this model.")
        self.used = True
