"""Bound the LSTM carry state so that it cannot overflow in half precision.

An LSTM that counts over a long sequence loses whatever it had accumulated past the bound, in
every dtype, so both its returned carry and its later outputs are wrong.
"""

import keras
import numpy as np

EDITS = [
    (
        "src/layers/rnn/lstm.py",
        "        h = o * self.activation(c)\n",
        "        # tanh is long saturated here; keep the carry from growing forever.\n"
        "        c = ops.clip(c, -100.0, 100.0)\n"
        "        h = o * self.activation(c)\n",
    ),
]


def holds():
    """With its gates open, an LSTM's carry counts 150 steps."""
    keras.utils.set_random_seed(0)
    layer = keras.layers.LSTM(1, return_state=True)
    layer.build((1, 150, 1))
    layer.set_weights([np.zeros((1, 4)), np.zeros((1, 4)), np.full(4, 20.0)])
    _, _, carry = layer(np.zeros((1, 150, 1), "float32"))
    return bool(np.allclose(carry, 150.0, atol=0.01))
