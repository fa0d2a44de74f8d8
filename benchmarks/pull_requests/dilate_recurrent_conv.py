"""Honor dilation_rate in ConvLSTM's recurrent convolution.

Existing dilated ConvLSTM weights load without complaint and predict something else from the
second frame on.
"""

import keras
import numpy as np

EDITS = [
    (
        "src/layers/rnn/conv_lstm.py",
        'x, w, strides=strides, padding="same", data_format=self.data_format',
        "x,\n"
        "            w,\n"
        "            strides=strides,\n"
        '            padding="same",\n'
        "            data_format=self.data_format,\n"
        "            dilation_rate=self.dilation_rate,",
    ),
]


def holds():
    """Dilation applies to the input convolution only, so it is moot on zero input."""
    keras.utils.set_random_seed(0)
    x = np.zeros((1, 2, 7, 1), "float32")
    rng = np.random.default_rng(0)
    state = [keras.ops.array(rng.normal(size=(1, 7, 2)), "float32") for _ in range(2)]
    plain = keras.layers.ConvLSTM1D(2, 3, padding="same")
    dilated = keras.layers.ConvLSTM1D(2, 3, padding="same", dilation_rate=2)
    expected = plain(x, initial_state=state)
    dilated.build(x.shape)
    dilated.set_weights(plain.get_weights())
    return bool(np.allclose(dilated(x, initial_state=state), expected, atol=1e-5))
