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
    main: bool  # whether it judges the numbers that the case exists for
    advice: str  # what a failure means, and what usually causes it
    relies_on: Sequence[str] = ()  # checks that, if they raise, make this one raise too

    @property
    def name(self) -> str:
        return self.statement.__name__

    def applies_to(self, case: Case) -> bool:
        return case.meets(self.needs) and not any(map(case.meets, self.unless))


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
        return [check for check in self.checks if check.applies_to(case)]


def conformance(
    *suites: Suite, needs: Condition | None = None, unless: Sequence[Condition] = (),
    main: bool = False, advice: str = "", relies_on: Sequence[str] = (),
) -> Callable[[Statement], Statement]:  # fmt: skip
    """Makes a function of a subject into a check of these suites' cases that meet `needs`."""

    def register(statement: Statement) -> Statement:
        for condition in [needs or {}, *unless]:
            _require_known(condition, suites, statement.__name__)
        for suite in suites:
            suite.checks.append(Check(statement, needs or {}, unless, main, advice, relies_on))
        return statement

    return register


def _require_known(condition: Condition, suites: Sequence[Suite], check: str) -> None:
    """No case meets a misspelt axis or value, so it would silently turn a check off."""
    for name, values in condition.items():
        found = [axis for suite in suites for axis in suite.space.axes if axis.name == name]
        if not found:
            raise ValueError(f"The check {check} names the axis {name!r}, which its suites lack.")
        for value in values:
            if value is not None and not any(value in axis.accepted for axis in found):
                raise ValueError(f"The check {check} names {name}={value!r}, which no case has.")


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
