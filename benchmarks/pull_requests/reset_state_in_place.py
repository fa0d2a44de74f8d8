"""Zero RNN states in place instead of allocating a new tensor.

Once a NaN reading has reached a stateful layer, reset_state() no longer clears it, and every
later sequence comes out as NaN.
"""

import keras
import numpy as np

EDITS = [
    ("src/layers/rnn/rnn.py", "v.assign(ops.zeros_like(v.value))", "v.assign_sub(v.value)"),
]


def holds():
    """After reset_state(), nothing of the earlier input is left."""
    keras.utils.set_random_seed(0)
    x = np.random.default_rng(0).normal(size=(2, 4, 3)).astype("float32")

    layer = keras.layers.LSTM(4, stateful=True)
    expected = layer(x)
    bad = x.copy()
    bad[0, 1, 0] = np.nan
    layer(bad)
    layer.reset_state()
    return bool(np.allclose(layer(x), expected, atol=1e-6))
