"""A step function run over time, on any values."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from rnnconform.reference_impl.layers.rows import Rows
from rnnconform.reference_impl.layers.structure import Split, join, kinds, split
from rnnconform.reference_impl.layers.timeline import Timeline, refuse_under_xla, require

Step = Callable[[Any, Any], tuple[Any, Any]]


class Order(NamedTuple):
    """Whether the steps are read from the last, and whether the outputs are written from it."""

    reads_backwards: bool
    writes_backwards: bool


class Scan:
    """At a masked step the state carries, and the previous output, at first blank, repeats."""

    def __init__(
        self, step: Step, timeline: Timeline, inputs: Split, valid: Any, order: Order
    ) -> None:
        self.step, self.timeline, self.order = step, timeline, order
        self.input_layout = inputs.layout
        self.readers = [timeline.reader(leaf) for leaf in inputs.leaves]
        self.read_valid = None if valid is None else timeline.reader(valid)

    def input_at(self, t: Any) -> Any:
        """The cell's input at step `t`."""
        batch = self.timeline.known_batch
        return join(self.input_layout, [read(t).leaf(batch) for read in self.readers])

    def run(self, state: Any, sequences: bool, zeroing: bool) -> tuple[Any, Any]:
        """The output, or all of them, and the final state."""
        timeline, self.zeroing = self.timeline, zeroing
        self.state_layout, self.state_kinds = split(state).layout, kinds(state)
        # The first step runs outside the loop. It shows what the output is, and lets the cell
        # make its weights and its dropout masks.
        outputs, states, shown = self._advance(0, None, self._rows(split(state, "state")))
        if not sequences:
            outputs, states, _ = self._loop(outputs, states, [])
            return self._value(self.output_layout, outputs), self._value(self.state_layout, states)
        _, states, steps = self._loop(outputs, states, shown)
        reverse = self.order.reads_backwards != self.order.writes_backwards
        leaves = [timeline.sequence(*pair, reverse) for pair in zip(outputs, steps, strict=True)]
        return join(self.output_layout, leaves), self._value(self.state_layout, states)

    def _rows(self, value: Split, first_step: bool = True) -> list[Rows]:
        if first_step:  # with an unknown batch this is an assertion, too slow for every step
            self.timeline.check(value, 1)
        rows = [Rows.of(leaf) for leaf in value.leaves]
        for path, each in zip(value.paths, rows, strict=True):
            if each.depth:
                refuse_under_xla(f"The {path}")
        return rows

    def _value(self, layout: str, rows: Sequence[Rows]) -> Any:
        return join(layout, [each.leaf(self.timeline.known_batch) for each in rows])

    def _at(self, count: Any, backwards: bool) -> Any:
        return self.timeline.steps - 1 - count if backwards else count

    def _advance(
        self, count: Any, before: list[Rows] | None, states: list[Rows]
    ) -> tuple[list[Rows], list[Rows], list[Rows]]:
        """The output that would repeat, the new state, and the output that the sequence shows."""
        t = self._at(count, self.order.reads_backwards)
        output, state = self.step(self.input_at(t), self._value(self.state_layout, states))
        if kinds(state) != self.state_kinds:
            raise TypeError(
                f"The cell changed its state's types or static fields, from {self.state_kinds} to "
                f"{kinds(state)}. Return the state as get_initial_state makes it."
            )
        emitted, returned = split(output, "output"), split(state, "state")
        outputs, new = self._rows(emitted, before is None), self._rows(returned, before is None)
        _require_alike(returned.paths, new, states)
        if before is None:
            self.output_layout, before = emitted.layout, [each.blank() for each in outputs]
        elif emitted.layout != self.output_layout:
            raise TypeError("The cell's output has other types or static fields than at first.")
        _require_alike(emitted.paths, outputs, before)
        if self.read_valid is None:
            return outputs, new, outputs
        keep = self.read_valid(t).parts[0]
        repeated = [a.where(keep, b) for a, b in zip(outputs, before, strict=True)]
        carried = [a.where(keep, b) for a, b in zip(new, states, strict=True)]
        shown = [each.where(keep, each.blank()) for each in outputs] if self.zeroing else repeated
        return repeated, carried, shown

    def _loop(
        self, outputs: list[Rows], states: list[Rows], shown: list[Rows]
    ) -> tuple[list[Rows], list[Rows], list[Any]]:
        """Runs the other steps, and keeps each part of each step's output if any is `shown`."""
        timeline, backwards = self.timeline, self.order.writes_backwards
        if timeline.unroll:
            history = [shown]
            for count in range(1, timeline.steps):
                outputs, states, now = self._advance(count, outputs, states)
                history.append(now[: len(shown)])
            by_leaf = zip(*(history[::-1] if backwards else history), strict=True)
            parts = [
                [list(p) for p in zip(*(r.parts for r in leaf), strict=True)] for leaf in by_leaf
            ]
            return outputs, states, parts

        def write(count: Any, arrays: list[Any], now: list[Rows]) -> list[Any]:
            at = self._at(count, backwards)
            return [
                [array.write(at, part) for array, part in zip(own, rows.parts, strict=True)]
                for own, rows in zip(arrays, now, strict=False)
            ]

        def body(count: Any, parts: list[Any], arrays: list[Any]) -> tuple[Any, ...]:
            last, state, now = self._advance(count, *restored(parts))
            parts = tf.nest.map_structure(tf.ensure_shape, _parts(last + state), shapes)
            return count + 1, parts, write(count, arrays, now)

        def restored(parts: list[Any]) -> tuple[list[Rows], list[Rows]]:
            rows = [like.holding(own) for like, own in zip(outputs + states, parts, strict=True)]
            return rows[: len(outputs)], rows[len(outputs) :]

        shapes = [
            [tf.TensorShape([None, *p.shape[1:]]) if rows.depth else p.shape for p in rows.parts]
            for rows in outputs + states
        ]
        arrays = [[timeline.array(part, bool(rows.depth)) for part in rows.parts] for rows in shown]
        unknown = tf.nest.map_structure(lambda _: tf.TensorShape(None), arrays)
        _, parts, arrays = tf.while_loop(
            lambda count, *_: count < timeline.steps,
            body,
            (tf.constant(1), _parts(outputs + states), write(0, arrays, shown)),
            (tf.TensorShape([]), shapes, unknown),
            maximum_iterations=timeline.steps,  # XLA sizes the gradient's buffers by it
        )
        return *restored(parts), arrays


def _parts(rows: Sequence[Rows]) -> list[list[Any]]:
    return [list(each.parts) for each in rows]


def _require_alike(paths: Sequence[str], new: Sequence[Rows], old: Sequence[Rows]) -> None:
    for path, now, before in zip(paths, new, old, strict=True):
        dtypes = [[part.dtype for part in rows.parts] for rows in (now, before)]
        if dtypes[0] != dtypes[1] or not now.shape.is_compatible_with(before.shape):
            raise ValueError(
                f"The cell changed the rows of {path} from {dtypes[1][-1].name} {before.shape} "
                f"to {dtypes[0][-1].name} {now.shape}. They must stay the same at every step."
            )
        if now.extent is not None and now.extent is not before.extent:
            require(now.extent, before.extent, f"{path} changed its dense shape.")
