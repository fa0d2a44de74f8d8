"""What the cell of `snippets/cell.py` should give, stepped by the oracle's loop."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import autograd
import autograd.numpy as np

from rnnconform.case.model import LEARNING_RATE
from rnnconform.reference_impl.oracle.arrays import Array, split
from rnnconform.reference_impl.oracle.cells import States, Step
from rnnconform.reference_impl.oracle.scan import scan
from rnnconform.suites.composites.axes import CompositeCase
from rnnconform.suites.composites.kinds import FEATURES, ROWS, UNITS, Kind, ragged_in_time


class Flagged(NamedTuple):
    """What every kind of composite value holds."""

    values: Array
    keep: Array

    @property
    def worth(self) -> Array:
        """A kept value counts for itself and a quarter."""
        return (self.values + 0.25) * self.keep


@dataclass
class Given:
    """What the layer is called on."""

    x: Flagged
    mask: Array | None  # for a sequence that is ragged in time, which steps exist
    states: Sequence[Flagged]  # one for each direction, or none
    constants: Flagged | None

    @property
    def by_place(self) -> list[tuple[str, Flagged]]:
        """The composite arguments, in the order in which the model takes them."""
        constants = [("constants", self.constants)] if self.constants else []
        return [("input", self.x), *(("state", each) for each in self.states), *constants]


def initial_state(kind: Kind) -> Flagged:
    """What the cell's `get_initial_state` gives."""
    ones = np.ones((ROWS, UNITS))
    return Flagged(ones / 2, kind.settled(ones * np.arange(UNITS) < 2))


@dataclass(eq=False)
class CompositeReference:
    """Gives flat lists of components, as tf.nest.flatten does with expand_composites."""

    case: CompositeCase
    kinds: dict[str, Kind]  # by place
    weights: Sequence[Array]
    given: Given

    def _step(self, w: Sequence[Array], constants: Flagged | None) -> Step:
        """The loop carries only numbers, so flags travel as numbers after their values."""

        def step(both: Array, states: States) -> tuple[Array, States]:
            x, old = _unjoined(both, FEATURES), Flagged(states[0], _as_flags(states[1]))
            total = np.dot(x.worth, w[0]) + np.dot(old.worth, w[1])
            if constants:
                total = total + np.dot(constants.worth, w[2])
            keep = (x.keep if self.kinds["input"].has_flags else x.values > 0)[:, [0, 1, 0, 1, 1]]
            h = np.tanh(total)
            output = np.concatenate([h * 2, self.kinds["output"].settled(keep)], -1)
            return output, [h, self.kinds["state"].settled(keep != old.keep) * 1.0]

        return step

    def forward(
        self, given: Given, weights: Sequence[Array]
    ) -> tuple[list[Flagged], list[Flagged]]:
        """The output and the final state of each direction."""
        case, outputs, final_states = self.case, [], []
        directions = 2 if case.both_ways else 1
        for direction, own in enumerate(split(weights, [len(weights) // directions] * directions)):
            start = given.states[direction] if given.states else initial_state(self.kinds["state"])
            run = scan(
                self._step(own, given.constants),
                np.concatenate(given.x, -1),
                [start.values, start.keep * 1.0],
                given.mask,
                go_backwards=direction == 1 or bool(case.go_backwards),
            )
            y = run.zeroed if case.both_ways or case.zero_output_for_mask else run.sequence
            y = y[:, ::-1] if direction == 1 else y
            outputs.append(_unjoined(y if case.return_sequences else run.last, UNITS))
            final_states.append(Flagged(run.states[0], _as_flags(run.states[1])))
        return outputs, final_states

    def components(self, given: Given, weights: Sequence[Array]) -> list[Array]:
        """Those of everything that the layer returns."""
        outputs, states = self.forward(given, weights)
        parts = [part for output in outputs for part in self.output_components(output, given.mask)]
        if self.case.return_state:
            parts += [part for state in states for part in self.kinds["state"].components(*state)]
        return parts

    def output_components(self, output: Flagged, mask: Array) -> list[Array]:
        """Input that is ragged in time gives output that is ragged in time."""
        if self.case.ragged == "in_time" and self.case.return_sequences:
            return ragged_in_time(output.values, mask[:, ::-1] if self.case.go_backwards else mask)
        return self.kinds["output"].components(*output)

    @cached_property
    def first(self) -> list[Array]:
        """The first call."""
        return self.components(self.given, self.weights)

    @cached_property
    def second(self) -> list[Array]:
        """A stateful layer, called on the same data again."""
        states = self.given.states or self.forward(self.given, self.weights)[1]
        return self.components(replace(self.given, states=states), self.weights)

    def total(self, given: Given, weights: Sequence[Array]) -> Array:
        """The sum of the sines of every floating-point component."""
        floats = [part for part in self.components(given, weights) if part.dtype.kind == "f"]
        return sum(np.sum(np.sin(part)) for part in floats)

    @cached_property
    def gradients(self) -> tuple[list[Array], list[Array]]:
        """Of that total, by the values of each argument, and by the weights."""
        given = self.given

        def total(values: list[Array], weights: list[Array]) -> Array:
            pairs = zip(values, given.by_place, strict=True)
            x, *rest = [Flagged(own, argument.keep) for own, (_, argument) in pairs]
            constants = rest.pop() if given.constants else None
            return self.total(Given(x, given.mask, rest, constants), list(weights))

        values = [argument.values for _, argument in given.by_place]
        return autograd.grad(total, (0, 1))(values, list(self.weights))

    @cached_property
    def loss(self) -> Array:
        """The loss that the model is compiled with."""
        return self.total(self.given, self.weights) / ROWS

    @cached_property
    def fitted(self) -> list[Array]:
        """The weights after one step of gradient descent on that loss."""
        pairs = zip(self.weights, self.gradients[1], strict=True)
        return [weight - LEARNING_RATE * gradient / ROWS for weight, gradient in pairs]


def _unjoined(both: Array, width: int) -> Flagged:
    return Flagged(both[..., :width], _as_flags(both[..., width:]))


def _as_flags(numbers: Array) -> Array:
    return autograd.tracer.getval(numbers) > 0.5
