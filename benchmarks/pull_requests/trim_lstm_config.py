"""Keep only LSTM's own constructor arguments in its config.

An LSTM made with zero_output_for_mask=True loses the setting when it is saved or cloned, and
then repeats its last output over the padding instead of giving zeros.
"""

import keras
import numpy as np

EDITS = [
    (
        "src/layers/rnn/lstm.py",
        '        del base_config["cell"]\n',
        '        for key in ("cell", "zero_output_for_mask"):\n            del base_config[key]\n',
    ),
]


def holds():
    """A layer rebuilt from its config still gives zeros at masked steps."""
    keras.utils.set_random_seed(0)
    x = np.random.default_rng(0).normal(size=(1, 4, 3)).astype("float32")

    layer = keras.layers.LSTM(4, return_sequences=True, zero_output_for_mask=True)
    rebuilt = keras.layers.LSTM.from_config(layer.get_config())
    output = rebuilt(x, mask=np.array([[True, True, False, False]])).numpy()
    return bool(np.all(output[:, 2:] == 0))
