"""Program text for the JAX backend."""

import jax
import keras
from keras import layers


def run_purely(forward, model, weights, watched, compiled):
    # A JAX function has no side effects, so every variable goes in and its new value comes out.
    recurrent = [each for each in model._flatten_layers() if isinstance(each, layers.RNN)]
    states = keras.tree.flatten([each.states for each in recurrent if each.stateful])
    variables = list({id(v): v for v in [*weights, *model.variables, *states]}.values())

    def pure(sources, values, inputs):
        replaced = dict(zip(watched or [], sources, strict=True))
        inputs = [replaced.get(i, x) for i, x in enumerate(inputs)]
        mapping = list(zip(variables, values, strict=True))
        with keras.StatelessScope(mapping, collect_losses=True) as scope:
            result = forward(inputs)
        terms = [jax.numpy.sin(y) for y in result["outputs"]] + result.get("penalties", [])
        total = sum(jax.numpy.sum(term, dtype="float32") for term in terms)
        return total, (result, [scope.get_current_value(v) for v in variables])

    step = pure if watched is None else jax.grad(pure, (0, 1), has_aux=True, allow_int=True)
    step = jax.jit(step) if compiled else step

    def run(inputs):
        sources = [inputs[i] for i in watched or []]
        gradients, (result, values) = step(sources, [v.value for v in variables], inputs)
        for variable, value in zip(variables, values, strict=True):
            variable.assign(value)
        if watched is None:
            return result
        return dict(result, gradients=[*gradients[0], *gradients[1][: len(weights)]])

    return run


def row_totals(forward, weights, values, inputs):
    with keras.StatelessScope(list(zip(weights, values, strict=True))):
        outputs = forward(inputs)["outputs"]
    return sum(jax.numpy.sin(y).reshape(len(y), -1).sum(1) for y in outputs)


def second_derivatives(forward, weights):
    def penalty(values, x, rest):
        slope = jax.grad(lambda x: row_totals(forward, weights, values, [x, *rest]).sum())
        return (slope(x) ** 2).sum()

    return lambda inputs: jax.grad(penalty)([w.value for w in weights], inputs[0], inputs[1:])


def row_gradients(forward, weights):
    jacobian = jax.jacrev(row_totals, 2)
    return lambda inputs: jacobian(forward, weights, [w.value for w in weights], inputs)
