"""What a suite and a check are."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from rnnconform.reports.errors import unknown
from rnnconform.space import Case, Condition, Goal, Space

TIERS = ("smoke", "gate", "full")
Statement = TypeVar("Statement", bound=Callable[[Any], None])


@dataclass(frozen=True)
class Check:
    statement: Callable[[Any], None]
    needs: Condition
    unless: Sequence[Condition]
    main: bool  # a case counts towards coverage only if its main checks pass

    @property
    def name(self) -> str:
        return self.statement.__name__


@dataclass
class Suite:
    space: Space
    subject: Callable[..., Any]
    goals: Mapping[str, Sequence[Goal]]  # by tier
    weak: Sequence[Condition] = ()  # cases that prove little about their other values
    checks: list[Check] = field(default_factory=list)

    def checks_of(self, case: Case) -> list[Check]:
        return [
            check
            for check in self.checks
            if case.meets(check.needs) and not any(map(case.meets, check.unless))
        ]


def conformance(
    *suites: Suite, needs: Condition | None = None, unless: Sequence[Condition] = (),
    main: bool = False,
) -> Callable[[Statement], Statement]:  # fmt: skip
    """Makes a function of a subject into a check of these suites' cases that meet `needs`."""

    def register(statement: Statement) -> Statement:
        for suite in suites:
            suite.checks.append(Check(statement, needs or {}, unless, main))
        return statement

    return register


def suites(own_cell: bool = False) -> dict[str, Suite]:
    """Found by name, since imports run from the suites to the harness and not back."""
    module = importlib.import_module("rnnconform.suites.matrix")
    return {suite.space.name: suite for suite in (module.OWN_CELL if own_cell else module.MATRIX)}


def suite_of(case_id: str) -> Suite:
    name, known = case_id.partition(",")[0].strip().lower(), suites() | suites(own_cell=True)
    if name not in known:
        raise unknown("suite", name, known)
    return known[name]
