"""Avoid applying the mask twice in weighted metrics.

The later masking step that this relies on never sees the prediction's mask, so weighted metrics
of a padded sequence model include the padding whenever sample weights are given.
"""

import keras
import numpy as np

EDITS = [
    (
        "src/metrics/reduction_metrics.py",
        "        mask = backend.get_keras_mask(y_pred)\n",
        "        # `reduce_to_samplewise_values` already masks explicit weights.\n"
        "        mask = backend.get_keras_mask(y_pred) if sample_weight is None else None\n",
    ),
]


def holds():
    """Weights of one leave a masked metric unchanged."""
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [
            keras.layers.Embedding(9, 4, mask_zero=True),
            keras.layers.SimpleRNN(2, return_sequences=True),
        ]
    )
    model.compile(loss="mse", weighted_metrics=["mae"], run_eagerly=True)
    x = np.array([[1, 2, 0, 0], [3, 4, 5, 0]])
    y = np.ones((2, 4, 2), "float32")
    y[x == 0] = 9.0
    plain = model.test_on_batch(x, y, return_dict=True)
    weighted = model.test_on_batch(x, y, np.ones((2, 4), "float32"), return_dict=True)
    return bool(np.isclose(plain["mae"], weighted["mae"], atol=1e-5))
