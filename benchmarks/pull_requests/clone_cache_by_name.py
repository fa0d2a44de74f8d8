"""Key clone_model's layer cache by name rather than by id().

Names are unique only within one model. A recursive clone of two submodels that each have a
layer of the same name ties the two recurrent layers to one set of weights.
"""

import keras
import numpy as np

EDITS = [
    (
        "src/models/cloning.py",
        "        if id(layer) in cache:\n            return cache[id(layer)]\n",
        "        # An id can be reused once its object has been collected.\n"
        "        if layer.name in cache:\n"
        "            return cache[layer.name]\n",
    ),
    (
        "src/models/cloning.py",
        "id(layer)] = clone\n                return clone\n            elif",
        "layer.name] = clone\n                return clone\n            elif",
    ),
    (
        "src/models/cloning.py",
        "id(layer)] = clone\n                return clone\n        clone",
        "layer.name] = clone\n                return clone\n        clone",
    ),
    (
        "src/models/cloning.py",
        "id(layer)] = clone\n        return",
        "layer.name] = clone\n        return",
    ),
]


def holds():
    """A recursive clone takes the original's weights and gives its output."""
    keras.utils.set_random_seed(0)
    x = np.random.default_rng(0).normal(size=(2, 5, 3)).astype("float32")

    def block(name):
        layer = keras.layers.GRU(3, return_sequences=True, name="gru")
        return keras.Sequential([keras.Input((5, 3)), layer], name=name)

    inputs = keras.Input((5, 3))
    model = keras.Model(inputs, block("decoder")(block("encoder")(inputs)))
    clone = keras.models.clone_model(model, recursive=True)
    clone.set_weights(model.get_weights())
    return bool(np.allclose(clone(x), model(x), atol=1e-6))
