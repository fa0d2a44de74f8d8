"""Constrained covering arrays, built greedily and with an eye on cost.

Every axis value has a number, and 0 stands for "anything". One cube then holds all goals:
a triple is (a, b, c), a pair (0, a, b) and a single value (0, 0, a).
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from rnnconform.define import Case, Condition, Goal, Space
from rnnconform.plan.solver import Domains, Solver, outside

# How many new combinations a value must cover, to be worth the time of one default case. The price
# rises with the cost of the case so far, so that slow values are not heaped on each other.
PRICE = 2.0


class Cube:
    """The combinations that a list of goals asks for."""

    def __init__(self, space: Space, goals: Sequence[Goal]) -> None:
        self.space = space
        places = [(i, j) for i, axis in enumerate(space.axes) for j in range(len(axis.values))]
        self.literals = [(0, -1)] + [(i, 1 << j) for i, j in places]
        named = [(space.axes[i].name, space.axes[i].values[j]) for i, j in places]
        self.named = dict(enumerate(named, 1))
        self.number = {pair: number for number, pair in self.named.items()}
        self.axis = np.array([-1] + [i for i, _ in places])
        self.cost = np.array(
            [1.0] + [space.axes[i].costs.get(space.axes[i].values[j], 1) for i, j in places]
        )
        self.wanted = np.zeros((len(self.axis),) * 3, bool)  # only where a <= b <= c
        before = self.axis[:, None] < self.axis
        for goal in goals:
            picked = np.array([False] + [goal.asks_for(*pair) for pair in named])
            pairs = before & picked[:, None] & picked
            self.wanted[0, 0] |= picked
            if goal.strength >= 2:
                self.wanted[0] |= pairs
            if goal.strength >= 3:
                self.wanted |= pairs[:, :, None] & pairs

    def row(self, case: Case) -> list[int]:
        """The numbers of the case's values, after the 0 that stands for anything."""
        return [0] + [self.number[pair] for pair in case.chosen.items() if pair in self.number]

    def count(self, cases: Iterable[Case]) -> int:
        """How many of the wanted combinations these cases hold."""
        rows, missing = [self.row(case) for case in cases], np.argwhere(self.wanted).T
        for start in range(0, len(rows), 64):
            holders = np.zeros(len(self.axis), "uint64")  # of each value, as a bit for each case
            for bit, row in enumerate(rows[start : start + 64]):
                holders[row] |= np.uint64(1 << bit)
            missing = missing[:, np.bitwise_and.reduce(holders[missing]) == 0]
        return int(self.wanted.sum()) - missing.shape[1]


def cover(
    space: Space,
    goals: Sequence[Goal],
    restriction: Condition | None = None,
    avoid: Sequence[Condition] = (),
    seed: int = 0,
) -> list[Case]:
    """Cases that hold every valid combination asked for.

    A case that meets a condition in `avoid` proves little about its other values. So each
    combination is placed in a case that meets none, or as few as it can.
    """
    return list(_Planner(Cube(space, goals), outside(space, restriction or {}), seed).run(avoid))


class _Planner:
    """Makes one case after another, each around the costliest combination that is still open."""

    def __init__(self, cube: Cube, forbidden: Sequence[Condition], seed: int) -> None:
        self.cube, self.forbidden = cube, forbidden
        self.random = np.random.default_rng(seed)
        # A combination with a costly value weighs more, so that few cases need that value.
        cost, self.left = cube.cost.astype("float32"), np.argwhere(cube.wanted)
        weights = cube.wanted * cost[:, None, None] * cost[:, None] * cost
        self.open = np.maximum.reduce(
            [weights.transpose(order) for order in itertools.permutations(range(3))]
        )
        self.forced = _forced_costs(cube, Solver(cube.space, forbidden))

    def run(self, conditions: Sequence[Condition]) -> Iterator[Case]:
        valid = Solver(self.cube.space, self.forbidden)
        avoid = valid.possible(conditions)
        # Allow nothing to be met, then one condition at a time, then whatever a case needs.
        for allowed in [None, *avoid]:
            solver = valid.without(rule for rule in avoid if rule != allowed)
            start = solver.start()
            for literals in self._goals(solver, solver.narrow(start, *allowed or ())):
                domains = solver.narrow(start, *literals)
                if domains and solver.solvable(domains):
                    yield self._case(solver, domains)
        start = valid.start()
        for literals in self._goals(valid, start):
            solver, domains = valid, valid.narrow(start, *literals)
            if domains and valid.solvable(domains):
                for rule in avoid:
                    stricter = solver.without([rule])
                    narrowed = stricter.narrow(domains, *((axis, -1) for axis, _ in rule))
                    if narrowed and stricter.solvable(narrowed):
                        solver, domains = stricter, narrowed
                yield self._case(solver, domains)

    def _goals(self, solver: Solver, start: Domains | None) -> Iterator[list[tuple[int, int]]]:
        """The combinations still open, costliest first, without those evidently impossible."""
        cube = self.cube
        axes, bits = np.array(cube.literals).T
        fits = np.zeros((len(axes),) * 2, bool)
        for number, literal in enumerate(cube.literals):
            if domains := solver.narrow(start, literal):
                fits[number] = np.array(domains)[axes] & bits != 0
        fits &= fits.T
        self.left = self.left[self.open[tuple(self.left.T)] > 0]
        a, b, c = self.left.T
        goals = self.left[fits[a, b] & fits[a, c] & fits[b, c]]
        goals = goals[self.random.permutation(len(goals))]
        for goal in goals[np.argsort(-self.open[tuple(goals.T)], kind="stable")].tolist():
            if self.open[tuple(goal)]:
                yield [cube.literals[number] for number in goal]

    def _case(self, solver: Solver, domains: Domains) -> Case:
        case = self._fill(solver, domains, False) or self._fill(solver, domains, True)
        if case is None:
            raise RuntimeError("a solvable combination could not be completed")
        row = self.cube.row(case)
        self.open[np.ix_(row, row, row)] = 0
        return case

    def _fill(self, solver: Solver, domains: Domains, careful: bool) -> Case | None:
        """Adds the value that covers most for its cost, in turn. Unless careful, it may fail."""
        cube = self.cube
        gain = self.open[0, 0] + self.random.random(len(cube.axis)) / 4
        gain += 1e9 * np.array([domains[axis] == bits for axis, bits in cube.literals])
        gain[0] = -np.inf
        row, paid = [0], self.forced[0]
        price = self._prices(paid)
        while gain[best := int((gain - price).argmax())] > -np.inf:
            gain[best] = -np.inf
            narrowed = solver.narrow(domains, cube.literals[best])
            if narrowed and (not careful or solver.solvable(narrowed)):
                domains = narrowed
                gain[cube.axis == cube.axis[best]] = -np.inf
                gain += self.open[best].take(row, 0).sum(axis=0)
                row.append(best)
                if (self.forced[best] > paid).any():
                    paid = np.maximum(paid, self.forced[best])
                    price = self._prices(paid)
        chosen = dict(cube.named[number] for number in row[1:])
        case = cube.space.case(chosen)
        absent = [
            (i, 1 << len(axis.values))
            for i, axis in enumerate(cube.space.axes)
            if axis.name not in chosen
        ]
        return case if solver.narrow(domains, *absent) else None

    def _prices(self, paid: np.ndarray) -> np.ndarray:
        """Of each value, in a case that already has these costs on its axes."""
        factors = np.maximum(self.forced / paid, 1).prod(axis=1)
        return PRICE * (paid / self.forced[0]).prod() ** 2 * (factors - 1)


def _forced_costs(cube: Cube, solver: Solver) -> np.ndarray:
    """For each value and each axis, the least that the axis costs in a case with that value.

    `strides=2` costs nothing itself, but it needs a ConvLSTM, which does.
    """
    axes = cube.space.axes
    # The last bit of a domain says that the axis does not apply, which costs nothing.
    costs = [[*(axis.costs.get(value, 1) for value in axis.values), 1] for axis in axes]
    forced, start = np.ones((len(cube.literals), len(axes))), solver.start()
    for number, literal in enumerate(cube.literals):
        for place, domain in enumerate(solver.narrow(start, literal) or ()):
            allowed = [cost for bit, cost in enumerate(costs[place]) if domain >> bit & 1]
            forced[number, place] = min(allowed)
    return forced
