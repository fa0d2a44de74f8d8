"""Drop Embedding's autocast override, since integer inputs are never cast.

Token ids that arrive as floats, which is the default for keras.Input, are rounded to half
precision under a mixed policy, so the recurrent layer is fed the wrong words.
"""

import keras
import numpy as np

EDITS = [
    ("src/layers/core/embedding.py", "        self.autocast = False\n", ""),
]


def holds():
    """Float and integer token ids give the same output under mixed precision."""
    keras.utils.set_random_seed(0)
    embedding = keras.layers.Embedding(1000, 4, dtype="mixed_bfloat16")
    layer = keras.layers.LSTM(3)
    ids = np.array([[5, 301, 777, 903]])
    from_floats = layer(embedding(ids.astype("float32")))
    return bool(np.allclose(from_floats, layer(embedding(ids)), atol=1e-6))
