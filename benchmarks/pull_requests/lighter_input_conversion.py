"""Cut per-argument overhead from input conversion in Layer.__call__.

The mask is no longer copied to an input that had to be cast, so a recurrent layer whose dtype
differs from that of the layer before it silently reads the padding.
"""

import keras
import numpy as np

EDITS = [
    (
        "src/layers/layer.py",
        "            # Prevent _keras_mask from disappearing\n"
        "            mask = backend.get_keras_mask(x)\n"
        "            y = self",
        "            return self",
    ),
    (
        "src/layers/layer.py",
        "            if mask is not None:\n"
        "                backend.set_keras_mask(y, mask)\n"
        "            return y\n",
        "",
    ),
]


def holds():
    """A float32 LSTM after a mixed-precision embedding skips the padding."""
    keras.utils.set_random_seed(0)
    embedding = keras.layers.Embedding(9, 4, mask_zero=True, dtype="mixed_float16")
    layer = keras.layers.LSTM(3, dtype="float32")
    padded = layer(embedding(np.array([[1, 2, 3, 0, 0]])))
    return bool(np.allclose(padded, layer(embedding(np.array([[1, 2, 3]]))), atol=1e-6))
