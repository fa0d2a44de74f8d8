"""Reads fixed blocks of program text out of real Python files, which ruff and mypy check.

Such a file lies in a folder named `snippets`. It is never imported, so reading it needs no
framework. It imports Keras and the backend for the linters' sake, and those imports are left out
of the text, because a case's program has made them already.
"""

import ast
import functools
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Snippets:
    """The definitions in `snippets/NAME.py`, beside the module whose `__file__` is given."""

    beside: str
    name: str

    def __call__(self, *wanted: str) -> str:
        """The text of these definitions, and of all in the file that they use."""
        return _text(Path(self.beside).with_name("snippets") / f"{self.name}.py", wanted)


@functools.cache
def _text(file: Path, wanted: tuple[str, ...]) -> str:
    source = file.read_text("utf-8")
    statements = ast.parse(source).body
    defining = {name: each for each in statements for name in _names_defined_by(each)}
    needed, pending = set(), [defining[name] for name in wanted]
    while pending:
        statement = pending.pop()
        if statement not in needed:
            needed.add(statement)
            used = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
            pending += [defining[name] for name in used & defining.keys()]
    lines = source.splitlines()
    blocks = []
    for statement in filter(needed.__contains__, statements):
        first = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])])
        blocks += lines[first - 1 : statement.end_lineno]
    return "\n".join(line.partition("  # type: ignore")[0] for line in blocks if line.strip())


def _names_defined_by(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.FunctionDef(name) | ast.ClassDef(name):
            return [name]
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return [name]
        case ast.Import([ast.alias(name)]) if name in sys.stdlib_module_names:
            return [name]
    return []
