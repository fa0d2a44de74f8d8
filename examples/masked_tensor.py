"""A stateful, unrolled RNN whose input, state and output are an extension type."""

import tensorflow as tf

from rnnconform.reference_impl.layers import CompositeRNN, Input, Model


class MaskedTensor(tf.experimental.ExtensionType):
    values: tf.Tensor
    mask: tf.Tensor
    shape: tf.TensorShape
    dtype: tf.DType

    def __init__(self, values, mask):
        self.values = values
        self.mask = mask
        self.shape = values.shape
        self.dtype = values.dtype


class MaskedCell(tf.keras.layers.Layer):
    @property
    def state_size(self):
        return tf.TensorShape([5])

    def get_initial_state(self, inputs=None, batch_size=None, dtype=None):
        return MaskedTensor(tf.zeros((batch_size, 5)), tf.ones((batch_size, 5), tf.bool))

    def call(self, inputs, states):
        assert isinstance(inputs, MaskedTensor)
        assert isinstance(states, MaskedTensor)
        return inputs, states


spec = MaskedTensor.Spec(
    values=tf.TensorSpec([2, 10, 5]),
    mask=tf.TensorSpec([2, 10, 5]),
    shape=tf.TensorShape([2, 10, 5]),
    dtype=tf.float32,
)
x = Input(type_spec=spec)
y = CompositeRNN(MaskedCell(), return_sequences=True, stateful=True, unroll=True)(x)
model = Model(x, y)
model.summary()

data = MaskedTensor(tf.random.normal((2, 10, 5)), tf.ones((2, 10, 5)))
result = model(data)
print(type(result).__name__, result.shape)
