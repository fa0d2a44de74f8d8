"""Axes, constraints and cases: the plain data that everything else works from."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from rnnconform.reports.errors import BadInput, unknown
from rnnconform.reports.results import Target, Value

# Holds if every named axis has one of its listed values. None stands for "does not apply".
Condition = Mapping[str, Sequence[Value | None]]


def when(**wanted: Value | Sequence[Value | None] | None) -> Condition:
    return {
        axis: values if isinstance(values, tuple | list) else [values]
        for axis, values in wanted.items()
    }


def spelt(value: Value | None) -> str:
    return str(value).lower()


class Case(dict[str, Value]):
    """One value on each axis that applies. An axis that does not apply reads as None."""

    def __missing__(self, axis: str) -> None:
        return None

    def meets(self, condition: Condition) -> bool:
        return all(self.get(axis) in values for axis, values in condition.items())


@dataclass(frozen=True)
class Axis:
    """The first value is the default. `only` says where the axis has an effect."""

    name: str
    values: Sequence[Value]
    only: Condition = field(default_factory=dict)
    costs: Mapping[Value, float] = field(default_factory=dict)  # relative run time; 1 if unlisted
    smallest: Value | None = None  # never planned; what shrinking tries before the default

    @property
    def default(self) -> Value:
        return self.values[0]

    @property
    def accepted(self) -> list[Value]:
        return [*self.values, *([] if self.smallest is None else [self.smallest])]

    def but(self, *excluded: Value) -> list[Value]:
        return [value for value in self.accepted if value not in excluded]

    def parse(self, text: Value) -> Value:
        by_spelling = {spelt(value): value for value in self.accepted}
        try:
            return by_spelling[spelt(text).strip()]
        except KeyError:
            raise unknown(f"value of {self.name}", text, by_spelling) from None


def flag(name: str, only: Condition | None = None, default: bool = False) -> Axis:
    return Axis(name, (default, not default), only or {})


@dataclass(frozen=True)
class Invalid:
    """A combination that means nothing, on every target or on those that `on` picks."""

    reason: str
    when: Condition
    on: Callable[[Target], bool] | None = None


@dataclass(frozen=True)
class Goal:
    """Cover every valid choice of values on any `strength` of these axes, or of all axes."""

    strength: int
    axes: Sequence[str] = ()
    among: Condition = field(default_factory=dict)  # on these axes, only these values

    def asks_for(self, axis: str, value: Value) -> bool:
        return (not self.axes or axis in self.axes) and value in self.among.get(axis, [value])


@dataclass(frozen=True)
class Space:
    """An axis's `only` may name only axes before it."""

    name: str
    axes: Sequence[Axis]
    constraints: Sequence[Invalid] = ()

    def axis(self, name: str) -> Axis:
        return next(axis for axis in self.axes if axis.name == name)

    def on(self, target: Target) -> Space:
        """The space of one target. Until then, only the constraints of every target hold."""
        held = [Invalid(c.reason, c.when) for c in self.constraints if not c.on or c.on(target)]
        return Space(self.name, self.axes, held)

    def case(self, chosen: Mapping[str, Value]) -> Case:
        """The case with these values, and defaults on the other axes that apply."""
        case = Case(suite=self.name)
        for axis in self.axes:
            if case.meets(axis.only):
                case[axis.name] = chosen.get(axis.name, axis.default)
        return case

    def why_invalid(self, case: Case) -> str | None:
        return next((c.reason for c in self.constraints if not c.on and case.meets(c.when)), None)

    def product(self) -> Iterator[Case]:
        """Every valid case."""

        def extend(case: Case, axes: Sequence[Axis]) -> Iterator[Case]:
            if not axes:
                yield case
            elif not case.meets(axes[0].only):
                yield from extend(case, axes[1:])
            else:
                for value in axes[0].values:
                    yield from extend(Case({**case, axes[0].name: value}), axes[1:])

        cases = extend(Case(suite=self.name), self.axes)
        return (case for case in cases if not self.why_invalid(case))

    def cost(self, case: Case) -> float:
        return math.prod(axis.costs.get(case[axis.name], 1) for axis in self.axes)

    def id_of(self, case: Case) -> str:
        """Names what is not default, so a new axis leaves every id as it was."""
        words = [
            axis.name if case[axis.name] is True else f"{axis.name}={spelt(case[axis.name])}"
            for axis in self.axes
            if case[axis.name] not in (axis.default, None)
        ]
        return ",".join([self.name, *words])

    def parse(self, case_id: str) -> Case:
        case = self.parse_any(case_id)
        if reason := self.why_invalid(case):
            raise BadInput(f"{case_id} is invalid: {reason}.")
        return case

    def parse_any(self, case_id: str) -> Case:
        """The case of this id, even if a constraint rules it out."""
        axes = {axis.name: axis for axis in self.axes}
        chosen: dict[str, Value] = {}
        for word in case_id.split(",")[1:]:
            name, _, text = word.strip().lower().partition("=")
            if name not in axes:
                raise unknown(f"axis of the {self.name} suite", name, axes)
            value = axes[name].parse(text or True)
            if chosen.setdefault(name, value) != value:
                raise BadInput(f"{case_id} has two values of {name}. Give --case once for each.")
        case = self.case(chosen)
        if idle := [name for name in chosen if name not in case]:
            only = describe(axes[idle[0]].only)
            raise BadInput(f"{case_id} is invalid: {idle[0]} applies only with {only}.")
        return case


def describe(condition: Condition) -> str:
    return " ".join(f"{axis}={','.join(map(spelt, values))}" for axis, values in condition.items())


def seed_of(case_id: str, run_seed: int) -> int:
    """From the content alone, so that a case has the same data in every plan and process."""
    return int.from_bytes(hashlib.sha256(f"{run_seed}:{case_id}".encode()).digest()[:4]) >> 1
