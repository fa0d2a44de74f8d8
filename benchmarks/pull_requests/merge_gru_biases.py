"""Add the two GRU bias rows once instead of gate by gate.

In a GRU with recurrent dropout, the candidate's recurrent bias is no longer scaled by the reset
gate. New layers have zero biases and look fine; trained weights give different predictions.
"""

import keras
import numpy as np

EDITS = [
    (
        "src/layers/rnn/gru.py",
        "                x_z += input_bias[: self.units]\n",
        "                if self.reset_after:\n"
        "                    input_bias = input_bias + recurrent_bias\n"
        "                x_z += input_bias[: self.units]\n",
    ),
    (
        "src/layers/rnn/gru.py",
        "            if self.reset_after and self.use_bias:\n"
        "                recurrent_z += recurrent_bias[: self.units]\n"
        "                recurrent_r += recurrent_bias[self.units : self.units * 2]\n",
        "",
    ),
    (
        "src/layers/rnn/gru.py",
        "                if self.use_bias:\n"
        "                    recurrent_h += recurrent_bias[self.units * 2 :]\n",
        "",
    ),
]


def holds():
    """Recurrent dropout makes no difference at inference."""
    keras.utils.set_random_seed(0)
    x = np.random.default_rng(0).normal(size=(2, 5, 3)).astype("float32")

    plain = keras.layers.GRU(4, bias_initializer="ones")
    dropped = keras.layers.GRU(4, recurrent_dropout=0.2)
    expected = plain(x)
    dropped.build(x.shape)
    dropped.set_weights(plain.get_weights())
    return bool(np.allclose(dropped(x), expected, atol=1e-5))
