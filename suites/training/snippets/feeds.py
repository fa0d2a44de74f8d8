"""The ways in which a list of batches reaches a model. A batch is a tuple of arrays."""

import itertools

import keras
import numpy as np
import tensorflow as tf


def as_arrays(batches):
    return tuple(np.concatenate(parts) for parts in zip(*batches, strict=True))


def as_dataset(batches, shapes):
    specs = [tf.TensorSpec(shape, a.dtype) for shape, a in zip(shapes, batches[0], strict=True)]
    return tf.data.Dataset.from_generator(lambda: iter(batches), output_signature=tuple(specs))


def as_generator(batches):
    yield from itertools.cycle(batches)


def as_pydataset(batches):
    class Batches(keras.utils.Sequence):  # Keras 3 also calls it PyDataset
        def __len__(self):
            return len(batches)

        def __getitem__(self, index):
            return batches[index]

    return Batches()
