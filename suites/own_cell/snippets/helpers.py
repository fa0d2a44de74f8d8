"""Program text around a user's cell."""

import tensorflow as tf

from rnnconform.reference_impl import layers as own


class Fed(own.wrappers.Wrapper):
    # The cell's make_input turns a dense step into the composite value that the cell reads.
    def build(self, shape):
        step = self.cell.make_input(tf.zeros((1, *shape[1:]), self.compute_dtype))
        own.cells.build_cell(self.cell, own.cells.shapes_of(step))

    def call(self, x, states, training=None):
        return self.step(self.cell.make_input(x), states, training, None)


def reset_stored_states(layers):
    for layer in layers:
        if getattr(layer, "stateful", False) and hasattr(layer, "cell"):
            layer.reset_states()
