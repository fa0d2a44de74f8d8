"""Cells with one realistic mistake each."""

import keras
import numpy as np
from cells import Cell
from keras import ops


class Plain(Cell):
    def call(self, x, states):
        h = ops.tanh(self.affine(x, states[0]))
        return h, [h]


class ForgetsAnArgument(Cell):
    def __init__(self, leak=0.0, **kwargs):
        super().__init__(**kwargs)
        self.leak = leak

    def call(self, x, states):
        h = ops.tanh(self.affine(x, states[0])) + self.leak * states[0]
        return h, [h]


def forgets_an_argument():
    return ForgetsAnArgument(leak=0.5)


class NormalisesOverTheBatch(Cell):
    def call(self, x, states):
        z = self.affine(x, states[0])
        h = ops.tanh(z - ops.mean(z))
        return h, [h]


class ReadsTheFirstRowsState(Cell):
    def call(self, x, states):
        h = ops.tanh(self.affine(x, states[0][:1] + 0 * states[0]))
        return h, [h]


class AlwaysDrops(Plain):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.seeds = keras.random.SeedGenerator(1)

    def call(self, x, states):
        return super().call(keras.random.dropout(x, 0.5, seed=self.seeds), states)


class StopsAGradient(Cell):
    def call(self, x, states):
        h = ops.tanh(self.affine(x, ops.stop_gradient(states[0])))
        return h, [h]


class ReadsTheStaticBatchSize(Plain):
    def call(self, x, states):
        return super().call(x + ops.ones((x.shape[0], 1), x.dtype), states)


class HardCodesFloat32(Plain):
    def call(self, x, states):
        h, _ = super().call(x, states)
        h = ops.cast(h, "float32")
        return h, [h]


class DeclaresNoOutputSize(Plain):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        del self.output_size

    def call(self, x, states):
        h, states = super().call(x, states)
        return ops.concatenate([h, x], -1), states


class CountsStepsInPython(Plain):
    def get_initial_state(self, batch_size=None):
        self.step = 0
        return [ops.zeros((batch_size, self.units), self.compute_dtype)]

    def call(self, x, states):
        self.step += 1
        return super().call(x / self.step, states)


class UsesNumPy(Plain):
    def call(self, x, states):
        scale = np.abs(np.asarray(ops.convert_to_numpy(self.bias), "float32")).max() * 0 + 1
        return super().call(x * float(scale), states)


class KeepsAMatrixOutsideItsWeights(Plain):
    def build(self, shape):
        super().build(shape)
        self.projection = np.random.default_rng().normal(size=(shape[-1], shape[-1]))

    def call(self, x, states):
        return super().call(ops.matmul(x, ops.cast(self.projection, x.dtype)), states)


def raising_factory():
    raise RuntimeError("no GPU licence")


def wrong_step(x, states, weights):
    h = np.tanh(x @ weights[0] + states[0] @ weights[1].T + weights[2])
    return h, [h]


def stock_gru():
    return keras.layers.GRU(4)


def stock_lstm_cell():
    return keras.layers.LSTMCell(4)


class RemembersItsLastInput(Plain):
    last = 0.0

    def call(self, x, states):
        mixed, self.last = x + self.last, x
        return super().call(mixed, states)


class WritesIntoItsStates(Plain):
    def call(self, x, states):
        states[0], _ = super().call(x, states)
        return states[0], states


class RaisesInTraining(Plain):
    def call(self, x, states, training=False):
        if training:
            raise KeyError("rate")
        return super().call(x, states)


class StopsAGradientInTraining(Plain):
    def call(self, x, states, training=False):
        return super().call(x, [ops.stop_gradient(states[0])] if training else states)


class DropsAndStopsAGradient(AlwaysDrops):
    def call(self, x, states, training=False):
        if training:
            return super().call(x, [ops.stop_gradient(states[0])])
        return Plain.call(self, x, states)


class AddsALoss(Plain):
    def call(self, x, states):
        h, states = super().call(x, states)
        self.add_loss(0.01 * ops.sum(h**2))
        return h, states


class StaysInTraining(Plain):
    scale = 1.0

    def call(self, x, states, training=False):
        if training:
            self.scale = 2.0
        return super().call(x * self.scale, states)


class LayerWithABrokenConfig(keras.layers.RNN):
    def __init__(self, units, **kwargs):
        super().__init__(Plain(units), **kwargs)


class IgnoresItsMask(keras.layers.Layer):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.gru = keras.layers.GRU(4)

    def build(self, shape):
        self.gru.build(shape)

    def call(self, x, mask=None):
        return self.gru(x)
