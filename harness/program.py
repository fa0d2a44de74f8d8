"""Python text that is run line by line and remembered.

Cases talk to Keras only through a program. What ran is therefore also a standalone script.
"""

import functools
import linecache
import re
import textwrap
from contextlib import ExitStack
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from rnnconform.blame import PROGRAM_FILE_PREFIX, Raised, blamed


class Program:
    def __init__(self) -> None:
        self.scope = ExitStack()  # undoes what the program changed outside itself
        self.module = ModuleType("__main__")
        self.names = vars(self.module)
        self.names.update(np=np, scope=self.scope)
        self.steps: list[str | tuple[str, Any]] = []

    def do(self, source: str, stage: str) -> None:
        source = textwrap.dedent(source).strip("\n").rstrip()
        self.steps.append(source)
        self._run(source, "exec", stage)

    def value(self, expression: str, stage: str) -> Any:
        try:
            return self._run(expression, "eval", stage)
        except Raised:
            self.steps.append(expression)
            raise

    def bind(self, name: str, value: Any) -> None:
        """Names some arrays. They are spelt out only if a script is asked for."""
        self.names[name] = value
        self.steps.append((name, value))

    def script(self, steps: int, ending: str = "") -> str:
        lines = [
            step if isinstance(step, str) else f"{step[0]} = {literal(step[1])}"
            for step in self.steps[:steps]
        ]
        if any("scope." in line for line in lines):
            lines[:0] = ["import contextlib", "scope = contextlib.ExitStack()"]
        return "\n".join(filter(None, ["import numpy as np", *lines, ending])) + "\n"

    def _run(self, source: str, kind: str, stage: str) -> Any:
        try:
            return eval(_compiled(source, kind), self.names)
        except Exception as error:
            raise blamed(stage, error) from error


@functools.lru_cache(maxsize=4096)
def _compiled(source: str, kind: str) -> CodeType:
    # AutoGraph and tracebacks look the source up by its file name.
    name = f"{PROGRAM_FILE_PREFIX}{hash(source):x}>"
    linecache.cache[name] = (len(source), None, (source + "\n").splitlines(keepends=True), name)
    return compile(source, name, kind, optimize=0)


def literal(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, np.ndarray | np.generic):
        numbers = str(value.tolist())
        if value.dtype.kind == "f":
            numbers = re.sub(r"inf|nan", r"np.\g<0>", str(value.astype(float).round(12).tolist()))
        return f"np.array({numbers}, {value.dtype.name!r})"
    return repr(value)
