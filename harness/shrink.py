"""The smallest case that still shows a symptom, and the axis values that it needs."""

from collections.abc import Callable, Iterator

from rnnconform.reports.results import Value
from rnnconform.space import Axis, Case, Space

Shows = Callable[[Case], bool]


def shrink(space: Space, case: Case, shows: Shows) -> Case:
    """Puts axes back to their defaults until none can go."""

    def changed(axes: list[Axis]) -> Case:
        return space.case(case | {axis.name: axis.default for axis in axes})

    def adopt(smaller: Case) -> bool:
        nonlocal case
        if better := smaller != case and not space.why_invalid(smaller) and shows(smaller):
            case = smaller
        return better

    def reset(axes: list[Axis]) -> bool:
        """Most axes do not matter, so they are tried in halves."""
        axes = [axis for axis in axes if case[axis.name] not in (axis.default, None)]
        if not axes or adopt(changed(axes)):
            return bool(axes)
        middle = len(axes) // 2
        return len(axes) > 1 and reset(axes[:middle]) | reset(axes[middle:])

    reset(list(space.axes[:1]))  # the mode first, since eager trials are the cheapest
    while reset(list(space.axes)):
        pass
    for axis in space.axes:
        # Where the default will not do, earlier values are still the simpler.
        if case[axis.name] in axis.values[2:]:
            simpler = axis.values[1 : axis.values.index(case[axis.name])]
            if any(adopt(space.case(case | {axis.name: value})) for value in simpler):
                reset(list(space.axes))
    for axis in space.axes:
        if axis.smallest is not None and case[axis.name] == axis.default:
            adopt(space.case(case | {axis.name: axis.smallest}))
    return case


def needs(space: Space, case: Case, shows: Shows) -> dict[str, list[Value]]:
    """For each axis that could not go back to its default, the values that show the symptom."""

    def showing(axis: Axis) -> Iterator[Value]:
        for value in axis.values[1:]:
            other = space.case(case | {axis.name: value})
            if other == case or (not space.why_invalid(other) and shows(other)):
                yield value

    needed = [a for a in space.axes if case[a.name] not in (a.default, a.smallest, None)]
    return {"suite": [space.name], **{axis.name: list(showing(axis)) for axis in needed}}
