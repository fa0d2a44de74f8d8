"""Axes, and the case that has one value on each of them.

A suite declares its axes as the attributes of a subclass of `Case`. `LayerCase.unroll` is then
the axis, and `case.unroll` is one case's value. So mypy catches a misspelt name.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, overload

from rnnconform.reports.errors import BadInput, one_of, unknown
from rnnconform.reports.results import Value

# Holds if every named axis has one of its listed values. None stands for "does not apply".
Condition = Mapping[str, Sequence[Value | None]]
STEP_SEPARATOR = "+"
MAX_STEPS = 64


def when(*others: Condition, **wanted: Value | Sequence[Value | None] | None) -> Condition:
    """The condition that each named axis has this value, or one of these, and `others` hold too."""
    condition = {name: values for other in others for name, values in other.items()}
    for name, values in wanted.items():
        condition[name] = values if isinstance(values, tuple | list) else [values]  # type: ignore[list-item]
    return condition


def is_among(value: Value | None, wanted: Sequence[Value | None]) -> bool:
    """Whether a case's value is one that a condition lists.

    A sequence of steps, such as "a+b+c", is also wanted if it has a listed one's steps in order.
    """
    if value in wanted:
        return True
    if not (isinstance(value, str) and STEP_SEPARATOR in value):
        return False
    return any(_has_in_order(steps_of(value), steps_of(str(each))) for each in wanted)


def steps_of(value: str) -> list[str]:
    """The steps of a value of a SequenceAxis."""
    return value.split(STEP_SEPARATOR)


def _has_in_order(steps: Sequence[str], wanted: Sequence[str]) -> bool:
    remaining = iter(steps)
    return all(step in remaining for step in wanted)


def spelt(value: Value | None) -> str:
    """A value as ids, options and rules write it."""
    return str(value).lower()


def describe(condition: Condition) -> str:
    """A condition as `--where` would take it."""
    return " ".join(f"{axis}={','.join(map(spelt, values))}" for axis, values in condition.items())


@dataclass(eq=False)
class Axis:
    """One way in which cases differ. The first value is the default."""

    values: Sequence[Value]
    only: Condition = field(default_factory=dict)  # where it has an effect; names earlier axes
    costs: Mapping[Value, float] = field(default_factory=dict)  # relative run time; 1 if unlisted
    smallest: Value | None = None  # never planned; what shrinking tries in place of the default
    name: str = ""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, case: None, owner: type) -> Self: ...
    @overload
    def __get__(self, case: "Case", owner: type) -> Any: ...
    def __get__(self, case: "Case | None", owner: type) -> Any:
        return self if case is None else case.chosen.get(self.name)

    @property
    def default(self) -> Value:
        """The value that an id leaves out."""
        return self.values[0]

    @property
    def accepted(self) -> list[Value]:
        """Every value that an id may name."""
        return list(self.values) if self.smallest is None else [*self.values, self.smallest]

    def but(self, *excluded: Value) -> list[Value]:
        """Every value except these."""
        return [value for value in self.accepted if value not in excluded]

    def having(self, *values: Value) -> Self:
        """The same axis with other values, for another suite. With none, only its default."""
        return replace(self, values=values or (self.default,), smallest=None)

    def simpler(self, value: Value | None) -> Sequence[Value]:
        """What shrinking tries in place of a value, where the default will not do."""
        return self.values[1 : self.values.index(value)] if value in self.values else ()

    def alternatives(self, value: Value) -> Sequence[Value]:
        """The values that a fault which needs this one might show with."""
        return self.values[1:]

    def parse(self, text: Value) -> Value:
        """The value that a user's text spells, in any letter case."""
        by_spelling = {spelt(value): value for value in self.accepted}
        try:
            return by_spelling[spelt(text).strip()]
        except KeyError:
            raise unknown(f"value of {self.name}", text, by_spelling) from None


@dataclass(eq=False)
class SequenceAxis(Axis):
    """A value is some steps joined by "+". Plans use `values`, but an id may name any sequence."""

    steps: Sequence[str] = ()

    @property
    def accepted(self) -> list[Value]:
        return list(dict.fromkeys([*self.values, *self.steps]))

    def simpler(self, value: Value | None) -> Sequence[Value]:
        steps = steps_of(str(value))
        half = len(steps) // 2
        without_one = [steps[:i] + steps[i + 1 :] for i in range(len(steps))]
        shorter = [steps[:half], steps[half:], *without_one]
        return [STEP_SEPARATOR.join(each) for each in shorter if 0 < len(each) < len(steps)]

    def alternatives(self, value: Value) -> Sequence[Value]:
        return [value]

    def parse(self, text: Value) -> Value:
        steps = steps_of(str(text))
        if len(steps) > MAX_STEPS:
            raise BadInput(f"a {self.name} is limited to {MAX_STEPS} steps. Shorten it.")
        return STEP_SEPARATOR.join(one_of(f"step of {self.name}", s, self.steps) for s in steps)


def flag(only: Condition | None = None, default: bool = False) -> Axis:
    """An axis that is true or false."""
    return Axis((default, not default), only or {})


class Case:
    """One value on each axis that applies. An axis that does not apply reads as None.

    A suite has the axes that its own class declares, in that order. Those that it only inherits
    never apply, so that code which several suites share can read them all the same.
    """

    suite = Axis(())
    mode = Axis(("eager", "graph", "xla", "session"), costs={"graph": 3, "xla": 6, "session": 3})
    model = Axis(("functional", "subclass", "sequential"))
    keras_tensors = flag(default=True)
    values = Axis(("dense",))

    def __init__(self, chosen: Mapping[str, Value]) -> None:
        self.chosen = dict(chosen)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Case) and self.chosen == other.chosen

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.chosen})"

    def __getitem__(self, axis: Axis) -> Any:
        return self.chosen.get(axis.name)

    def meets(self, condition: Condition) -> bool:
        """Whether the condition holds for this case."""
        return all(is_among(self.chosen.get(axis), values) for axis, values in condition.items())

    def meets_any(self, conditions: Sequence[Condition]) -> bool:
        """Whether at least one of the conditions holds for this case."""
        return any(map(self.meets, conditions))

    def changed(self, **values: Value) -> Self:
        """A copy with other values. It need not be a valid case."""
        self.require_known(when(**values), any_value=True)
        return type(self)(self.chosen | values)

    @classmethod
    def require_known(cls, condition: Condition, any_value: bool = False) -> None:
        """No case meets a misspelt axis or value, so a condition with one would silently fail."""
        for name, values in condition.items():
            declared = [vars(each)[name] for each in cls.__mro__ if name in vars(each)]
            if not declared or not isinstance(declared[0], Axis):
                raise ValueError(f"{cls.__name__} has no axis {name!r}.")
            for value in () if any_value else values:
                if value is not None and not any(value in axis.accepted for axis in declared):
                    raise ValueError(f"The axis {name} of {cls.__name__} has no value {value!r}.")
