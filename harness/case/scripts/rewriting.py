"""Edits of a program that keep its meaning. They undo the scaffolding that a case needs."""

import ast
import copy
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

Statements = list[ast.stmt]
LONGEST_MERGED_LINE = 96
# Calls that only make an object, so that it does not matter when they run, or whether.
MAKERS = ("np.", "tf.constant", "tf.TensorSpec", "keras.Input", "keras.ops.convert_to_tensor")
HARMLESS = (
    *MAKERS,
    "keras.layers.",
    "keras.regularizers.",
    "keras.initializers.",
    "wave",
    "dict",
    "getattr",
    "contextlib.ExitStack",
)
DEFERRING = (ast.FunctionDef, ast.ClassDef, ast.Lambda, ast.For, ast.While, ast.Try, ast.With)
COMPREHENSIONS = (ast.ListComp, ast.DictComp, ast.SetComp, ast.GeneratorExp)


def simplified(statements: Statements) -> Statements:
    """Applies the edits until none changes anything."""
    statements = [folded(each) for each in copy.deepcopy(statements)]
    while any(edit(statements) for edit in EDITS):
        statements[:] = map(folded, statements)
    return statements


def transformed(tree: Any, change: Callable[[Any], Any]) -> Any:
    """The tree, with each node replaced from the leaves up wherever `change` gives another."""

    class Transformer(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            node = self.generic_visit(node)
            return change(node) or node

    return ast.fix_missing_locations(Transformer().visit(tree))


def substituted(tree: Any, values: Mapping[str, ast.expr]) -> Any:
    """The tree, with these expressions wherever it reads these names."""

    def change(node: Any) -> ast.AST | None:
        is_read = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
        return copy.deepcopy(values.get(node.id)) if is_read else None

    return transformed(tree, change)


def folded(statement: ast.stmt) -> ast.stmt:
    """Works out what needs no Keras, such as an item of a list that is spelt out."""

    def change(node: ast.AST) -> ast.AST | None:
        match node:
            case ast.Subscript(ast.List(items), ast.Constant(int(i))) if i < len(items):
                return None if any(isinstance(x, ast.Starred) for x in items) else items[i]
            case ast.Subscript(ast.Call(ast.Name("dict"), [], keywords), ast.Constant(key)):
                return next((each.value for each in keywords if each.arg == key), None)
            case ast.ListComp(item, [ast.comprehension(ast.Name(name), ast.List(items), [])]):
                each = [substituted(copy.deepcopy(item), {name: value}) for value in items]
                return ast.List(each, ast.Load())
            case ast.Subscript(
                ast.ListComp(item, [ast.comprehension(ast.Name(name), source, [])]),
                ast.Constant(int()) as index,
            ):
                return substituted(item, {name: ast.Subscript(source, index, ast.Load())})
            case ast.Attribute(ast.Name("layers"), name):
                return ast.parse(f"keras.layers.{name}", mode="eval").body
        return None

    return transformed(statement, change)


def names_read(*trees: ast.AST) -> Counter[str]:
    """How often each name is read."""
    nodes = (node for tree in trees for node in ast.walk(tree))
    return Counter(n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load))


def _names_bound(*trees: ast.AST) -> Counter[str]:
    bound: Counter[str] = Counter()
    for node in (node for tree in trees for node in ast.walk(tree)):
        match node:
            case ast.Name(name, ast.Store()) | ast.FunctionDef(name) | ast.ClassDef(name):
                bound[name] += 1
            case ast.alias(name, alias):
                bound[alias or name.partition(".")[0]] += 1
    return bound


def _is_harmless(value: ast.expr) -> bool:
    calls = (node for node in ast.walk(value) if isinstance(node, ast.Call))
    return all(ast.unparse(call.func).startswith(HARMLESS) for call in calls)


def _drop_unused(statements: Statements) -> bool:
    read = names_read(*statements)
    for statement in statements[:-1]:
        match statement:
            case ast.FunctionDef(decorator_list=[]) | ast.Import() | ast.ImportFrom():
                names = (
                    [getattr(statement, "name", "")]
                    if hasattr(statement, "name")
                    else _names_bound(statement)
                )
            case ast.Assign([ast.Name(name)], value) if _is_harmless(value):
                names = [name]
            case ast.Assign([ast.Name(name)], value) if not read[name]:
                statements[statements.index(statement)] = ast.Expr(value)
                return True
            case ast.Expr(
                ast.Call(ast.Name("dict"), [], [ast.keyword(value=only)]) | ast.List([only])
            ):
                statements[statements.index(statement)] = ast.Expr(only)
                return True
            case _:
                continue
        if not any(read[name] for name in names):
            statements.remove(statement)
            return True
    match statements[-1]:
        case ast.Assign([ast.Name()], value):
            statements[-1] = ast.Expr(value)
            return True
        case ast.Expr(ast.Call(ast.Name("dict"), [], [ast.keyword(value=only)]) | ast.List([only])):
            statements[-1] = ast.Expr(only)
            return True
    return False


def _definitions(statements: Statements) -> Iterator[tuple[int, str, ast.expr]]:
    """Each name that is given a value only once, at the top level."""
    for place, statement in enumerate(statements):
        match statement:
            case ast.Assign([ast.Name(name)], value):
                later = statements[place + 1 :]
                if not any(
                    _names_bound(s)[name] for s in later if not isinstance(s, ast.FunctionDef)
                ):
                    yield place, name, value


def _is_shadowed(name: str, statements: Statements) -> bool:
    """Whether a function has a parameter or a variable of this name."""
    for node in (node for statement in statements for node in ast.walk(statement)):
        if isinstance(node, ast.arg) and node.arg == name:
            return True
        if isinstance(node, ast.FunctionDef) and any(_names_bound(s)[name] for s in node.body):
            return True
    return False


def _put(statements: Statements, place: int, name: str, value: ast.expr) -> None:
    """Replaces the name after this place, except in a function that has one of its own."""
    for i in range(place + 1, len(statements)):
        if not _is_shadowed(name, [statements[i]]):
            statements[i] = substituted(statements[i], {name: value})


def _readers(statements: Statements, place: int, name: str) -> Statements:
    later = statements[place + 1 :]
    return [s for s in later if names_read(s)[name] and not _is_shadowed(name, [s])]


def _split_list(statements: Statements) -> bool:
    """Gives each array of `inputs` a name of its own."""
    for place, name, value in _definitions(statements):
        if (
            name == "inputs_arrays"
            and isinstance(value, ast.List)
            and not _names_bound(*statements)["x0"]
        ):
            names = [f"x{i}" for i in range(len(value.elts))]
            _put(
                statements,
                place,
                name,
                ast.List([ast.Name(n, ast.Load()) for n in names], ast.Load()),
            )
            statements[place : place + 1] = [
                ast.parse(f"{n} = {ast.unparse(item)}").body[0]
                for n, item in zip(names, value.elts, strict=True)
            ]
            return True
    return False


def _as_expression(function: ast.FunctionDef) -> ast.expr | None:
    """What a function returns, if its body only names values that are each read once."""
    values: dict[str, ast.expr] = {}
    for place, statement in enumerate(copy.deepcopy(function.body)):
        read_later = names_read(*function.body[place + 1 :])
        match substituted(statement, values):
            case ast.Return(value):
                return value
            case ast.Assign([ast.Name(name)], value) if read_later[name] == 1 or _is_harmless(
                value
            ):
                values[name] = value
            case ast.Assign([ast.Tuple(targets)], ast.Name() as source) if all(
                isinstance(t, ast.Name) for t in targets
            ):
                for i, target in enumerate(targets):
                    values[ast.unparse(target)] = ast.Subscript(source, ast.Constant(i), ast.Load())
            case _:
                break
    return None


def _inline_call(statements: Statements) -> bool:
    """Puts the body of `wire` or `forward` in the place of its only call."""
    read = names_read(*statements)
    for function in statements:
        match function:
            case ast.FunctionDef("wire" | "forward", ast.arguments(args=[parameter])):
                body = _as_expression(function)
            case _:
                continue
        calls = [
            node
            for statement in statements
            for node in ast.walk(statement)
            if isinstance(node, ast.Call) and ast.unparse(node.func) == function.name
        ]
        if (
            body
            and len(calls) == read[function.name]
            and (len(calls) == 1 or function.name == "forward")
        ):
            statements.remove(function)
            _replace_calls(statements, calls, parameter.arg, body)
            return True
    return False


def _hoist_call(statements: Statements) -> bool:
    """Moves the body of `forward` to the top level, if one plain statement there calls it."""
    function = next((each for each in statements if getattr(each, "name", "") == "forward"), None)
    if not isinstance(function, ast.FunctionDef) or names_read(*statements)["forward"] != 1:
        return False
    *body, last = function.body
    others = [each for each in statements if not isinstance(each, ast.FunctionDef | ast.ClassDef)]
    for statement in others:
        match statement, last:
            case ((ast.Assign(value=call) | ast.Expr(call)), ast.Return(value)) if (
                isinstance(call, ast.Call)
                and ast.unparse(call.func) == "forward"
                and not _names_bound(*body).keys() & _names_bound(*others).keys()
            ):
                given = {function.args.args[0].arg: call.args[0]}
                statement.value = substituted(value, given)
                place = statements.index(statement)
                statements[place:place] = [substituted(each, given) for each in body]
                statements.remove(function)
                return True
    return False


def _replace_calls(
    statements: Statements, calls: list[ast.Call], parameter: str, body: ast.expr
) -> None:
    def change(node: Any) -> ast.AST | None:
        return (
            substituted(copy.deepcopy(body), {parameter: node.args[0]}) if node in calls else None
        )

    statements[:] = [transformed(each, change) for each in statements]


def _inline_alias(statements: Statements) -> bool:
    """Drops a name that only stands for others."""
    return _inline_name(statements, only_aliases=True)


def _inline_name(statements: Statements, only_aliases: bool = False) -> bool:
    """Drops a name whose value is short and is read once."""
    for place, name, value in _definitions(statements):
        readers = _readers(statements, place, name)
        rebound = _names_bound(
            *(s for s in statements[place + 1 :] if not isinstance(s, ast.FunctionDef))
        )
        if not readers or names_read(value).keys() & rebound.keys():
            continue
        if _is_alias(value) or (
            not only_aliases and _fits_its_reader(name, value, readers, statements[place + 1])
        ):
            _put(statements, place, name, value)
            del statements[place]
            return True
    return False


def _is_alias(value: ast.expr) -> bool:
    """Whether it is a name, or a list of names and of the tensors made from them."""
    match value:
        case ast.List(items):
            return bool(items) and all(map(_is_alias, items))
        case ast.Call(function, [ast.Name()], []):
            return ast.unparse(function) in MAKERS
    return isinstance(value, ast.Name)


def _fits_its_reader(name: str, value: ast.expr, readers: Statements, following: ast.stmt) -> bool:
    (reader, *others), reads = readers, names_read(*readers)[name]
    # A folder is deleted as soon as nothing names it.
    if others or reads > 1 or name in ("model", "folder", "scope") or isinstance(reader, DEFERRING):
        return False
    for node in ast.walk(reader):  # these would work the value out again and again
        parts = [node.body] if isinstance(node, ast.Lambda) else []
        parts += [getattr(node, "elt", node)] if isinstance(node, COMPREHENSIONS) else []
        if names_read(*parts)[name]:
            return False
    merged = folded(substituted(copy.deepcopy(reader), {name: value}))
    is_short = len(ast.unparse(merged)) <= max(LONGEST_MERGED_LINE, len(ast.unparse(value)) + 8)
    return is_short and (_is_harmless(value) or reader is following)


EDITS = (_drop_unused, _split_list, _inline_alias, _inline_call, _hoist_call, _inline_name)
