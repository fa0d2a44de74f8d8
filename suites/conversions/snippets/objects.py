"""An array-like that refuses to become a tensor, and a layer that gives a Box."""

import tensorflow as tf
from keras import layers

from rnnconform.suites.composites.snippets.kinds import Box

seen: list[str] = []  # the names of the types that the layer and the loss have received


class Boxing(layers.Layer):
    def call(self, x):
        seen.append(type(x).__name__)
        return Box(tf.convert_to_tensor(x))


def mean_prediction(y, predicted):
    seen.append(type(predicted).__name__)
    return tf.reduce_mean(tf.convert_to_tensor(predicted))


def refusing_conversion(cls):
    def refuse(*args, **kwargs):
        raise RuntimeError("too large to convert")

    tf.register_tensor_conversion_function(cls, refuse)
    return cls


@refusing_conversion
class Lazy:
    def __init__(self, array):
        self.array, self.shape, self.dtype, self.ndim = array, array.shape, array.dtype, array.ndim

    def __len__(self):
        return len(self.array)

    def __getitem__(self, rows):
        return self.array[rows]
