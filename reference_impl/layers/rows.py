"""Dense, ragged and sparse tensors in one form: rows, in plain tensors that a loop can carry."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import tensorflow as tf


@dataclass(frozen=True)
class Rows:
    """The first `depth` parts are lengths, each of what the next holds. The rest are values."""

    depth: int
    parts: Sequence[Any]
    shape: tf.TensorShape  # of one row
    extent: Any = None  # of a sparse row, whose values are its indices and its entries

    @classmethod
    def of(cls, leaf: Any) -> Rows:
        """One row for each item of the tensor's first axis."""
        if isinstance(leaf, tf.RaggedTensor):
            lengths = [tf.cast(each, tf.int64) for each in leaf.nested_row_lengths()]
            return cls(leaf.ragged_rank, [*lengths, leaf.flat_values], leaf.shape[1:])
        if isinstance(leaf, tf.SparseTensor):
            return cls._sparse(leaf, leaf.indices[:, 0], leaf.dense_shape[0], 1)
        return cls(0, [leaf], leaf.shape[1:])

    @classmethod
    def of_steps(cls, leaf: Any) -> Rows:
        """A row for each step of each sequence."""
        if isinstance(leaf, tf.RaggedTensor):
            return cls.of(leaf.values)
        if isinstance(leaf, tf.SparseTensor):
            batch, steps = leaf.dense_shape[0], leaf.dense_shape[1]
            row = leaf.indices[:, 0] * steps + leaf.indices[:, 1]
            return cls._sparse(leaf, row, batch * steps, 2)
        return cls.of(tf.reshape(leaf, [-1, *sizes(leaf)[2:]]))

    @classmethod
    def _sparse(cls, leaf: Any, row: Any, count: Any, axes: int) -> Rows:
        order = tf.argsort(row, stable=True)
        lengths = tf.math.unsorted_segment_sum(tf.ones_like(row), row, count)
        indices = tf.ensure_shape(leaf.indices, [None, leaf.shape.rank])[:, axes:]
        parts = [lengths, tf.gather(indices, order), tf.gather(leaf.values, order)]
        return cls(1, parts, leaf.shape[axes:], leaf.dense_shape[axes:])

    def leaf(self, count: int | None = None) -> Any:
        """`count` is the number of rows, where that is known before the run."""
        first, *rest = self.parts
        parts = [
            first if count is None else tf.ensure_shape(first, [count, *first.shape[1:]]),
            *rest,
        ]
        if self.extent is not None:
            lengths, indices, entries = parts
            indices = tf.concat([owners(lengths)[:, None], indices], 1)
            return sparse(indices, entries, [sizes(lengths)[0]], [count], self)
        leaf = parts[-1]
        for axis in reversed(range(self.depth)):
            if (size := self.shape[axis]) is None:
                leaf = tf.RaggedTensor.from_row_lengths(leaf, parts[axis], validate=False)
            else:
                rows = tf.cast(sizes(parts[axis])[0], tf.int64)
                leaf = tf.RaggedTensor.from_uniform_row_length(leaf, size, rows, validate=False)
        return leaf

    def holding(self, parts: Sequence[Any]) -> Rows:
        """Rows of the same form, with other tensors."""
        return replace(self, parts=parts)

    def gather(self, picks: Any) -> Rows:
        """The rows with these numbers, in this order."""
        parts = []
        for lengths in self.parts[: self.depth]:
            parts.append(picked := tf.gather(lengths, picks))
            starts, owner = tf.gather(tf.cumsum(lengths, exclusive=True), picks), owners(picked)
            picks = tf.gather(starts, owner) + places(picked, owner)
        return self.holding(parts + [tf.gather(part, picks) for part in self.parts[self.depth :]])

    def followed_by(self, other: Rows) -> Rows:
        """These rows, and then the other's."""
        return self.holding(
            [tf.concat(pair, 0) for pair in zip(self.parts, other.parts, strict=True)]
        )

    def blank(self, count: Any = None) -> Rows:
        """Rows of zeros, or empty ones."""
        first, *rest = self.parts
        shape = None if count is None else [count, *sizes(first)[1:]]
        zeros = tf.zeros_like(first) if shape is None else tf.zeros(shape, first.dtype)
        return self.holding([zeros, *(part[:0] for part in rest)])

    def where(self, keep: Any, otherwise: Rows) -> Rows:
        """Each of these rows where `keep` is true, and the other's row elsewhere."""
        if not self.depth:
            keep = keep[(..., *[None] * self.shape.rank)]
            return self.holding([tf.where(keep, self.parts[0], otherwise.parts[0])])
        count = tf.size(keep)
        return otherwise.followed_by(self).gather(tf.range(count) + count * tf.cast(keep, tf.int32))


def sizes(leaf: Any) -> list[Any]:
    """Each size as a number where it is known, and otherwise as a tensor."""
    return [tf.shape(leaf)[i] if size is None else size for i, size in enumerate(leaf.shape)]


def owners(lengths: Any) -> Any:
    """The row of each element."""
    return tf.repeat(tf.range(tf.size(lengths, tf.int64)), lengths)


def places(lengths: Any, owner: Any) -> Any:
    """The position of each element in its row."""
    starts = tf.gather(tf.cumsum(lengths, exclusive=True), owner)
    return tf.range(tf.size(owner, tf.int64)) - starts


def sparse(indices: Any, entries: Any, lead: list[Any], known: list[int | None], row: Rows) -> Any:
    """A sparse tensor of such rows. Its leading sizes are `lead`, and `known` before the run."""
    lead = [tf.cast(size, tf.int64) for size in lead]
    made = tf.SparseTensor(indices, entries, tf.concat([lead, row.extent], 0))
    made.set_shape([*known, *row.shape])
    return made
