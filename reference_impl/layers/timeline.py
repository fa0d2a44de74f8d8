"""The batch and time axes of one call: cutting sequences into steps, and joining steps again."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from rnnconform.reference_impl.layers.adapter import in_session, under_xla
from rnnconform.reference_impl.layers.rows import Rows, owners, places, sparse
from rnnconform.reference_impl.layers.structure import Split

AXES = ("batch", "time")


def ragged_in_time(leaf: Any) -> bool:
    """Whether the sequences of this batch differ in length."""
    return isinstance(leaf, tf.RaggedTensor) and leaf.shape[1] is None


def _size(leaf: Any, axis: int) -> Any:
    if leaf.shape[axis] is not None:
        return leaf.shape[axis]
    if not isinstance(leaf, tf.RaggedTensor):
        return tf.shape(leaf)[axis]
    if axis == 0:
        return leaf.nrows(tf.int32)
    return tf.cast(tf.maximum(tf.reduce_max(leaf.row_lengths()), 1), tf.int32)


class Timeline:
    """The batch size, the number of steps and the lengths that all of a call's inputs share."""

    def __init__(self, inputs: Split, unroll: bool) -> None:
        if not inputs.leaves:
            raise ValueError("The input holds no tensor.")
        _require_rank(inputs, 2)
        named = list(zip(inputs.paths, inputs.leaves, strict=True))
        ragged = [(path, leaf.row_lengths()) for path, leaf in named if ragged_in_time(leaf)]
        self.lengths = tf.cast(ragged[0][1], tf.int64) if ragged else None
        for path, lengths in ragged[1:]:
            require(
                tf.cast(lengths, tf.int64),
                self.lengths,
                f"{path} and {ragged[0][0]} differ in length.",
            )
        self.path, first = min(named, key=lambda pair: ragged_in_time(pair[1]))
        self.batch, self.steps = _size(first, 0), _size(first, 1)
        self.known_batch = self.batch if isinstance(self.batch, int) else None
        self.known_steps = self.steps if isinstance(self.steps, int) else None
        self.unroll = unroll
        if unroll and self.known_steps is None:
            raise ValueError("Unrolling needs the number of steps. Give it, or set unroll=False.")
        if len(named) > 1:
            self.check(inputs, 2)

    def check(self, value: Split, axes: int) -> None:
        """Refuses a tensor that does not lead with the batch, and then with time."""
        _require_rank(value, axes)
        for path, leaf in zip(value.paths, value.leaves, strict=True):
            fixed = 1 if ragged_in_time(leaf) else axes
            for axis, size in enumerate([self.batch, self.steps][:fixed]):
                whose = f"the {AXES[axis]} axis of {self.path}"
                message = f"{path} has shape {leaf.shape}, so axis {axis} is not {whose}."
                require(_size(leaf, axis), size, message)
            if fixed < axes:
                longest = tf.maximum(_size(leaf, 1), self.steps)
                require(longest, self.steps, f"{path} has more steps than {self.path}.")

    def valid(self, mask: Any) -> Any:
        """Which steps count, by row and step, or None if all do."""
        if isinstance(mask, tf.RaggedTensor):
            mask = mask.to_tensor(shape=[self.batch, self.steps])
        if mask is not None:
            mask = tf.cast(mask, tf.bool)
            if mask.shape.rank == 3 and mask.shape[2] == 1:
                mask = mask[..., 0]
            if mask.shape.rank != 2:
                raise ValueError(f"The mask has shape {mask.shape}, and must be (batch, time).")
            self.check(Split("", [mask], ["The mask"]), 2)
        if self.lengths is None:
            return mask
        present = tf.sequence_mask(self.lengths, self.steps)
        return present if mask is None else present & mask

    def reader(self, leaf: Any) -> Callable[[Any], Rows]:
        """Gives the rows of a step. Every step is cut out once, so the cost is linear."""
        if isinstance(leaf, tf.Tensor):
            return self._dense_reader(_swap(leaf))
        rows = Rows.of_steps(leaf)
        step = tf.range(tf.cast(self.steps, tf.int64))[:, None]
        if ragged_in_time(leaf):  # a step past the end reads a blank row
            starts, end = tf.cast(leaf.row_starts(), tf.int64), tf.reduce_sum(self.lengths)
            picks = tf.where(step < self.lengths, starts + step, end)
            rows = rows.followed_by(rows.blank(1))
        else:
            picks = tf.range(tf.cast(self.batch, tf.int64)) * tf.cast(self.steps, tf.int64) + step
        if not rows.depth:
            return self._dense_reader(tf.gather(rows.parts[0], picks))
        refuse_under_xla("The input")
        rows = rows.gather(tf.reshape(picks, [-1]))
        edges, readers = tf.range(self.steps + 1) * self.batch, []
        for level, part in enumerate(rows.parts):
            readers.append(self._pieces(part, edges[1:] - edges[:-1]))
            if level < rows.depth:
                edges = tf.gather(tf.pad(tf.cumsum(part), [[1, 0]]), edges)
        return lambda t: rows.holding([read(t) for read in readers])

    def _dense_reader(self, by_step: Any) -> Callable[[Any], Rows]:
        if self.unroll:
            read = tf.unstack(by_step, self.steps).__getitem__
        else:
            steps = tf.TensorArray(by_step.dtype, self.steps, clear_after_read=False)
            read = steps.unstack(by_step).read
        return lambda t: Rows.of(read(t))

    def _pieces(self, part: Any, counts: Any) -> Callable[[Any], Any]:
        if self.unroll:
            return tf.split(part, counts, num=self.steps).__getitem__
        pieces = self.array(part, varies=True).split(part, counts)
        return lambda t: tf.ensure_shape(pieces.read(t), [None, *part.shape[1:]])

    def array(self, like: Any, varies: bool) -> Any:
        """A TensorArray with a place for each step. If it `varies`, steps may differ in size."""
        shape = [None, *like.shape[1:]] if varies else like.shape
        return tf.TensorArray(
            like.dtype,
            self.steps,
            clear_after_read=False,
            infer_shape=not varies,
            element_shape=shape,
        )

    def sequence(self, like: Rows, steps: Sequence[Any], reverse: bool) -> Any:
        """Joins the steps of each part, which are in a list or a TensorArray."""
        if like.depth:
            rows = like.holding([tf.concat(s, 0) if self.unroll else s.concat() for s in steps])
            return self._regroup(rows, reverse)
        return self.dense_sequence(tf.stack(steps[0]) if self.unroll else steps[0].stack(), reverse)

    def dense_sequence(self, by_step: Any, reverse: bool) -> Any:
        """Makes a time-major tensor into sequences, which are ragged if the input was."""
        if self.lengths is not None:
            return self._regroup(Rows.of_steps(by_step), reverse)
        return tf.ensure_shape(
            _swap(by_step), [self.known_batch, self.known_steps, *by_step.shape[2:]]
        )

    def _regroup(self, rows: Rows, reverse: bool) -> Any:
        """From rows in the order of the steps. In `reverse`, a short sequence's steps come last."""
        batch, steps = tf.cast(self.batch, tf.int64), tf.cast(self.steps, tf.int64)
        lengths = tf.fill([batch], steps) if self.lengths is None else self.lengths
        owner = owners(lengths)
        place = places(lengths, owner)
        step = place + steps - tf.gather(lengths, owner) if reverse else place
        rows = rows.gather(step * batch + owner)
        if rows.extent is not None:
            counts, indices, entries = rows.parts
            lead = tf.gather(tf.stack([owner, place], 1), owners(counts))
            known = [self.known_batch, self.known_steps]
            return sparse(tf.concat([lead, indices], 1), entries, [batch, steps], known, rows)
        if self.lengths is None:
            return tf.RaggedTensor.from_uniform_row_length(
                rows.leaf(), steps, batch, validate=False
            )
        return tf.RaggedTensor.from_row_lengths(rows.leaf(), lengths, validate=False)


def refuse_under_xla(what: str) -> None:
    """Says clearly what XLA would otherwise say obscurely."""
    if under_xla():
        raise NotImplementedError(
            f"{what} is sparse, or ragged within a step, so its size depends on the data of each "
            "step, which XLA cannot compile. Use jit_compile=False, or pad it and add a mask."
        )


def _swap(tensor: Any) -> Any:
    return tf.transpose(tensor, [1, 0, *range(2, tensor.shape.rank)])


def _require_rank(value: Split, axes: int) -> None:
    for path, leaf in zip(value.paths, value.leaves, strict=True):
        if leaf.shape.rank is None or leaf.shape.rank < axes:
            lead = " and then ".join(AXES[:axes])
            raise ValueError(f"{path} has shape {leaf.shape}, and must lead with {lead}.")


def require(got: Any, expected: Any, message: str) -> None:
    """Two sizes are equal. If they are not known yet, the graph checks them as it runs."""
    if isinstance(got, int) and isinstance(expected, int):
        if got != expected:
            raise ValueError(message)
    elif not (under_xla() or in_session()):  # neither would run an assertion
        tf.debugging.assert_equal(got, expected, message)
