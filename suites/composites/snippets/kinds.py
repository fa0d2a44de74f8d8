"""How each kind of composite value holds some values, and flags that say which of them to keep.

`pack` joins its components, `make` builds one from dense values and flags, and `read` gives those
back. An extension type also has `spec`, for an Input, and `statics`, for its static fields.
"""

import collections

import tensorflow as tf

from rnnconform.suites.composites.kinds import FEATURES, ROWS, STEPS


class AsTensor:
    @staticmethod
    def make(values, keep):
        return values

    @staticmethod
    def read(value, width):
        value = tf.convert_to_tensor(value)
        return value, tf.ones_like(value, "bool")


class AsTuple:
    @staticmethod
    def pack(values, keep):
        return values, keep

    @classmethod
    def make(cls, values, keep):
        return cls.pack(values=values, keep=tf.cast(keep, "float32"))

    @staticmethod
    def read(value, width):
        return value[0], value[1] > 0


class AsList(AsTuple):
    @staticmethod
    def pack(values, keep):
        return [values, keep]


class AsDict(AsTuple):
    # A dict is flattened in the order of its keys.
    @staticmethod
    def pack(keep, values):  # type: ignore[override]
        return {"values": values, "keep": keep}

    @staticmethod
    def read(value, width):
        return value["values"], value["keep"] > 0


Pair = collections.namedtuple("Pair", "values keep")


class AsNamedtuple(AsTuple):
    @staticmethod
    def pack(values, keep):
        return Pair(values, keep)

    @staticmethod
    def read(value, width):
        return value.values, value.keep > 0


class AsRagged:
    @staticmethod
    def pack(values, *splits):
        rows = tf.RaggedTensor.from_row_splits(values, splits[-1], validate=False)
        if len(splits) == 1:
            return rows
        return tf.RaggedTensor.from_uniform_row_length(rows, STEPS, validate=False)

    @staticmethod
    def make(values, keep):
        return tf.RaggedTensor.from_tensor(values, tf.reduce_sum(tf.cast(keep, "int64"), -1))

    @staticmethod
    def read(value, width):
        keep = tf.sequence_mask(value.row_lengths(), width)
        places = value.row_starts()[:, None] + tf.range(width, dtype="int64")
        return tf.gather(tf.pad(value.values, [[0, width]]), places), keep


class AsSparse:
    @staticmethod
    def pack(*parts):
        value = tf.SparseTensor(*parts)
        value.set_shape([ROWS, STEPS, FEATURES] if value.shape.rank == 3 else [ROWS, None])
        return value

    @staticmethod
    def make(values, keep):
        places = tf.where(keep)
        return tf.SparseTensor(places, tf.gather_nd(values, places), tf.shape(keep, "int64"))

    @staticmethod
    def read(value, width):
        def spread(entries):
            dense = tf.scatter_nd(value.indices, entries, value.dense_shape)
            return tf.ensure_shape(dense, [None, width])

        return spread(value.values), spread(tf.ones_like(value.values)) > 0


class Masked(tf.experimental.ExtensionType):
    values: tf.Tensor
    keep: tf.Tensor


class AsMasked:
    pack = make = Masked

    @staticmethod
    def read(value, width):
        return value.values, value.keep

    @staticmethod
    def spec(shape):
        return Masked.Spec(tf.TensorSpec(shape), tf.TensorSpec(shape, "bool"))

    @staticmethod
    def statics(value):
        return ()


class Shaped(tf.experimental.ExtensionType):
    values: tf.Tensor
    keep: tf.Tensor
    shape: tf.TensorShape
    dtype: tf.DType

    def __init__(self, values, keep):
        self.values, self.keep, self.shape, self.dtype = values, keep, values.shape, values.dtype


class AsShaped:
    pack = make = Shaped

    @staticmethod
    def read(value, width):
        return value.values, value.keep

    @staticmethod
    def spec(shape):
        values, keep = tf.TensorSpec(shape), tf.TensorSpec(shape, "bool")
        return Shaped.Spec(values, keep, tf.TensorShape(shape), tf.float32)

    @staticmethod
    def statics(value):
        return value.shape.rank, value.shape[-1], value.dtype.name


class Scaled(tf.experimental.ExtensionType):
    values: tf.Tensor
    scale: int


class Tagged(tf.experimental.ExtensionType):
    inner: Scaled
    counts: tf.Tensor
    tag: str


class AsTagged:
    @staticmethod
    def pack(values, counts):
        return Tagged(Scaled(values, 2), counts, "tag")

    @classmethod
    def make(cls, values, keep):
        return cls.pack(values, tf.cast(keep, "int32") * 3)

    @staticmethod
    def read(value, width):
        return value.inner.values * value.inner.scale / 2, tf.equal(value.counts, 3)

    @staticmethod
    def spec(shape):
        scaled = Scaled.Spec(tf.TensorSpec(shape), 2)
        return Tagged.Spec(scaled, tf.TensorSpec(shape, "int32"), "tag")

    @staticmethod
    def statics(value):
        return value.tag, value.inner.scale


def convertible(cls):
    def unbox(box, dtype=None, **_):
        return tf.cast(box.held * 1, dtype or box.dtype)

    tf.register_tensor_conversion_function(cls, unbox)
    return cls


@convertible
class Box:
    def __init__(self, held):
        self.held, self.shape, self.dtype = held, held.shape, held.dtype


class AsBox(AsTensor):
    pack = Box

    @staticmethod
    def make(values, keep):
        return Box(values)
