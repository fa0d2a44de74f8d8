"""Stop the TensorFlow RNN loop after the longest sequence in the batch.

The length is taken as the count of unmasked steps, so when every row of a batch has left
padding or a gap, a forward layer that returns only its last output drops the final real steps.
"""

import keras
import numpy as np

EDITS = [
    (
        "src/backend/tensorflow/rnn.py",
        "            mask_ta = mask_ta.unstack(mask)\n",
        "            mask_ta = mask_ta.unstack(mask)\n"
        "\n"
        "            if not (return_all_outputs or go_backwards or zero_output_for_mask):\n"
        "                # Steps past the longest sequence change nothing.\n"
        "                lengths = tf.reduce_sum(tf.cast(mask, tf.int32), axis=0)\n"
        "                longest = tf.maximum(tf.reduce_max(lengths), 1)\n"
        '                while_loop_kwargs["cond"] = lambda time, *_: time < longest\n',
    ),
]


def holds():
    """Left padding does not change the last output."""
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.layers.Embedding(9, 3, mask_zero=True), keras.layers.LSTM(4)])
    padded = model(np.array([[0, 0, 1, 2, 3], [0, 0, 4, 5, 6]]))
    plain = model(np.array([[1, 2, 3], [4, 5, 6]]))
    return bool(np.allclose(padded, plain, atol=1e-6))
