"""Leave the backward layer out of Bidirectional's config when it mirrors the forward one.

A custom backward layer of the same class and width but with another activation is taken for a
mirror, so the saved model reloads without an error and predicts differently.
"""

import tempfile
from pathlib import Path

import keras
import numpy as np

EDITS = [
    (
        "src/layers/rnn/bidirectional.py",
        "        base_config = super().get_config()\n",
        "        fwd, bwd = self.forward_layer, self.backward_layer\n"
        "        if (\n"
        "            type(fwd) is type(bwd)\n"
        '            and hasattr(fwd, "units")\n'
        "            and fwd.units == bwd.units\n"
        "            and bwd.go_backwards\n"
        "        ):\n"
        "            # `__init__` recreates it from the forward layer.\n"
        '            del config["backward_layer"]\n'
        "        base_config = super().get_config()\n",
    ),
]


def holds():
    """A model with a custom backward layer predicts the same after save and load."""
    keras.utils.set_random_seed(0)
    x = np.random.default_rng(0).normal(size=(2, 5, 3)).astype("float32")

    backward = keras.layers.LSTM(4, activation="relu", go_backwards=True)
    layer = keras.layers.Bidirectional(keras.layers.LSTM(4), backward_layer=backward)
    model = keras.Sequential([keras.Input((5, 3)), layer])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.keras"
        model.save(path)
        loaded = keras.saving.load_model(path)
    return bool(np.allclose(loaded(x), model(x), atol=1e-6))
