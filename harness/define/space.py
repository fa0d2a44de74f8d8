"""All the cases of one suite: its axes, less the combinations that mean nothing."""

import hashlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from rnnconform.define.axes import Axis, Case, Condition, describe, spelt
from rnnconform.reports.errors import BadInput, unknown
from rnnconform.reports.results import Target, Value


@dataclass(frozen=True)
class Invalid:
    """A combination that means nothing, on every target or on those that `on` picks."""

    reason: str
    when: Condition
    on: Callable[[Target], bool] | None = None
    is_gap: bool = False  # it does mean something, but cannot be tested there, and runs say so


@dataclass(frozen=True)
class Goal:
    """Asks a plan for every valid choice of values on any `strength` of these axes.

    With no axes it means all of them. `among` limits some axes to some of their values.
    A goal with `holding` gets cases of its own, which all have those values.
    """

    strength: int
    axes: Sequence[str] = ()
    among: Condition = field(default_factory=dict)
    holding: Condition = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.strength not in (1, 2, 3):
            raise ValueError("A goal's strength is 1, 2 or 3. Use `holding` to fix more axes.")

    def asks_for(self, axis: str, value: Value) -> bool:
        """Whether this value takes part in the goal."""
        return (not self.axes or axis in self.axes) and value in self.among.get(axis, [value])


@dataclass(frozen=True)
class Space:
    """The cases that a subclass of `Case` declares, and how each is named."""

    name: str
    case_class: type[Case]
    constraints: Sequence[Invalid] = ()

    @cached_property
    def axes(self) -> list[Axis]:
        """The axes, in the order of their declaration."""
        return [each for each in vars(self.case_class).values() if isinstance(each, Axis)]

    def on(self, target: Target, only_gaps: bool = False) -> "Space":
        """The space of one target. Until then, only the constraints of every target hold."""
        held = [
            each
            for each in self.constraints
            if not each.on or (each.on(target) and (each.is_gap or not only_gaps))
        ]
        return replace(self, constraints=[replace(each, on=None) for each in held])

    def case(self, chosen: Mapping[str, Value]) -> Case:
        """The case with these values, and defaults on the other axes that apply."""
        case = self.case_class({"suite": self.name})
        for axis in self.axes:
            if case.meets(axis.only):
                case.chosen[axis.name] = chosen.get(axis.name, axis.default)
        return case

    def neighbour(self, case: Case, changes: Mapping[str, Value]) -> Case:
        """The case with some other values. Axes that then begin or cease to apply follow."""
        return self.case(case.chosen | dict(changes))

    def why_invalid(self, case: Case) -> str | None:
        """The reason of a constraint that rules the case out, if there is one."""
        broken = (each for each in self.constraints if not each.on and case.meets(each.when))
        return next((each.reason for each in broken), None)

    def every_case(self) -> Iterator[Case]:
        """Every valid case. Only a small space can be listed in this way."""
        cases = [self.case_class({"suite": self.name})]
        for axis in self.axes:
            applying = [case for case in cases if case.meets(axis.only)]
            cases = [case for case in cases if not case.meets(axis.only)]
            for value in axis.values:
                cases += [case.changed(**{axis.name: value}) for case in applying]
        return (case for case in cases if not self.why_invalid(case))

    def cost(self, case: Case) -> float:
        """An estimate of the case's run time, where the default case takes 1."""
        return math.prod(axis.costs.get(case[axis], 1) for axis in self.axes)

    def id_of(self, case: Case) -> str:
        """Names only what is not default, so that a new axis leaves every id as it was."""
        words = [
            axis.name if case[axis] is True else f"{axis.name}={spelt(case[axis])}"
            for axis in self.axes
            if case[axis] not in (axis.default, None)
        ]
        return ",".join([self.name, *words])

    def parse(self, case_id: str) -> Case:
        """The case of this id, which must be valid."""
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
        if idle := [name for name in chosen if name not in case.chosen]:
            only = describe(axes[idle[0]].only)
            raise BadInput(f"{case_id} is invalid: {idle[0]} applies only with {only}.")
        return case


def seed_of(case_id: str, run_seed: int) -> int:
    """Comes from the id alone, so that a case has the same data in every plan and process."""
    return int.from_bytes(hashlib.sha256(f"{run_seed}:{case_id}".encode()).digest()[:4]) >> 1
