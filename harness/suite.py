"""What a suite and a check are."""

import functools
import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from rnnconform.reports.errors import BadInput, unknown
from rnnconform.reports.results import Value
from rnnconform.space import Axis, Case, Condition, Goal, Space
from rnnconform.subject import Subject

TIERS = ("smoke", "gate", "full")
Statement = TypeVar("Statement", bound=Callable[[Any], None])


@dataclass(frozen=True)
class Check:
    statement: Callable[[Any], None]
    needs: Condition
    unless: Sequence[Condition]
    main: bool  # a case counts towards coverage only if its main checks pass
    advice: str  # what a failure means, and what usually causes it

    @property
    def name(self) -> str:
        return self.statement.__name__


@dataclass
class Suite:
    space: Space
    subject: type[Subject]
    goals: Mapping[str, Sequence[Goal]]  # by tier
    weak: Sequence[Condition] = ()  # cases that prove little about their other values
    rare: Sequence[Condition] = ()  # what smoke, with its few cases, takes only for a goal
    fused: Condition | None = None  # what a GPU runs with other code, and so is planned twice there
    checks: list[Check] = field(default_factory=list)

    def advice(self, check: str) -> str:
        return next((each.advice for each in self.checks if each.name == check), "")

    def checks_of(self, case: Case) -> list[Check]:
        return [
            check
            for check in self.checks
            if case.meets(check.needs) and not any(map(case.meets, check.unless))
        ]


def conformance(
    *suites: Suite, needs: Condition | None = None, unless: Sequence[Condition] = (),
    main: bool = False, advice: str = "",
) -> Callable[[Statement], Statement]:  # fmt: skip
    """Makes a function of a subject into a check of these suites' cases that meet `needs`."""

    def register(statement: Statement) -> Statement:
        for suite in suites:
            suite.checks.append(Check(statement, needs or {}, unless, main, advice))
        return statement

    return register


def suites(own_cell: bool = False) -> dict[str, Suite]:
    """Found by name, since imports run from the suites to the harness and not back."""
    module = importlib.import_module("rnnconform.suites.matrix")
    return {suite.space.name: suite for suite in (module.FOR_USERS if own_cell else module.MATRIX)}


def every_suite() -> dict[str, Suite]:
    return suites() | suites(own_cell=True)


def folder() -> Path:
    return Path(importlib.import_module("rnnconform.suites").__path__[0])


@functools.cache
def axes() -> dict[str, Axis]:
    """Every axis of any suite, with the values that it has in any."""
    every = every_suite().values()
    values: dict[str, dict[Value, None]] = {"suite": {suite.space.name: None for suite in every}}
    for axis in (axis for suite in every for axis in suite.space.axes):
        values.setdefault(axis.name, {}).update(dict.fromkeys(axis.accepted))
    return {name: Axis(name, list(found)) for name, found in values.items()}


def suite_of(case_id: str) -> Suite:
    name, known = case_id.partition(",")[0].strip().lower(), every_suite()
    if "=" in name:
        raise BadInput(f"{case_id} names no suite. Begin it with one, as in layers,{case_id}.")
    if name not in known:
        raise unknown("suite", name, known)
    return known[name]
