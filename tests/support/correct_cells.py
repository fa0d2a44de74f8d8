"""Cells and layers that are right, though they behave differently in training or have no cell."""

import keras
from broken_cells import Plain


class BatchNormalised(Plain):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.norm = keras.layers.BatchNormalization(dtype=self.dtype_policy)

    def build(self, shape):
        super().build(shape)
        self.norm.build((shape[0], self.units))

    def call(self, x, states, training=False):
        h = keras.ops.tanh(self.norm(self.affine(x, states[0]), training=training))
        return h, [h]


class Dropping(Plain):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.dropout = keras.layers.Dropout(0.3, dtype=self.dtype_policy)

    def call(self, x, states, training=False):
        return super().call(self.dropout(x, training=training), states)


def lstm_with_dropout():
    return keras.layers.LSTM(4, dropout=0.3, recurrent_dropout=0.3)


def bidirectional_lstm():
    return keras.layers.Bidirectional(keras.layers.LSTM(4))


def stateful_bidirectional_gru():
    gru = keras.layers.GRU(4, return_sequences=True, stateful=True)
    return keras.layers.Bidirectional(gru, merge_mode=None)
