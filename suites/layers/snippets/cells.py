"""Cells of the kind that users write. `custom_cells.py` has the same equations in NumPy."""

import json
import re

import keras
from keras import layers
from keras.ops import cast


@keras.utils.register_keras_serializable()
class MinimalCell(layers.Layer):
    def __init__(self, units, **kwargs):
        super().__init__(**kwargs)
        self.units = self.state_size = units

    def build(self, shape):
        shapes = [(shape[-1], self.units), (self.units, self.units)]
        self.w = [self.add_weight(name=f"w{i}", shape=s) for i, s in enumerate(shapes)]
        self.built = True

    def call(self, x, states):
        w = [cast(w, x.dtype) for w in self.w]
        h = keras.activations.tanh(x @ w[0] + states[0] @ w[1])
        return h, [h]

    def get_config(self):
        return dict(super().get_config(), units=self.units)


@keras.utils.register_keras_serializable()
class TwoStateCell(layers.Layer):
    def __init__(self, units, outputs, **kwargs):
        super().__init__(**kwargs)
        self.units, self.state_size, self.output_size = units, [units, units + 1], outputs

    def build(self, shape):
        n = self.units
        shapes = [(shape[-1], n), (n + 1, n), (n, n + 1), (n, self.output_size)]
        self.w = [self.add_weight(name=f"w{i}", shape=s) for i, s in enumerate(shapes)]
        self.built = True

    def call(self, x, states):
        w = [cast(w, x.dtype) for w in self.w]
        h = keras.activations.tanh(x @ w[0] + states[1] @ w[1] + states[0] / 2)
        return h @ w[3], [h, keras.activations.tanh(h @ w[2] - states[1])]

    def get_config(self):
        return dict(super().get_config(), units=self.units, outputs=self.output_size)


def copy_with_unlisted_cell(layer, cell_class):
    text = json.dumps(layer.get_config(), default=dict)
    config = json.loads(re.sub(f"(Custom>)?{cell_class.__name__}", "Unlisted", text))
    return type(layer).from_config(config, custom_objects={"Unlisted": cell_class})
