"""Cuts a file of Keras into units: the pieces whose changes `--changed` tells apart.

A unit is a function or a method, the header of a class, a name that an import or an assignment
binds, or else any other statement, which may do anything when the file is imported.
"""

import ast
import hashlib
import sys
from collections.abc import Iterator
from pathlib import Path

from rnnconform.reports.reach import Unit

Function = ast.FunctionDef | ast.AsyncFunctionDef
# These only wrap or name what they decorate. Any other decorator might do anything on import.
PLAIN_DECORATORS = (
    *("keras_export", "property", "setter", "staticmethod", "classmethod", "contextmanager"),
    *("lru_cache", "wraps", "no_automatic_dependency_tracking", "filter_traceback"),
    *("elementwise_unary", "densifying_unary"),
)
ALWAYS_IMPORTED = {*sys.stdlib_module_names, "numpy", "keras", "tf_keras"}


def file_digests(package: Path) -> dict[str, str]:
    """Every file of the package, by its path within it."""
    files = (f for f in package.rglob("*") if "__pycache__" not in f.parts and f.is_file())
    return {f.relative_to(package).as_posix(): _digest(f.read_bytes()) for f in files}


def units_of(source: bytes) -> dict[str, Unit]:
    """By their dotted names. Comments, docstrings and layout are no part of any."""
    units: dict[str, Unit] = {}
    for name, unit in _units(_without_docstrings(ast.parse(source)).body, ""):
        if earlier := units.get(name):  # such as a property's getter and its setter
            unit.head, unit.body = (
                _digest(earlier.head + unit.head),
                _digest(earlier.body + unit.body),
            )
            unit.mentions = sorted({*earlier.mentions, *unit.mentions})
            unit.acts |= earlier.acts
        units[name] = unit
    return units


def _units(statements: list[ast.stmt], prefix: str) -> Iterator[tuple[str, Unit]]:
    for node in statements:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                head = [node.args, *node.decorator_list]
                acts = _has_call(node.args) or not _are_plain(node.decorator_list)
                yield (
                    prefix + node.name,
                    Unit("function", _hash(*head), _hash(*node.body), _mentions(node), acts),
                )
            case ast.ClassDef():
                head = [*node.bases, *node.keywords, *node.decorator_list]
                acts = (
                    _has_call(*node.bases)
                    or bool(node.keywords)
                    or not _are_plain(node.decorator_list)
                )
                yield prefix + node.name, Unit("class", _hash(*head), "", _mentions(*head), acts)
                yield from _units(node.body, f"{prefix}{node.name}.")
            case ast.Import() | ast.ImportFrom() if all(each.name != "*" for each in node.names):
                yield from _imports(node, prefix)
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                ast.Name(name), _, ast.expr() as value
            ):
                yield (
                    prefix + name,
                    Unit("value", _hash(value), "", _mentions(value), _has_call(value)),
                )
            case ast.Pass():
                pass
            case _:
                mentions = _mentions(node) + ["*"] * ("import *" in ast.unparse(node))
                yield f"{prefix}<{_hash(node)}>", Unit("statement", "", "", mentions, True)


def _imports(node: ast.Import | ast.ImportFrom, prefix: str) -> Iterator[tuple[str, Unit]]:
    for alias in node.names:
        source = ".".join(filter(None, [getattr(node, "module", None), alias.name]))
        acts = source.partition(".")[0] not in ALWAYS_IMPORTED
        unit = Unit("import", source, "", [f".{source.rpartition('.')[2]}"], acts)
        yield prefix + (alias.asname or alias.name.partition(".")[0]), unit


def _mentions(*nodes: ast.AST) -> list[str]:
    """A bare name is the file's own. One with a dot before it may be of any module or class."""
    found = set()
    for node in (each for top in nodes for each in ast.walk(top)):
        match node:
            case ast.Name(name):
                found.add(name)
            case ast.Attribute(attr=name) | ast.alias(name):
                found.add(f".{name}")
            case ast.Constant(str(text)) if text.replace(".", "_").isidentifier():
                found.add(f".{text.rpartition('.')[2]}")  # as for getattr, or in a registry
    return sorted(found)


def _are_plain(decorators: list[ast.expr]) -> bool:
    names = [ast.unparse(getattr(each, "func", each)).rpartition(".")[2] for each in decorators]
    return all(name in PLAIN_DECORATORS for name in names)


def _has_call(*nodes: ast.AST) -> bool:
    return any(isinstance(each, ast.Call) for node in nodes for each in ast.walk(node))


def _without_docstrings(tree: ast.Module) -> ast.Module:
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | Function) and ast.get_docstring(
            node, False
        ):
            node.body = node.body[1:]
    return tree


def _hash(*nodes: ast.AST) -> str:
    return _digest("".join(map(ast.dump, nodes)))


def _digest(content: str | bytes) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()[
        :12
    ]
