"""Shortens a script with edits that are kept only if it then still fails in the same way."""

import ast
import copy
import itertools
import re
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from rnnconform.case.blame import OurTrouble, Raised
from rnnconform.case.program import Program
from rnnconform.case.scripts.layout import laid_out
from rnnconform.case.scripts.rewriting import Statements, simplified, transformed
from rnnconform.reports.baseline import gist
from rnnconform.reports.results import Symptom

SHORT_ENOUGH = 15  # lines
MOST_TRIALS = 80
Edit = Callable[[Statements], Statements]


def tidied(script: str, symptom: Symptom, claim: str, thorough: bool) -> str | None:
    """None if even the whole script does not show the symptom. Keras must be loaded."""
    whole = ast.parse(script).body
    edits: list[Edit] = [_without_flattening, _without_tensors]
    if symptom.kind not in ("values", "nan") or "mask" in symptom.output:
        edits.append(_without_weights)

    def applied(chosen: list[Edit]) -> Statements:
        statements = simplified(whole)
        for edit in chosen:
            statements = simplified(edit(statements))
        return statements

    attempts = [edits, edits[1:], [edits[0], *edits[2:]], edits[2:], []]
    # The step that raised may have had more statements.
    endings = [whole[: len(whole) - cut] for cut in range(4 if symptom.exception else 1)]
    candidates = itertools.chain(map(applied, attempts), endings)
    best = next((each for each in candidates if _shows(each, symptom)), None)
    if best is None:
        return None
    is_long = len(laid_out(best, claim).splitlines()) > SHORT_ENOUGH
    if symptom.kind not in ("values", "nan") and (thorough or is_long):
        best = _without_idle_lines(best, symptom)
    header = [each for each in whole if re.fullmatch(r"import (\w+ as )?keras", ast.unparse(each))]
    # A script ends its process, and so need not undo what it has changed.
    kept = [each for each in best if not _undoes_a_setting(each)]
    claim = "This should not raise." if symptom.exception else claim
    return laid_out([*header, *simplified(kept)], claim)


def _shows(statements: Statements, symptom: Symptom) -> bool:
    """Whether the last statement, and no earlier one, fails as the symptom says."""
    program = Program()
    del program.names["np"]
    with program.scope, warnings.catch_warnings(action="ignore"):
        program.scope.callback(lambda: program.names["scope"].close())  # a script makes its own
        try:
            program.do("\n".join(map(ast.unparse, statements[:-1])))
        except (Raised, OurTrouble):
            return False
        try:
            program.do(ast.unparse(statements[-1]))
        except Raised as raised:
            seen = raised.symptom
            if symptom.exception:
                has_its_words = not seen.message or gist(seen.message) == gist(symptom.message)
                return seen.exception == symptom.exception and has_its_words
            return seen.exception == "AssertionError" and ("shape" in seen.message) <= (
                symptom.kind == "shape"
            )
        except OurTrouble:
            return False
    return False


def _edited(statements: Statements, change: Callable[[ast.AST], ast.AST | None]) -> Statements:
    return [transformed(copy.deepcopy(each), change) for each in statements]


def _is_call(node: Any, *functions: str) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func) in functions


def _undoes_a_setting(statement: ast.stmt) -> bool:
    return ast.unparse(statement).startswith("scope.callback(")


def _without_flattening(statements: Statements) -> Statements:
    """Takes a model to have one output."""

    def change(node: Any) -> ast.AST | None:
        if _is_call(node, "tf.nest.flatten", "keras.tree.flatten") and not node.keywords:
            (argument,) = node.args
            if "states" not in ast.unparse(argument):
                return ast.List([argument], ast.Load())
        return None

    return _edited(statements, change)


def _without_tensors(statements: Statements) -> Statements:
    """Gives Keras the arrays themselves."""

    def change(node: Any) -> ast.AST | None:
        return (
            node.args[0] if _is_call(node, "tf.constant", "keras.ops.convert_to_tensor") else None
        )

    return _edited(statements, change)


def _without_weights(statements: Statements) -> Statements:
    """Leaves the weights as Keras made them."""
    kept = [
        each for each in statements[:-1] if not re.match(r"\w+\.set_weights\(", ast.unparse(each))
    ]
    return [*kept, statements[-1]]


def _without_idle_lines(statements: Statements, symptom: Symptom) -> Statements:
    """Drops each statement that the failure does not need.

    A wrong number is never treated so, since without some line it might be wrong on any Keras.
    For the same reason, an assertion keeps every line at the top level.
    """
    tried: set[str] = set()
    while len(tried) < MOST_TRIALS:
        for dropped, shorter in _each_without_one(statements, at_top=bool(symptom.exception)):
            if dropped not in tried:
                tried.add(dropped)
                if _shows(shorter := simplified(shorter), symptom):
                    statements = shorter
                    break
        else:
            break
    return statements


def _each_without_one(statements: Statements, at_top: bool) -> Iterator[tuple[str, Statements]]:
    for place, statement in reversed(list(enumerate(statements[:-1]))):
        is_definition = isinstance(
            statement, ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef
        )
        # A trial without its undoing would leave a global setting to the worker's later cases.
        if at_top and not is_definition and not _undoes_a_setting(statement):
            yield ast.unparse(statement), statements[:place] + statements[place + 1 :]
        if isinstance(statement, ast.ClassDef):
            for member in statement.body if len(statement.body) > 1 else ():
                smaller = copy.copy(statement)
                smaller.body = [each for each in statement.body if each is not member]
                yield ast.unparse(member), [*statements[:place], smaller, *statements[place + 1 :]]
