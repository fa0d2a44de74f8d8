"""Which values are still open on each axis, given the forbidden combinations.

A domain is a bit set over an axis's values, with one more bit for "does not apply".
"""

import copy
from collections.abc import Iterable, Sequence

from rnnconform.define import Case, Condition, Space
from rnnconform.define.axes import is_among

Domains = list[int]
Forbidden = tuple[tuple[int, int], ...]  # (axis, bits): no case may lie within all of them


class Solver:
    """Knows a space's constraints, and any more conditions that no case may meet."""

    def __init__(self, space: Space, forbidden: Iterable[Condition] = ()) -> None:
        self.axes = space.axes
        self._position = {axis.name: i for i, axis in enumerate(space.axes)}
        self._rules: list[Forbidden] = []
        self._watching: list[list[Forbidden]] = [[] for _ in space.axes]
        for i, axis in enumerate(space.axes):
            absent = 1 << len(axis.values)
            needed = self._encode(axis.only)
            if needed is not None:
                self._add((*needed, (i, absent)))
            for other, bits in needed or ():
                self._add(((other, ~bits), (i, ~absent)))
            if needed is None:
                self._add(((i, ~absent),))
        for condition in [*(c.when for c in space.constraints if not c.on), *forbidden]:
            if (rule := self._encode(condition)) is not None:
                self._add(rule or ((0, -1),))

    def without(self, rules: Iterable[Forbidden]) -> "Solver":
        """A copy that also forbids these."""
        other = copy.copy(self)
        other._rules, other._watching = self._rules.copy(), [w.copy() for w in self._watching]
        for rule in rules:
            other._add(rule)
        return other

    def possible(self, conditions: Iterable[Condition]) -> list[Forbidden]:
        """Those that some case meets, each once."""
        start, rules = self.start(), dict.fromkeys(map(self._encode, conditions))
        return [rule for rule in rules if rule and self.solvable(self.narrow(start, *rule))]

    def _add(self, rule: Forbidden) -> None:
        self._rules.append(rule)
        for axis, _ in rule:
            self._watching[axis].append(rule)

    def _encode(self, condition: Condition) -> Forbidden | None:
        """None if no case of this space can meet the condition."""
        literals = []
        for name, values in condition.items():
            if name in self._position:
                i = self._position[name]
                choices = enumerate([*self.axes[i].values, None])
                literals.append(
                    (i, sum(1 << bit for bit, value in choices if is_among(value, values)))
                )
            elif None not in values:
                return None
        return tuple(literals)

    def start(self) -> Domains | None:
        """The domains before any value is chosen, or None if the space has no case."""
        domains = [(2 << len(axis.values)) - 1 for axis in self.axes]
        return self._propagate(domains, list(range(len(domains))))

    def narrow(self, domains: Domains | None, *literals: tuple[int, int]) -> Domains | None:
        """A copy within the (axis, bits) literals, or None on an evident conflict."""
        if domains is None:
            return None
        domains = domains.copy()
        for axis, bits in literals:
            domains[axis] &= bits
            if not domains[axis]:
                return None
        return self._propagate(domains, [axis for axis, _ in literals])

    def solvable(self, domains: Domains | None, first: int = 0) -> bool:
        """Whether some case lies within the domains. Exact, where `narrow` is optimistic."""
        if domains is None:
            return False
        # Domains only shrink, so a rule that is out of reach stays so.
        for number, rule in enumerate(self._rules[first:], first):
            for axis, bits in rule:
                if not domains[axis] & bits:
                    break
            else:
                escapes = [(axis, ~bits) for axis, bits in rule if domains[axis] & ~bits]
                return any(self.solvable(self.narrow(domains, e), number + 1) for e in escapes)
        return True

    def _propagate(self, domains: Domains, changed: list[int]) -> Domains | None:
        while changed:
            for rule in self._watching[changed.pop()]:
                escape: tuple[int, int] | None = None
                for axis, bits in rule:
                    if not domains[axis] & bits:
                        break
                    if domains[axis] & ~bits:
                        if escape:
                            break
                        escape = axis, ~bits
                else:
                    if escape is None:
                        return None
                    domains[escape[0]] &= escape[1]
                    changed.append(escape[0])
        return domains


def outside(space: Space, restriction: Condition) -> Sequence[Condition]:
    """The conditions to forbid so that every case meets `restriction`."""
    values = {axis.name: [*axis.values, None] for axis in space.axes}
    return [
        {name: [value for value in values.get(name, [None]) if not is_among(value, allowed)]}
        for name, allowed in restriction.items()
    ]


def simplest_case(
    space: Space, required: Condition | None = None, forbidden: Iterable[Condition] = ()
) -> Case | None:
    """The valid case with the earliest values that meets `required` and nothing `forbidden`."""
    solver = Solver(space, [*outside(space, required or {}), *forbidden])
    domains, chosen = solver.start(), {}
    if not solver.solvable(domains):
        return None
    for position, axis in enumerate(space.axes):
        for bit, value in enumerate(axis.values):
            narrowed = solver.narrow(domains, (position, 1 << bit))
            if solver.solvable(narrowed):
                domains, chosen[axis.name] = narrowed, value
                break
    return space.case(chosen)
