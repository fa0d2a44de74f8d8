"""A cell that reads and writes composite values: in Keras, and in the oracle."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import autograd
import autograd.numpy as np

from rnnconform.reference_impl.oracle import cells, loop
from rnnconform.reference_impl.oracle.activations import Array
from rnnconform.space import Case
from rnnconform.subjects.kinds import DENSE, Kind
from rnnconform.subjects.network_reference import LEARNING_RATE

ROWS, STEPS, FEATURES, UNITS, CONSTANTS = 3, 4, 2, 5, 6
PLACES = ("input", "state", "output", "constants")
Pair = tuple[Array, Array]  # values, and which of them to keep

# A kept value counts for itself and a quarter, so a lost flag and a lost value both show.
CELL = """\
def worth(values, keep):
    return (values + 0.25) * tf.cast(keep, values.dtype)
def kept(value, place):
    if type(value).__name__ != {type_name!r}:
        raise TypeError(f"lost type of {{place}}: {{describe(value)}}.")
    return value
def whole(values, width):
    return tf.convert_to_tensor(values), tf.ones_like(values, "bool")
@keras.utils.register_keras_serializable()
class Cell(layers.Layer):
    state_size, output_size = {state_size}, {units}
    def build(self, _):
        shapes = {shapes}
        self.w = [self.add_weight(name=f"w{{i}}", shape=shape) for i, shape in enumerate(shapes)]
        self.built = True
    def get_initial_state(self, inputs=None, batch_size=None, dtype=None):
        ones = tf.ones((batch_size, {units}))
        return {make_state}(ones / 2, ones * tf.range({units}.0) < 2)
    def call(self, inputs, states, constants=None):
        x, x_keep = {read_input}({input}, {features})
        h, h_keep = {read_state}({state}, {units})
        total = worth(x, x_keep) @ self.w[0] + worth(h, h_keep) @ self.w[1]{constants}
        keep = tf.gather({flags}, [0, 1, 0, 1, 1], axis=1)
        h = tf.tanh(total)
        return {make_output}(h * 2, keep), {new_state}
"""


def cell_text(kinds: dict[str, Kind], shapes: Sequence[tuple[int, int]], nested: bool) -> str:
    def verb(name: str, place: str) -> str:
        plain = {"read": "whole", "make": "(lambda values, keep: values)"}
        return plain[name] if kinds[place] is DENSE else name

    def given(place: str, text: str) -> str:
        # A list for a tuple is harmless, and so is a tensor for what converts to one.
        loose = kinds[place].type_name in ("Tensor", "list", "tuple")
        return text if loose else f"kept({text}, {place!r})"

    # A lone dense state, or what converts to one, comes in a sequence.
    listed = not kinds["state"].flagged
    new_state = f"{verb('make', 'state')}(h, tf.not_equal(keep, h_keep))"
    constant = given("constants", "constants[0]")
    constants = f" + worth(*{verb('read', 'constants')}({constant}, {CONSTANTS})) @ self.w[2]"
    return CELL.format(
        state_size=f"pack({UNITS}, {UNITS})" if nested else UNITS,
        units=UNITS,
        features=FEATURES,
        shapes=shapes,
        read_input=verb("read", "input"),
        read_state=verb("read", "state"),
        make_state=verb("make", "state"),
        make_output=verb("make", "output"),
        type_name=next((kind for kind in kinds.values() if kind is not DENSE), DENSE).type_name,
        input=given("input", "inputs"),
        state="states[0]" if listed else given("state", "unwrapped(states)"),
        new_state=f"[{new_state}]" if listed else f"rewrapped({new_state}, states)",
        constants=constants * (len(shapes) > 2),
        flags="x_keep" if kinds["input"].flagged else "x > 0",
    )


@dataclass
class Given:
    x: Pair
    mask: Array | None  # for a ragged sequence, which steps exist
    states: Sequence[Pair]  # one for each direction, or none
    constants: Pair | None


def start_of(kind: Kind) -> Pair:
    ones = np.ones((ROWS, UNITS))
    return ones / 2, kind.settled(ones * np.arange(UNITS) < 2)


def worth(values: Array, keep: Array) -> Array:
    return (values + 0.25) * keep


@dataclass(eq=False)
class CompositeReference:
    options: Case
    kinds: dict[str, Kind]
    weights: Sequence[Array]
    given: Given

    def _step(self, w: Sequence[Array], constants: Pair | None) -> cells.Step:
        """The loop carries flags as numbers, after the values that they belong to."""

        def step(both: Array, states: cells.States) -> tuple[Array, cells.States]:
            x, x_keep = both[:, :FEATURES], _flags(both[:, FEATURES:])
            h, h_keep = states[0], _flags(states[1])
            total = np.dot(worth(x, x_keep), w[0]) + np.dot(worth(h, h_keep), w[1])
            if constants:
                total = total + np.dot(worth(*constants), w[2])
            keep = (x_keep if self.kinds["input"].flagged else x > 0)[:, [0, 1, 0, 1, 1]]
            h = np.tanh(total)
            output = np.concatenate([h * 2, self.kinds["output"].settled(keep)], -1)
            return output, [h, self.kinds["state"].settled(keep != h_keep) * 1.0]

        return step

    def forward(self, given: Given, weights: Sequence[Array]) -> tuple[list[Pair], list[Pair]]:
        """The output and the final state of each direction."""
        options, outputs, states = self.options, [], []
        both = bool(options["both_ways"])
        count = len(weights) // (1 + both)
        start = start_of(self.kinds["state"])
        for way in range(1 + both):
            h, keep = given.states[way] if given.states else start
            scan = loop.scan(
                self._step(weights[way * count : (way + 1) * count], given.constants),
                np.concatenate(given.x, -1), [h, keep * 1.0], given.mask,
                go_backwards=bool(way or options["go_backwards"]),
                zero_output_for_mask=bool(both or options["zero_output_for_mask"]),
            )  # fmt: skip
            y = scan.sequence[:, :: -1 if way else 1] if options["return_sequences"] else scan.last
            outputs.append((y[..., :UNITS], _flags(y[..., UNITS:])))
            states.append((scan.states[0], _flags(scan.states[1])))
        return outputs, states

    def components(self, given: Given, weights: Sequence[Array]) -> list[Array]:
        outputs, states = self.forward(given, weights)
        parts = [self._output_components(*pair, given.mask) for pair in outputs]
        if self.options["return_state"]:
            parts += [self.kinds["state"].components(*pair) for pair in states]
        return [part for own in parts for part in own]

    def _output_components(self, values: Array, keep: Array, mask: Array) -> list[Array]:
        if self.options["ragged"] == "in_time" and self.options["return_sequences"]:
            return in_time(values, mask[:, ::-1] if self.options["go_backwards"] else mask)
        return self.kinds["output"].components(values, keep)

    @cached_property
    def first(self) -> list[Array]:
        return self.components(self.given, self.weights)

    @cached_property
    def second(self) -> list[Array]:
        given = self.given
        states = given.states or self.forward(given, self.weights)[1]
        return self.components(Given(given.x, given.mask, states, given.constants), self.weights)

    def total(self, given: Given, weights: Sequence[Array]) -> Array:
        floats = [part for part in self.components(given, weights) if part.dtype.kind == "f"]
        return sum(np.sum(np.sin(part)) for part in floats)

    @cached_property
    def gradients(self) -> list[Array]:
        """By the values of the input, each initial state and the constants, then by the weights."""
        given = self.given
        pairs = [given.x, *given.states, *([given.constants] if given.constants else [])]

        def total(by: list[Array]) -> Array:
            x, *rest = [(values, pair[1]) for values, pair in zip(by, pairs, strict=False)]
            states, constants = rest[: len(given.states)], given.constants and rest[-1]
            return self.total(Given(x, given.mask, states, constants), list(by[len(pairs) :]))

        return autograd.grad(total)([pair[0] for pair in pairs] + list(self.weights))

    def loss(self, weights: Sequence[Array]) -> Array:
        return self.total(self.given, list(weights)) / ROWS

    @cached_property
    def fitted(self) -> list[Array]:
        gradients = autograd.grad(self.loss)(list(self.weights))
        return [w - LEARNING_RATE * g for w, g in zip(self.weights, gradients, strict=True)]


def in_time(values: Array, present: Array) -> list[Array]:
    """The components of a tensor that is ragged in time."""
    return [values[np.nonzero(present)], np.cumsum(np.append(0, present.sum(1)))]


def _flags(numbers: Array) -> Array:
    return autograd.tracer.getval(numbers) > 0.5
