"""Finds the smallest case that still shows a symptom, and the axis values that it needs."""

from collections.abc import Callable, Mapping, Sequence

from rnnconform.define import Axis, Case, Space
from rnnconform.reports.results import Value

Shows = Callable[[Case], bool]


def shrink(space: Space, case: Case, shows: Shows) -> Case:
    """Puts axes back to their defaults until none can go."""

    def adopt(changes: Mapping[str, Value]) -> bool:
        nonlocal case
        smaller = space.neighbour(case, changes)
        if smaller == case or space.why_invalid(smaller) or not shows(smaller):
            return False
        case = smaller
        return True

    def reset(axes: Sequence[Axis]) -> bool:
        """Whether any could go. Most axes do not matter, so they are tried in halves."""
        axes = [axis for axis in axes if case[axis] not in (axis.default, None)]
        if adopt({axis.name: axis.default for axis in axes}):
            return True
        if len(axes) < 2:
            return False
        first_half = reset(axes[: len(axes) // 2])
        second_half = reset(axes[len(axes) // 2 :])
        return first_half or second_half

    reset(space.axes[:1])  # the mode first, since eager trials are the cheapest
    while reset(space.axes):
        pass
    for axis in space.axes:
        while any(adopt({axis.name: value}) for value in axis.simpler(case[axis])):
            reset(space.axes)
    for axis in space.axes:
        if axis.smallest is not None and case[axis] == axis.default:
            adopt({axis.name: axis.smallest})
    return case


def needs(space: Space, case: Case, shows: Shows) -> dict[str, list[Value]]:
    """For each axis that could not go back to its default, the values that show the symptom."""

    def shows_with(axis: Axis, value: Value) -> bool | None:
        other = space.neighbour(case, {axis.name: value})
        return None if space.why_invalid(other) else other == case or shows(other)

    needed: dict[str, list[Value]] = {"suite": [space.name]}
    for axis in space.axes:
        if (
            axis.name == "layer" and case[axis] == axis.default
        ):  # which is no more usual than the rest
            showing = [value for value in axis.values if shows_with(axis, value) is not False]
            if len(showing) <= len(axis.values) / 2:
                needed[axis.name] = showing
        elif case[axis] not in (axis.default, axis.smallest, None):
            needed[axis.name] = [v for v in axis.alternatives(case[axis]) if shows_with(axis, v)]
    return needed
