"""Counts the calls of Keras's functions, for `--record`.

Keras is imported with a counter at the top of each function. Unlike a tracer, that costs nothing
in TensorFlow's own Python, and it sees the threads that tf.data starts.
"""

import ast
import builtins
import functools
import gc
import sys
from collections import Counter, defaultdict
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from rnnconform.targets.units import Function

COUNTS: defaultdict[str, int] = defaultdict(int)
CLASSES: set[Any] = set()  # of the objects whose methods have run


def _count(key: str) -> None:
    COUNTS[key] += 1


class Recorder:
    """Make it before Keras is imported. A key names a unit, as in `src/a.py::Class.call`."""

    def __init__(self, package: Path) -> None:
        self.package = package
        self.files: set[str] = set()  # that have been imported
        self.on_import: set[str] = set()
        self.caches: list[Any] = []
        self.files_searched = 0
        vars(builtins).update(
            __counts__=COUNTS, __count__=_count, __classes__=CLASSES, __type__=type
        )
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """Python calls this for each import."""
        if name.partition(".")[0] != self.package.name:
            return None
        spec = PathFinder.find_spec(name, path or [str(self.package.parent)])
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _CountingLoader(name, spec.loader.path, self)
        return spec

    def file_of(self, path: str) -> str | None:
        """The path within the package, if it is inside it."""
        is_inside = path.startswith(f"{self.package}/")
        return path.removeprefix(f"{self.package}/") if is_inside else None

    def take(self) -> Counter[str]:
        """What has run since the last time. Keras's caches are emptied, so each case fills them."""
        counts = Counter(COUNTS)
        for kind in {base for each in CLASSES for base in getattr(each, "__mro__", ())}:
            if file := self.file_of(
                getattr(sys.modules.get(kind.__module__), "__file__", None) or ""
            ):
                counts[f"{file}::{kind.__qualname__}"] = 1
        COUNTS.clear()
        CLASSES.clear()
        for cache in self._caches():
            cache.cache_clear()
        return counts

    def _caches(self) -> list[Any]:
        if self.files_searched != len(self.files):
            self.files_searched = len(self.files)
            kind = type(functools.cache(print))
            found = [each for each in gc.get_objects() if type(each) is kind]
            self.caches += [
                each for each in found if str(each.__module__).startswith(self.package.name)
            ]
        return self.caches

    def note_rewritten(self, function: Any) -> None:
        """AutoGraph compiles a function anew from its source, and so leaves its counter out."""
        code = getattr(function, "__code__", None)
        if code and (file := self.file_of(code.co_filename)):
            _count(f"{file}::{code.co_qualname.partition('.<locals>')[0]}")


class _CountingLoader(SourceFileLoader):
    def __init__(self, name: str, path: str, recorder: Recorder) -> None:
        super().__init__(name, path)
        self.recorder, self.file = recorder, str(recorder.file_of(path))

    def get_code(self, fullname: str) -> CodeType:
        tree = ast.parse(self.get_data(self.path))
        _add_counters(tree.body, f"{self.file}::")
        return compile(tree, self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        before = dict(COUNTS)
        super().exec_module(module)
        self.recorder.files.add(self.file)
        self.recorder.on_import |= {key for key, n in COUNTS.items() if n != before.get(key)}


def _add_counters(statements: list[ast.stmt], prefix: str) -> None:
    """A nested function or a lambda counts for the unit that it is written in."""
    for statement in statements:
        if isinstance(statement, ast.ClassDef):
            _add_counters(statement.body, f"{prefix}{statement.name}.")
        elif isinstance(statement, Function):
            for node in list(ast.walk(statement)):
                _add_counter(node, prefix + statement.name)
        elif isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
            for node in list(ast.walk(statement)):
                _add_counter(node, prefix + statement.targets[0].id)


def _add_counter(node: ast.AST, key: str) -> None:
    if isinstance(node, ast.Lambda):
        (counted,) = _statements(f"__count__({key!r}) or None", node)
        counted.value.values[1] = node.body  # type: ignore[attr-defined]
        node.body = counted.value  # type: ignore[attr-defined]
    elif isinstance(node, Function):
        first = node.args.args[0].arg if node.args.args else ""
        using = {"self": "__classes__.add(__type__(self))", "cls": "__classes__.add(cls)"}
        start = int(ast.get_docstring(node, False) is not None)
        noted = using.get(first, "") if "." in key.partition("::")[2] else ""  # in a method
        node.body[start:start] = _statements(f"__counts__[{key!r}] += 1\n{noted}", node)


def _statements(text: str, at: ast.AST) -> list[ast.stmt]:
    statements = ast.parse(text).body
    for node in (each for statement in statements for each in ast.walk(statement)):
        ast.copy_location(node, at)
    return statements
