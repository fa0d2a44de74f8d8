"""Why CompositeRNN refuses sparse values, and values ragged within a step, under XLA.

With no Keras at all, XLA cannot compile a loop whose steps have sizes that depend on the data.
"""

import tensorflow as tf


@tf.function(jit_compile=True)
def sum_of_each_step(values, lengths):
    steps = tf.TensorArray(values.dtype, 3, infer_shape=False).split(values, lengths)
    total = 0.0
    for t in tf.range(3):
        total += tf.reduce_sum(steps.read(t))
    return total


sum_of_each_step(tf.range(6.0), tf.constant([1, 3, 2]))
