"""Skip the while loop when an RNN is fed one timestep.

Someone who streams a padded batch through a stateful layer one step at a time sees the padding
advance the state, because the fast path never looks at the mask.
"""

import keras
import numpy as np

EDITS = [
    (
        "src/layers/rnn/rnn.py",
        "        return backend.rnn(\n",
        "        if sequences.shape[1] == 1:\n"
        "            # Step-by-step decoding: no need to set up a loop.\n"
        "            output, states = step(sequences[:, 0], tuple(initial_state))\n"
        "            if len(states) == len(initial_state):\n"
        "                return output, ops.expand_dims(output, 1), states\n"
        "\n"
        "        return backend.rnn(\n",
    ),
]


def holds():
    """Streaming a masked batch step by step ends in the same state as one call."""
    keras.utils.set_random_seed(0)
    x = np.random.default_rng(0).normal(size=(2, 4, 3)).astype("float32")

    mask = np.array([[True, True, True, True], [True, True, False, False]])
    layer = keras.layers.GRU(4, stateful=True)
    layer(x, mask=mask)
    whole = layer.states[0].numpy()
    layer.reset_state()
    for t in range(4):
        layer(x[:, t : t + 1], mask=mask[:, t : t + 1])
    return bool(np.allclose(layer.states[0].numpy(), whole, atol=1e-5))
