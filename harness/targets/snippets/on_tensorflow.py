"""Program text for the TensorFlow backend."""

import keras
import tensorflow as tf


def with_gradients(forward, watched, weights):
    def run(inputs):
        sources = [inputs[i] for i in watched]
        with tf.GradientTape() as tape:
            tape.watch(sources)
            result = forward(inputs)
            terms = [tf.sin(y) for y in result["outputs"]] + result.get("penalties", [])
            total = sum(tf.reduce_sum(tf.cast(term, "float64")) for term in terms)
        gradients = tape.gradient(total, sources + weights) if sources + weights else []
        gradients = [g if g is None else tf.convert_to_tensor(g) for g in gradients]
        return dict(result, gradients=gradients)

    return run


def row_totals(result):
    return sum(tf.reduce_sum(tf.sin(y), range(1, y.shape.rank)) for y in result["outputs"])


def second_derivatives(forward, weights):
    def run(inputs):
        with tf.GradientTape() as outer:
            with tf.GradientTape() as inner:
                inner.watch(inputs[0])
                totals = row_totals(forward(inputs))
            penalty = tf.reduce_sum(inner.gradient(totals, inputs[0]) ** 2)
        return outer.gradient(penalty, weights)

    return run


def row_gradients(forward, weights):
    def run(inputs):
        with tf.GradientTape(persistent=True) as tape:
            totals = tf.unstack(row_totals(forward(inputs)))
        each = [tape.gradient(total, weights) for total in totals]
        return [tf.stack(of_one_weight) for of_one_weight in zip(*each, strict=True)]

    return run


def enter_session(scope):
    # Once a session has run a graph, its loops can gain no outputs for a gradient to read.
    scope.callback(tf.compat.v1.experimental.output_all_intermediates, None)
    tf.compat.v1.experimental.output_all_intermediates(True)
    scope.enter_context(tf.Graph().as_default())
    scope.enter_context(tf.compat.v1.Session())


earlier_losses: set = set()  # a v1 model keeps the losses of every call


def in_session(forward, model):
    def run(inputs):
        earlier_updates = set(model.updates)
        earlier_losses.clear()
        earlier_losses.update(set(model.losses) - set(model.get_losses_for(None)))
        result = forward(inputs)
        tensors = [t for t in tf.nest.flatten(result) if t is not None]
        # A stateful layer only records the updates of its state, and the caller runs them.
        updates = [u for u in model.get_updates_for(inputs) if u not in earlier_updates]
        values = iter(keras.backend.function([], tensors, updates)([]))
        return tf.nest.map_structure(lambda t: t if t is None else next(values), result)

    return run


def like_symbol(array, symbol):
    if getattr(symbol, "ragged", False) or "Ragged" in type(symbol).__name__:
        return tf.RaggedTensor.from_tensor(array)
    if getattr(symbol, "sparse", False) or "Sparse" in type(symbol).__name__:
        return tf.sparse.from_dense(array)
    return tf.constant(array)
