"""Have TimeDistributed report the masking support of the layer it wraps.

A per-frame encoder that knows nothing of masks, such as Flatten or a convolution, now ends the
time mask, and the recurrent layer after it reads the padding.
"""

import keras
import numpy as np

EDITS = [
    (
        "src/layers/rnn/time_distributed.py",
        "self.supports_masking = True",
        "self.supports_masking = layer.supports_masking",
    ),
]


def holds():
    """The time mask survives a wrapped layer that does not support masking."""
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [
            keras.layers.Embedding(9, 4, mask_zero=True),
            keras.layers.TimeDistributed(keras.layers.Reshape((2, 2))),
            keras.layers.TimeDistributed(keras.layers.Flatten()),
            keras.layers.GRU(3),
        ]
    )
    padded = model(np.array([[1, 2, 3, 0, 0]]))
    return bool(np.allclose(padded, model(np.array([[1, 2, 3]])), atol=1e-6))
