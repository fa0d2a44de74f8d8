"""Python text that is run piece by piece and remembered.

A case talks to Keras only through a program, so what ran is also a standalone script.
"""

import functools
import linecache
import re
import textwrap
from contextlib import ExitStack
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from rnnconform.case.blame import PROGRAM_FILE_PREFIX, Raised, blaming
from rnnconform.case.data import WAVE, wave


class Program:
    """The text that has run so far, and the names that it has defined."""

    def __init__(self) -> None:
        self.scope = ExitStack()  # undoes what the program changed outside itself
        self.module = ModuleType("__main__")
        self.names = vars(self.module)
        self.names.update(np=np, scope=self.scope)
        self.steps: list[str | tuple[str, Any]] = []  # text, or a name and its arrays

    def do(self, source: str, stage: str = "call") -> None:
        """Runs statements. `stage` says what was going on, if they raise."""
        source = textwrap.dedent(source).strip("\n").rstrip()
        self.steps.append(source)
        self._run(source, "exec", stage)

    def value(self, expression: str, stage: str = "call") -> Any:
        """Evaluates an expression, which enters the script only if it raises."""
        try:
            return self._run(expression, "eval", stage)
        except Raised:
            self.steps.append(expression)
            raise

    def bind(self, name: str, value: Any) -> None:
        """Names some arrays. They are spelt out only if a script is asked for."""
        self.names[name] = value
        self.steps.append((name, value))

    def script(self, step_count: int, ending: str = "") -> str:
        """The first so many steps and then `ending`, as a script that needs only Keras."""
        steps = [
            step if isinstance(step, str) else f"{step[0]} = {literal(step[1])}"
            for step in self.steps[:step_count]
        ]
        if any(re.search(r"\bscope\b", step) for step in steps):
            steps[:0] = ["import contextlib", "scope = contextlib.ExitStack()"]
        wave_text = f"wave = lambda *shape: np.resize(np.float32({list(WAVE)}), shape)"
        return "\n".join(filter(None, ["import numpy as np", wave_text, *steps, ending])) + "\n"

    def _run(self, source: str, kind: str, stage: str) -> Any:
        with blaming(stage):
            return eval(_compiled(source, kind), self.names)


@functools.lru_cache(maxsize=4096)
def _compiled(source: str, kind: str) -> CodeType:
    # AutoGraph and tracebacks look the source up by its file name.
    name = f"{PROGRAM_FILE_PREFIX}{hash(source):x}>"
    linecache.cache[name] = (len(source), None, (source + "\n").splitlines(keepends=True), name)
    return compile(source, name, kind, optimize=0)


def literal(value: Any) -> str:
    """Program text for an array, a list of arrays, or any value that `repr` can spell."""
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, np.ndarray | np.generic):
        return _array_text(np.asarray(value))
    return _with_named_floats(value) if isinstance(value, float) else repr(value)


def _array_text(array: np.ndarray) -> str:
    dtype = "" if array.dtype.name in ("float64", "bool", "int64") else f", {array.dtype.name!r}"
    if array.dtype.kind != "f":
        return f"np.array({array.tolist()}{dtype})"
    waved, text = (
        wave(*array.shape).astype(array.dtype),
        f"wave({', '.join(map(str, array.shape))})",
    )
    text = {"float32": text, "float64": text}.get(array.dtype.name, f"{text}.astype({dtype[2:]})")
    for sign, signed in ("", waved), ("-", -waved):
        if array.size > 2 and np.array_equal(array, signed):
            return sign + text
        if array.ndim == 3 and array.shape[2] > 1:
            real = np.asarray(array.any(-1))
            if np.array_equal(array, signed * real[..., None]):
                return f"{sign}{text} * np.array({real.astype(int).tolist()}{dtype})[..., None]"
    digits = "%.7g" if array.dtype.itemsize <= 4 else "%.12g"  # significant, since one may be tiny
    rounded = np.array(np.char.mod(digits, array.astype(float)), float)
    return f"np.array({_with_named_floats(rounded.tolist())}{dtype})"


def _with_named_floats(numbers: Any) -> str:
    return re.sub(r"inf|nan", r"np.\g<0>", str(numbers))
