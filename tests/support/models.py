"""Models of the kinds that people check, some of them with a fault of their own."""

import keras
from keras import layers, ops


def tagger():
    model = keras.Sequential(
        [
            keras.Input((None,), dtype="int32", name="words"),
            layers.Embedding(50, 4, mask_zero=True, embeddings_initializer="random_normal"),
            layers.LayerNormalization(),
            layers.Bidirectional(layers.LSTM(4, return_sequences=True), name="first"),
            layers.Bidirectional(
                layers.GRU(4, bias_initializer="ones", return_sequences=True), name="second"
            ),
            layers.Dense(5, activation="softmax"),
        ]
    )
    model.compile("sgd", "sparse_categorical_crossentropy")
    return model


def classifier(between=(), steps=None):
    """Nothing reads the mask after its recurrent layer, so Keras 3.16 computes it rightly."""
    return keras.Sequential(
        [
            keras.Input((steps,), dtype="int32", name="words"),
            layers.Embedding(50, 4, mask_zero=True, embeddings_initializer="glorot_normal"),
            *between,
            layers.GRU(4, name="reader"),
            layers.Dense(2),
        ]
    )


class Scale(layers.Layer):
    """It does not say that it supports masking."""

    def call(self, x):
        return 2 * x


class Centre(layers.Layer):
    def call(self, x):
        return x - ops.mean(x, axis=0)


class LeakyCell(layers.Layer):
    state_size = 3

    def build(self, shape):
        self.kernel = self.add_weight((shape[-1], 3))

    def call(self, x, states):
        h = 0.5 * states[0] + ops.tanh(ops.matmul(x, self.kernel))
        return h, [h]


def with_own_cell():
    return keras.Sequential([keras.Input((5, 2)), layers.RNN(LeakyCell(), name="leaky")])


def forecaster(after=()):
    stateful = layers.LSTM(4, stateful=True, name="memory")
    return keras.Sequential([keras.Input((6, 2), batch_size=3), stateful, *after])


def chaotic(steps=300):
    """Its gain is so high that a difference of one rounding grows to the size of the output."""
    strong = keras.initializers.RandomNormal(stddev=1.0, seed=0)
    layer = layers.LSTM(64, recurrent_initializer=strong, name="wild")
    return keras.Sequential([keras.Input((steps, 2)), layer])


class Subclassed(keras.Model):
    """It uses one layer twice, inside a model of its own."""

    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.inner = keras.Sequential([layers.GRU(3, name="shared")])

    def call(self, inputs):
        return self.inner(inputs["left"]) - self.inner(inputs["right"])
