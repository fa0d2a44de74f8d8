"""Compare against mask_value with a tolerance in Masking.

Real timesteps that lie very close to the mask value, such as readings in small physical units,
are treated as padding and skipped.
"""

import keras
import numpy as np

EDITS = [
    (
        "src/layers/core/masking.py",
        "        return ops.any(ops.not_equal(inputs, self.mask_value), axis=-1)\n",
        "        return ops.any(self._is_data(inputs), axis=-1)\n"
        "\n"
        "    def _is_data(self, inputs):\n"
        "        # Padding can pick up rounding error during preprocessing.\n"
        "        distance = ops.abs(ops.subtract(inputs, self.mask_value))\n"
        "        return ops.logical_not(ops.less(distance, backend.epsilon()))\n",
    ),
    (
        "src/layers/core/masking.py",
        "ops.not_equal(inputs, self.mask_value), axis=-1, keepdims",
        "self._is_data(inputs), axis=-1, keepdims",
    ),
]


def holds():
    """Tiny but nonzero timesteps reach the recurrent layer."""
    keras.utils.set_random_seed(0)
    x = np.random.default_rng(0).normal(size=(2, 4, 3)).astype("float32")

    layer = keras.layers.GRU(4)
    model = keras.Sequential([keras.layers.Masking(), keras.layers.Rescaling(1e9), layer])
    return bool(np.allclose(model(x * 1e-9), layer(x), atol=1e-4))
