"""Only clear the cells' dropout masks after a training call.

Masks are still drawn at inference and now stay cached. A custom loop that validates and then
trains on another batch size fails on the stale mask.
"""

import keras
import numpy as np

EDITS = [
    (
        "src/layers/rnn/rnn.py",
        "        self._maybe_reset_dropout_masks(self.cell)\n",
        "        if training:\n            self._maybe_reset_dropout_masks(self.cell)\n",
    ),
]


def holds():
    """An inference call does not constrain the batch size of the next training call."""
    keras.utils.set_random_seed(0)
    x = np.random.default_rng(0).normal(size=(5, 4, 3)).astype("float32")

    layer = keras.layers.LSTM(4, dropout=0.3, seed=1)
    layer(x[:2], training=False)
    return bool(layer(x, training=True).shape == (5, 4))
