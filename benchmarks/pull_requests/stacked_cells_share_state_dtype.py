"""Create every stacked cell's initial state in the stack's compute dtype.

The states are rebuilt as zeros of the right dtype, so a custom cell whose get_initial_state()
is learned or nonzero starts from zeros once it is put in a stack.
"""

import keras
import numpy as np

EDITS = [
    (
        "src/layers/rnn/stacked_rnn_cells.py",
        "        return initial_states\n",
        "        # The loop needs all of its states in one dtype.\n"
        "        return tree.map_structure(\n"
        "            lambda s: ops.zeros_like(s, dtype=self.compute_dtype),\n"
        "            initial_states,\n"
        "        )\n",
    ),
]


def holds():
    """A stack of cells matches the same cells run as separate layers."""
    keras.utils.set_random_seed(0)
    x = np.random.default_rng(0).normal(size=(2, 3, 3)).astype("float32")

    class WarmCell(keras.layers.GRUCell):
        def get_initial_state(self, batch_size=None):
            return [keras.ops.ones((batch_size, self.units))]

    first, second = WarmCell(4), keras.layers.GRUCell(2)
    stacked = keras.layers.RNN([first, second])(x)
    separate = keras.layers.RNN(second)(keras.layers.RNN(first, return_sequences=True)(x))
    return bool(np.allclose(stacked, separate, atol=1e-5))
