"""The composite values of the matrix.

Each kind holds some values and says which of them to keep, so that every component affects the
numbers. Its program text defines `pack`, which joins components, `make`, which does so from
dense values and flags, and `read`, which gives those back.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import autograd.numpy as np

from rnnconform.reference_impl.oracle.activations import Array


@dataclass(frozen=True)
class Kind:
    """Holds the values and the flags as two dense components."""

    text: str
    type_name: str
    values_at: int = 0  # among the components
    flagged: bool = True  # otherwise every value is kept

    def settled(self, keep: Array) -> Array:
        """The flags that this kind can hold."""
        return keep if self.flagged else np.ones_like(keep)

    def components(self, values: Array, keep: Array) -> list[Array]:
        """In the order of tf.nest.flatten with expand_composites."""
        if not self.flagged:
            return [values]
        return [values, keep.astype("float32")][:: -1 if self.values_at else 1]

    def described(self, shape: Sequence[int]) -> Any:
        """What the program's `describe` gives for a value of this shape."""
        return self.type_name

    def symbol(self, shape: Sequence[int | None], maker: str) -> str:
        symbol = f"keras.Input({tuple(shape[1:])}, {shape[0]})"
        return f"pack({symbol}, {symbol})" if self.flagged else symbol


class Extension(Kind):
    def described(self, shape: Sequence[int]) -> Any:
        statics = {"Shaped": (len(shape), shape[-1], "float32"), "Tagged": ("tag", 2)}
        return self.type_name, *statics.get(self.type_name, ())

    def components(self, values: Array, keep: Array) -> list[Array]:
        return [values, keep.astype("int32") * 3 if self.type_name == "Tagged" else keep]

    def symbol(self, shape: Sequence[int | None], maker: str) -> str:
        values, keep = f"tf.TensorSpec({shape})", f"tf.TensorSpec({shape}, 'bool')"
        return f"{maker}.Input(type_spec=spec({shape}, {values}, {keep}))"


class Ragged(Kind):
    def settled(self, keep: Array) -> Array:
        return np.arange(keep.shape[-1]) < keep.sum(-1, keepdims=True)

    def components(self, values: Array, keep: Array) -> list[Array]:
        uniform = [np.arange(len(keep) + 1) * keep.shape[1]] * (keep.ndim == 3)
        return [values[np.nonzero(keep)], *uniform, np.cumsum(np.append(0, keep.sum(-1)))]

    def symbol(self, shape: Sequence[int | None], maker: str) -> str:
        return f"keras.Input({(*shape[1:-1], None)}, {shape[0]}, ragged=True)"


class Sparse(Kind):
    def components(self, values: Array, keep: Array) -> list[Array]:
        return [np.argwhere(keep), values[np.nonzero(keep)], np.array(keep.shape)]

    def symbol(self, shape: Sequence[int | None], maker: str) -> str:
        return f"keras.Input({tuple(shape[1:])}, {shape[0]}, sparse=True)"


def _nest(pack: str, read: str, type_name: str, before: str = "", values_at: int = 0) -> Kind:
    first = "keep, values" if values_at else "values, keep"
    text = (
        f"{before}pack = lambda {first}: {pack}\n"
        f"make = lambda values, keep: pack(values=values, keep=tf.cast(keep, 'float32'))\n"
        f"read = lambda value, width: ({read.format('values', 0)}, {read.format('keep', 1)} > 0)"
    )
    return Kind(text, type_name, values_at)


PLAIN = "pack = make = lambda values, keep=None: values\n"
ALL_KEPT = "read = lambda value, width: (value * 1, tf.ones_like(value, 'bool'))"
BOX = """\
class Box:
    def __init__(self, held):
        self.held, self.shape, self.dtype = held, held.shape, held.dtype
unbox = lambda box, dtype=None, **_: tf.cast(box.held * 1, dtype or box.dtype)
tf.register_tensor_conversion_function(Box, unbox)
"""
CONVERTIBLE = f"""\
{BOX}pack = make = lambda values, keep=None: Box(values)
read = lambda value, width: (x := tf.convert_to_tensor(value), tf.ones_like(x, 'bool'))"""

MASKED = """\
class Masked(tf.experimental.ExtensionType):
    values: tf.Tensor
    keep: tf.Tensor
"""
READ_FIELDS = "read = lambda value, width: (value.values, value.keep)\n"
SHAPED = """\
class Shaped(tf.experimental.ExtensionType):
    values: tf.Tensor
    keep: tf.Tensor
    shape: tf.TensorShape
    dtype: tf.DType
    def __init__(self, values, keep):
        self.values, self.keep, self.shape, self.dtype = values, keep, values.shape, values.dtype
pack = make = Shaped
spec = lambda shape, values, keep: Shaped.Spec(values, keep, tf.TensorShape(shape), tf.float32)
statics = lambda value: (value.shape.rank, value.shape[-1], value.dtype.name)
"""
TAGGED = """\
class Scaled(tf.experimental.ExtensionType):
    values: tf.Tensor
    scale: int
class Tagged(tf.experimental.ExtensionType):
    inner: Scaled
    counts: tf.Tensor
    tag: str
pack = lambda values, counts: Tagged(Scaled(values, 2), counts, "tag")
make = lambda values, keep: pack(values, tf.cast(keep, "int32") * 3)
read = lambda value, width: (value.inner.values * value.inner.scale / 2, tf.equal(value.counts, 3))
def spec(shape, values, keep):
    return Tagged.Spec(Scaled.Spec(values, 2), tf.TensorSpec(shape, "int32"), "tag")
statics = lambda value: (value.tag, value.inner.scale)
"""
RAGGED = """\
def pack(values, *splits):
    rows = tf.RaggedTensor.from_row_splits(values, splits[-1], validate=False)
    if len(splits) == 1:
        return rows
    return tf.RaggedTensor.from_uniform_row_length(rows, STEPS, validate=False)
def make(values, keep):
    return tf.RaggedTensor.from_tensor(values, tf.reduce_sum(tf.cast(keep, "int64"), -1))
def read(value, width):
    keep = tf.sequence_mask(value.row_lengths(), width)
    places = value.row_starts()[:, None] + tf.range(width, dtype="int64")
    return tf.gather(tf.pad(value.values, [[0, width]]), places), keep
"""
SPARSE = """\
def pack(*parts):
    value = tf.SparseTensor(*parts)
    value.set_shape([ROWS, STEPS, FEATURES] if value.shape.rank == 3 else [ROWS, None])
    return value
def make(values, keep):
    return tf.SparseTensor(at := tf.where(keep), tf.gather_nd(values, at), tf.shape(keep, "int64"))
def read(value, width):
    def spread(entries):
        dense = tf.scatter_nd(value.indices, entries, value.dense_shape)
        return tf.ensure_shape(dense, [None, width])
    return spread(value.values), spread(tf.ones_like(value.values)) > 0
"""
PAIR = "import collections\nPair = collections.namedtuple('Pair', 'values keep')\n"

DENSE = Kind(PLAIN + ALL_KEPT, "Tensor", flagged=False)
KINDS: dict[str, Kind] = {
    "dense": DENSE,
    "tuple": _nest("(values, keep)", "value[{1}]", "tuple"),
    "list": _nest("[values, keep]", "value[{1}]", "list"),
    "dict": _nest("dict(values=values, keep=keep)", "value[{0!r}]", "dict", "", 1),
    "namedtuple": _nest("Pair(values, keep)", "value.{0}", "Pair", PAIR),
    "in_step": Ragged(RAGGED, "RaggedTensor"),
    "in_time": DENSE,
    "sparse": Sparse(SPARSE, "SparseTensor", values_at=1),
    "masked": Extension(
        f"{MASKED}pack = make = Masked\n{READ_FIELDS}"
        "spec = lambda shape, values, keep: Masked.Spec(values, keep)\nstatics = lambda value: ()",
        "Masked",
    ),
    "shaped": Extension(SHAPED + READ_FIELDS, "Shaped"),
    "tagged": Extension(TAGGED, "Tagged"),
    "convertible": Kind(CONVERTIBLE, "Tensor", flagged=False),
}
