"""One-line faults in Keras's recurrent layers, and in its TensorFlow loop."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

SWAPS = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Add,
    ast.Div: ast.Mult,
    ast.FloorDiv: ast.Mult,
}


@dataclass(frozen=True)
class Mutant:
    file: str  # below keras/src
    span: tuple[int, int, int, int]  # the line and column of its start, and of its end
    operator: str
    before: str
    after: str

    @property
    def name(self) -> str:
        return f"{self.file}:{self.span[0]}:{self.span[1]} {self.operator}"

    def apply(self, source: str) -> str:
        lines, (top, left, bottom, right) = source.encode().splitlines(keepends=True), self.span
        head, tail = b"".join(lines[: top - 1]) + lines[top - 1][:left], lines[bottom - 1][right:]
        return (head + self.after.encode() + tail + b"".join(lines[bottom:])).decode()


def every_mutant(source_folder: Path) -> list[Mutant]:
    layers = sorted(source_folder.glob("layers/rnn/*.py"))
    files = [f for f in layers if not f.stem.endswith("_test")]
    found = []
    for file in [*files, source_folder / "backend/tensorflow/rnn.py"]:
        top = ast.parse(file.read_text()).body
        functions = [n for n in top if isinstance(n, ast.FunctionDef) and n.name == "rnn"]
        for kind in (node for node in top if isinstance(node, ast.ClassDef)):
            functions += [node for node in kind.body if isinstance(node, ast.FunctionDef)]
        for function in (each for each in functions if "fused" not in each.name):  # GPU only
            for node in _nodes(function):
                for operator, old, new in _changes(node):
                    span = old.lineno, old.col_offset, old.end_lineno, old.end_col_offset
                    text = (
                        ast.unparse(new) if isinstance(new, ast.stmt) else f"({ast.unparse(new)})"
                    )
                    name = file.relative_to(source_folder).as_posix()
                    found.append(Mutant(name, span, operator, ast.unparse(old), text))
    return found


def _nodes(node: ast.AST) -> Iterator[ast.AST]:
    # The fused path runs only on a GPU. The text of an error message is not behaviour.
    gpu_only = isinstance(node, ast.If) and re.search("use_cudnn|fused", ast.unparse(node.test))
    if gpu_only or isinstance(node, ast.Raise):
        return
    yield node
    for child in ast.iter_child_nodes(node):
        yield from _nodes(child)


def _changes(node: ast.AST) -> Iterator[tuple[str, ast.AST, ast.AST]]:
    match node:
        case ast.If(test) | ast.IfExp(test):
            yield "force true", test, ast.Constant(True)
            yield "force false", test, ast.Constant(False)
        case ast.BinOp(left, operator, right) if type(operator) in SWAPS:
            yield "swap operator", node, ast.BinOp(left, SWAPS[type(operator)](), right)
        case ast.Constant(bool(value)):
            yield "flip", node, ast.Constant(not value)
        case ast.Constant(int(value)):
            yield "add one", node, ast.Constant(value + 1)
        case ast.Expr(ast.Call()):
            yield "drop call", node, ast.Pass()
        case ast.Dict(keys, values):
            for i, key in enumerate(keys):
                rest = ast.Dict(keys[:i] + keys[i + 1 :], values[:i] + values[i + 1 :])
                yield f"drop entry {ast.unparse(key or values[i])}", node, rest
        case ast.Call(function, args, keywords):
            for dropped in keywords:
                rest = ast.Call(function, args, [k for k in keywords if k is not dropped])
                yield f"drop argument {dropped.arg or '**'}", node, rest
            if ast.unparse(function).endswith("where") and len(args) == 3:
                yield "swap where", node, ast.Call(function, [args[0], args[2], args[1]], keywords)
