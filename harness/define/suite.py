"""A suite, and the decorators that give it its checks and its imitated faults."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from rnnconform.define.axes import Case, Condition
from rnnconform.define.space import Goal, Space
from rnnconform.options import UserCode

TIERS = ("smoke", "gate", "full")
Statement = TypeVar("Statement", bound=Callable[[Any], None])
Replacement = TypeVar("Replacement", bound=type)


@dataclass(frozen=True)
class Check:
    """A claim that must hold for every case that it applies to."""

    statement: Callable[[Any], None]
    needs: Condition = field(default_factory=dict)
    unless: Sequence[Condition] = ()
    main: bool = False  # whether it judges the numbers that the case exists for
    reads: Sequence[str] = ()  # what a call must give besides its outputs, such as "gradients"
    relies_on: Sequence[str] = ()  # checks that, if they raise, make this one raise too
    is_relation: bool = False  # whether it compares Keras with itself

    @property
    def name(self) -> str:
        """The name that results and rules use."""
        return self.statement.__name__

    @property
    def claim(self) -> str:
        """The first paragraph of the docstring, which says what must hold."""
        return self._paragraphs()[0]

    @property
    def advice(self) -> str:
        """The paragraph that begins with "If it fails:", which a finding shows."""
        marked = [text for text in self._paragraphs() if text.startswith("If it fails: ")]
        return marked[0].removeprefix("If it fails: ") if marked else ""

    def applies_to(self, case: Case) -> bool:
        """Whether the check is made of this case."""
        return case.meets(self.needs) and not case.meets_any(self.unless)

    def _paragraphs(self) -> list[str]:
        docstring = inspect.getdoc(self.statement) or ""
        return [" ".join(paragraph.split()) for paragraph in docstring.split("\n\n")]


@dataclass(frozen=True)
class Imitation:
    """A mistake that the reference can make on purpose, to name a deviation exactly.

    It never makes a check pass. It lets a rule say `like = name`, and so excuse nothing else.
    """

    name: str
    replacement: type  # a subclass of one class of the reference, which overrides one step
    when: Condition  # the cases in which the mistake could show
    unless: Sequence[Condition] = ()
    by_chance: bool = False  # whether its numbers differ from run to run

    @property
    def meaning(self) -> str:
        """What goes wrong, from the first line of the replacement's docstring."""
        return (self.replacement.__doc__ or "").partition("\n")[0]

    def could_show_in(self, case: Case) -> bool:
        """Whether it is worth trying on this case."""
        return case.meets(self.when) and not case.meets_any(self.unless)


@dataclass
class Suite:
    """Cases of one kind, how each is built, and which of them each tier runs."""

    space: Space
    subject: Any  # the subclass of Subject that builds a case
    goals: Mapping[str, Sequence[Goal]]  # by tier
    weak: Sequence[Condition] = ()  # cases that prove little about their other values
    rare: Sequence[Condition] = ()  # what smoke, with its few cases, takes only for a goal
    fused: Condition | None = None  # what a GPU runs with other code, and so is planned twice there
    compiled: Sequence[Condition] = ()  # cases that use XLA in every mode
    for_users: bool = False  # whether it tests the user's code, which `check` names
    for_models: bool = False  # whether that code is a whole model, which no known fault may hit
    # Whether the options ask for this case of the user's code, as far as is known without Keras.
    is_asked_for: Callable[[Case, UserCode], bool] = lambda case, code: True
    checks: list[Check] = field(default_factory=list)
    imitations: list[Imitation] = field(default_factory=list)

    def __post_init__(self) -> None:
        goals = [goal for tier in TIERS for goal in self.goals[tier]]
        for condition in [
            *(axis.only for axis in self.space.axes),
            *(constraint.when for constraint in self.space.constraints),
            *(goal.among for goal in goals),
            *(goal.holding for goal in goals),
            *(dict.fromkeys(goal.axes, ()) for goal in goals),
            *self.weak,
            *self.rare,
            *self.compiled,
            self.fused or {},
        ]:
            self.space.case_class.require_known(condition)

    @property
    def name(self) -> str:
        """The first word of each of its cases' ids."""
        return self.space.name

    def borrow(self, other: "Suite", checks: Collection[str] = ()) -> None:
        """Takes these checks of a suite whose subject this one extends, and all its imitations."""
        if missing := set(checks) - {check.name for check in other.checks}:
            raise ValueError(f"The suite {other.name} has no check {min(missing)}.")
        self.checks += [check for check in other.checks if check.name in checks]
        self.imitations += other.imitations

    def check_named(self, name: str) -> Check | None:
        """None for a check that a stored run has, and this release does not."""
        return next((check for check in self.checks if check.name == name), None)

    def advice(self, check_name: str) -> str:
        """What a failure of this check usually means, if its docstring says."""
        check = self.check_named(check_name)
        return check.advice if check else ""

    def checks_of(self, case: Case) -> list[Check]:
        """The checks that apply to the case, in the order in which they run."""
        return [check for check in self.checks if check.applies_to(case)]


def conformance(
    *suites: Suite,
    needs: Condition | None = None,
    unless: Sequence[Condition] = (),
    main: bool = False,
    reads: Sequence[str] = (),
    relies_on: Sequence[str] = (),
    is_relation: bool = False,
) -> Callable[[Statement], Statement]:
    """Makes a function of a subject into a check of these suites' cases that meet `needs`."""
    _require_known(suites, [needs or {}, *unless])

    def register(statement: Statement) -> Statement:
        for suite in suites:
            suite.checks.append(
                Check(statement, needs or {}, unless, main, reads, relies_on, is_relation)
            )
        return statement

    return register


def imitates(
    name: str,
    *suites: Suite,
    when: Condition,
    unless: Sequence[Condition] = (),
    by_chance: bool = False,
) -> Callable[[Replacement], Replacement]:
    """Makes a subclass of a part of the reference into an imitated fault of these suites."""
    _require_known(suites, [when, *unless])

    def register(replacement: Replacement) -> Replacement:
        for suite in suites:
            suite.imitations.append(Imitation(name, replacement, when, unless, by_chance))
        return replacement

    return register


def _require_known(suites: Sequence[Suite], conditions: Sequence[Condition]) -> None:
    for suite in suites:
        for condition in conditions:
            suite.space.case_class.require_known(condition)
