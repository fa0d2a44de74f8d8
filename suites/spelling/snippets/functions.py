"""Arguments and a cell of the kinds that users write themselves."""

import keras
from keras import layers, ops


@keras.utils.register_keras_serializable()
def own_softsign(x):
    return x / (1 + ops.abs(x))


@keras.utils.register_keras_serializable()
def own_ones(shape, dtype=None):
    return ops.ones(shape, dtype or "float32")


@keras.utils.register_keras_serializable()
def own_l2(weight):
    return 0.01 * keras.regularizers.L2(1.0)(weight)


@keras.utils.register_keras_serializable()
def own_non_neg(weight):
    return keras.activations.relu(weight)


@keras.utils.register_keras_serializable()
class OwnStartCell(layers.SimpleRNNCell):
    def get_initial_state(self, *args, **kwargs):
        zeros = super().get_initial_state(*args, **kwargs)
        return [(zeros[0] if isinstance(zeros, list) else zeros) + 0.5]
