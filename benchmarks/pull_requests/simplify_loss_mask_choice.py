"""Simplify how Loss picks its mask.

A tagger that uses both a padding mask and ignore_class now keeps only the ignore_class mask, so
padded steps count toward its loss.
"""

import keras
import numpy as np

EDITS = [
    (
        "src/losses/loss.py",
        "            if in_mask is not None and out_mask is not None:\n"
        "                mask = in_mask & out_mask\n"
        "            elif in_mask is not None:\n"
        "                mask = in_mask\n"
        "            elif out_mask is not None:\n",
        "            if out_mask is not None:\n",
    ),
    ("src/losses/loss.py", "                mask = None\n", "                mask = in_mask\n"),
]


def holds():
    """Padding does not change a loss that has ignore_class set."""
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [
            keras.layers.Embedding(9, 4, mask_zero=True, embeddings_initializer="glorot_normal"),
            keras.layers.GRU(3, return_sequences=True),
        ]
    )
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True, ignore_class=-1)
    padded = loss(np.array([[1, -1, 2, 0, 0]]), model(np.array([[1, 2, 3, 0, 0]])))
    plain = loss(np.array([[1, -1, 2]]), model(np.array([[1, 2, 3]])))
    return bool(np.isclose(padded, plain, atol=1e-5))
