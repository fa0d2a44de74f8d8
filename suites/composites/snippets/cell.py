"""A cell that reads and writes composite values. `reference.py` has the same equations in NumPy."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from rnnconform.suites.composites.kinds import CONSTANTS, FEATURES, UNITS
from rnnconform.suites.composites.subject import setup


def describe(value):
    if isinstance(value, tf.experimental.ExtensionType):
        return type(value).__name__, *setup.kind.statics(value)
    return "Tensor" if isinstance(value, tf.Tensor | np.ndarray) else type(value).__name__


def components(results):
    return tf.nest.flatten(results, expand_composites=True)


def floats(parts):
    return [part for part in parts if tf.as_dtype(part.dtype).is_floating]


def read(value, place, width):
    if place in setup.exact_types and type(value).__name__ != setup.exact_types[place]:
        raise TypeError(f"lost type of {place}: {describe(value)}.")
    return setup.kinds[place].read(value, width)


def worth(values, keep):
    # A kept value counts for itself and a quarter, so a lost flag and a lost value both show.
    return (values + 0.25) * tf.cast(keep, values.dtype)


@keras.utils.register_keras_serializable()
class Cell(layers.Layer):
    state_size, output_size = setup.state_size, UNITS

    def build(self, _):
        self.w = [self.add_weight(name=f"w{i}", shape=s) for i, s in enumerate(setup.shapes)]
        self.built = True

    def get_initial_state(self, inputs=None, batch_size=None, dtype=None):
        ones = tf.ones((batch_size, UNITS))
        return setup.kinds["state"].make(ones / 2, ones * tf.range(float(UNITS)) < 2)

    def call(self, inputs, states, constants=None):
        is_listed = (
            setup.state_may_be_listed and isinstance(states, list | tuple) and not states[1:]
        )
        x, x_keep = read(inputs, "input", FEATURES)
        h, h_keep = read(states[0] if is_listed else states, "state", UNITS)
        total = worth(x, x_keep) @ self.w[0] + worth(h, h_keep) @ self.w[1]
        if len(setup.shapes) > 2:
            total += worth(*read(constants[0], "constants", CONSTANTS)) @ self.w[2]
        keep = tf.gather(x_keep if setup.input_has_flags else x > 0, [0, 1, 0, 1, 1], axis=1)
        h = tf.tanh(total)
        state = setup.kinds["state"].make(h, tf.not_equal(keep, h_keep))
        return setup.kinds["output"].make(h * 2, keep), [state] if is_listed else state
