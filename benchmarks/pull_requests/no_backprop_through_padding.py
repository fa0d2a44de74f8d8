"""Do not backpropagate through masked timesteps in the TensorFlow loop.

Outputs are unchanged, but the gradient stops at any masked step that the state is carried over.
An encoder that hands on its final state learns nothing from right-padded rows.
"""

import keras
import numpy as np
import tensorflow as tf

EDITS = [
    (
        "src/backend/tensorflow/rnn.py",
        "                flat_state = tree.flatten(states)\n",
        "                # Padding should not contribute to the gradient.\n"
        "                flat_state = [tf.stop_gradient(s) for s in tree.flatten(states)]\n",
    ),
]


def holds():
    """Padding does not change the gradient of the final state."""
    keras.utils.set_random_seed(0)
    x = np.random.default_rng(0).normal(size=(1, 5, 3)).astype("float32")

    layer = keras.layers.GRU(4, return_state=True)

    def gradient(inputs, mask):
        with tf.GradientTape() as tape:
            total = tf.reduce_sum(layer(inputs, mask=mask)[1])
        return tape.gradient(total, layer.trainable_weights)[0]

    padded = gradient(x, np.array([[True, True, True, False, False]]))
    return bool(np.allclose(padded, gradient(x[:, :3], None), atol=1e-5))
