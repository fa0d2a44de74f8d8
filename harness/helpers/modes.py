"""Runs a user's model in one mode, and proves that it did."""

from typing import Any

import numpy as np

from rnnconform.case.blame import Raised
from rnnconform.case.proof import proving_mode
from rnnconform.case.subject import Setting, Subject
from rnnconform.define import Case, Space
from rnnconform.define.modes import MODE_CONSTRAINTS
from rnnconform.targets.generations import layers_in
from rnnconform.targets.installed import FRAMEWORK, TARGET


def why_invalid(name: str) -> str | None:
    """Why the installed Keras has no mode of this name, or None if it has."""
    return Space("", Case, MODE_CONSTRAINTS).on(TARGET).why_invalid(Case({"mode": name}))


class Mode:
    """The value of the fixture `keras_mode`."""

    def __init__(self, name: str) -> None:
        self.name, self.used = name, False

    def run(self, model: Any, inputs: Any, **options: Any) -> Any:
        """Calls a model or layer on an array or a list of them. Gives the same of its outputs."""
        several = isinstance(inputs, list | tuple)
        subject, backend = self._subject(), FRAMEWORK.backend
        subject.program.names |= {"model": model, "options": options, "weights": []}
        subject.bind_tensors("inputs", [np.asarray(x) for x in (inputs if several else [inputs])])
        call = f"model({'inputs' if several else 'inputs[0]'}, **options)"
        try:
            if not model.built:
                _build(model, lambda: subject.do(call))
            subject.do(f"forward = lambda inputs: dict(outputs={backend.flatten}({call}))")
            subject.do(backend.runner(self.name, None, None))
            with proving_mode(model, backend, self.name):
                subject.do("result = run(inputs)")
        except Raised as raised:
            raise raised.error from None
        self.used = True
        arrays = subject.value(f"[{backend.numpy}(y) for y in result['outputs']]")
        return arrays[0] if len(arrays) == 1 else arrays

    def compile(self, model: Any, *args: Any, **kwargs: Any) -> None:
        """`model.compile`, with the options that make fit, evaluate and predict use this mode."""
        options = self._subject().value(f"dict({FRAMEWORK.keras.mode_options(self.name)})")
        model.compile(*args, **kwargs, **options)
        if options.get("jit_compile") and not model.jit_compile:
            raise AssertionError("Keras turned jit_compile off for this model.")
        self.used = True

    def _subject(self) -> Subject[Case]:
        return Subject(Case({"mode": self.name}), 0, Setting(FRAMEWORK))


def _build(model: Any, call: Any) -> None:
    """Building takes a call, which must not advance the stored state of a new layer."""
    already_used = [layer for layer in layers_in(model) if layer.built]
    call()
    for layer in layers_in(model):
        is_stateful = getattr(layer, "stateful", False) and hasattr(layer, "cell")
        if is_stateful and layer not in already_used:
            layer.reset_states()
