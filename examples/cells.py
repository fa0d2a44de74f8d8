"""Five cells for Keras 3, written from published equations. Try `rnnconform check cells:IndRNN`."""

import keras
import numpy as np
import tensorflow as tf
from keras import ops


class Cell(keras.layers.Layer):
    """What the five share: a width, and one affine map of the input and the state."""

    gates = 1

    def __init__(self, units=4, **kwargs):
        super().__init__(**kwargs)
        self.units = self.state_size = self.output_size = units

    def build(self, shape):
        wide = self.gates * self.units
        self.kernel = self.add_weight((shape[-1], wide), name="kernel")
        self.recurrent = self.add_weight((self.units, wide), name="recurrent")
        self.bias = self.add_weight((wide,), "zeros", name="bias")

    def affine(self, x, h):
        return ops.matmul(x, self.kernel) + ops.matmul(h, self.recurrent) + self.bias

    def get_config(self):
        return {**super().get_config(), "units": self.units}


class Peephole(Cell):
    """An LSTM whose gates see the memory (Gers and Schmidhuber, 2000)."""

    gates = 4

    def __init__(self, units=4, **kwargs):
        super().__init__(units, **kwargs)
        self.state_size = [units, units]

    def build(self, shape):
        super().build(shape)
        self.peep = self.add_weight((3, self.units), name="peep")

    def call(self, x, states):
        h, c = states
        i, f, g, o = ops.split(self.affine(x, h), 4, axis=-1)
        admit, keep = ops.sigmoid(i + c * self.peep[0]), ops.sigmoid(f + c * self.peep[1])
        c = keep * c + admit * ops.tanh(g)
        h = ops.sigmoid(o + c * self.peep[2]) * ops.tanh(c)
        return h, [h, c]


class LayerNormalised(Cell):
    """A plain RNN that normalises its summed inputs (Ba, Kiros and Hinton, 2016)."""

    def __init__(self, units=4, **kwargs):
        super().__init__(units, **kwargs)
        self.norm = keras.layers.LayerNormalization(dtype=self.dtype_policy)

    def build(self, shape):
        super().build(shape)
        self.norm.build((shape[0], self.units))

    def call(self, x, states):
        h = ops.tanh(self.norm(self.affine(x, states[0])))
        return h, [h]


class MinimalGated(Cell):
    """One gate both resets and updates (Zhou, Wu, Zhang and Zhou, 2016)."""

    gates = 2

    def call(self, x, states):
        (h,) = states
        f = ops.sigmoid(self.affine(x, h)[:, : self.units])
        h = (1 - f) * h + f * ops.tanh(self.affine(x, f * h)[:, self.units :])
        return h, [h]


def minimal_gated_step(x, states, weights):
    """The same in NumPy, for `--step cells:minimal_gated_step`."""
    (h,), (kernel, recurrent, bias) = states, weights
    (kernel_f, kernel_h), (recurrent_f, recurrent_h) = np.hsplit(kernel, 2), np.hsplit(recurrent, 2)
    bias_f, bias_h = np.split(bias, 2)
    f = 1 / (1 + np.exp(-(x @ kernel_f + h @ recurrent_f + bias_f)))
    h = (1 - f) * h + f * np.tanh(x @ kernel_h + (f * h) @ recurrent_h + bias_h)
    return h, [h]


class IndRNN(Cell):
    """Each unit recurs only on itself (Li, Li, Cook, Zhu and Gao, 2018)."""

    def build(self, shape):
        self.kernel = self.add_weight((shape[-1], self.units), name="kernel")
        self.recurrent = self.add_weight((self.units,), name="recurrent")
        self.bias = self.add_weight((self.units,), "zeros", name="bias")

    def call(self, x, states):
        h = ops.relu(ops.matmul(x, self.kernel) + states[0] * self.recurrent + self.bias)
        return h, [h]


class Average(tf.experimental.ExtensionType):
    hidden: tf.Tensor
    weighted: tf.Tensor
    weight: tf.Tensor


class WeightedAverage(Cell):
    """A running weighted average, whose state is composite (Ostmeyer and Cowell, 2017)."""

    gates = 3

    def get_initial_state(self, batch_size):
        zeros = tf.zeros((batch_size, self.units), self.compute_dtype)
        return Average(zeros, zeros, zeros)

    def call(self, x, state):
        u, g, a = ops.split(self.affine(x, state.hidden), 3, axis=-1)
        weighted = state.weighted + u * ops.tanh(g) * ops.exp(a)
        weight = state.weight + ops.exp(a)
        h = ops.tanh(weighted / weight)
        return h, Average(h, weighted, weight)
