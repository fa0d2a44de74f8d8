"""Reset stateful layers before validation so that training state does not leak into it.

Someone whose validation data continues the training series gets a val_loss computed from a cold
state, and early stopping and checkpoints follow that number.
"""

import keras
import numpy as np

EDITS = [
    (
        "src/backend/tensorflow/trainer.py",
        "                val_logs = self.evaluate(\n",
        "                for layer in self._flatten_layers(include_self=False):\n"
        '                    if getattr(layer, "stateful", False):\n'
        "                        layer.reset_state()\n"
        "                val_logs = self.evaluate(\n",
    ),
]


def holds():
    """Validation in fit() goes on from the state that training left."""
    keras.utils.set_random_seed(0)
    x = np.random.default_rng(0).normal(size=(4, 3, 2)).astype("float32")

    y = np.ones((4, 3), "float32")
    layer = keras.layers.SimpleRNN(3, stateful=True)
    model = keras.Sequential([keras.Input((3, 2), batch_size=2), layer])
    model.compile(keras.optimizers.SGD(0.0), "mse")
    model(x[:2])
    expected = np.mean((model(x[2:]).numpy() - y[2:]) ** 2)
    layer.reset_state()
    history = model.fit(x, y, batch_size=2, shuffle=False, validation_split=0.5, verbose=0)
    return bool(np.isclose(history.history["val_loss"][0], expected, atol=1e-5))
