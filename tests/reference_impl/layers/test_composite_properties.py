"""On generated extension types, CompositeRNN agrees with a plain loop over each row."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from rnnconform.reference_impl.layers import CompositeRNN
from rnnconform.reference_impl.layers.adapter import keras

ROWS, STEPS = 3, 4
tensors = st.tuples(
    st.sampled_from(["float32", "int32", "bool"]), st.sampled_from([(), (2,), (1, 3)])
)
definitions = st.recursive(
    tensors,
    lambda inner: st.fixed_dictionaries(
        {
            "fields": st.lists(inner, min_size=1, max_size=3),
            "tag": st.sampled_from(["a", 7, 0.5, None]),
            "shaped": st.booleans(),
        }
    ),
    max_leaves=4,
).filter(lambda definition: isinstance(definition, dict))


def maker(definition):
    """A function that makes the defined type from an iterator of its tensors."""
    if isinstance(definition, tuple):
        return next, tf.Tensor
    makers, kinds = zip(*map(maker, definition["fields"]), strict=True)
    names = [f"field{i}" for i in range(len(kinds))]
    body = {
        "__annotations__": dict(zip(names, kinds, strict=True)) | {"tag": type(definition["tag"])}
    }
    if definition["shaped"] and kinds[0] is tf.Tensor:

        def construct(self, *fields):
            for name, field in zip([*names, "tag"], fields, strict=True):
                setattr(self, name, field)
            self.shape = fields[0].shape

        body["__annotations__"]["shape"], body["__init__"] = tf.TensorShape, construct
    kind = type(tf.experimental.ExtensionType)("Generated", (tf.experimental.ExtensionType,), body)
    return lambda parts: kind(*[make(parts) for make in makers], definition["tag"]), kind


def leaves_of(definition):
    return (
        [definition]
        if isinstance(definition, tuple)
        else [x for d in definition["fields"] for x in leaves_of(d)]
    )


def mixed(x, state):
    """The same in NumPy and in TensorFlow."""
    if "bool" in str(x.dtype):
        return x ^ state
    return x + 2 * state if "int" in str(x.dtype) else x - state / 2


def components(value):
    return tf.nest.flatten(value, expand_composites=True)


@pytest.mark.parametrize("mode", ["eager", "graph", "xla"])
@settings(max_examples=12)
@given(definitions, st.booleans(), st.booleans(), st.integers(0, 99))
def test_any_extension_type(mode, definition, backwards, unroll, seed):
    (make, _), random = maker(definition), np.random.default_rng(seed)
    data, start = (
        [
            random.integers(-1, 3, (*lead, *shape)).astype(dtype)
            for dtype, shape in leaves_of(definition)
        ]
        for lead in [(ROWS, STEPS), (ROWS,)]
    )
    mask = random.random((ROWS, STEPS)) < 0.7

    def value(arrays):
        return make(map(tf.convert_to_tensor, arrays))

    class Cell(keras.layers.Layer):
        def call(self, x, state):
            assert tf.type_spec_from_value(x) == tf.type_spec_from_value(state)
            return state, value(map(mixed, components(x), components(state)))

    layer = CompositeRNN(Cell(), True, True, backwards, unroll=unroll)
    run = layer if mode == "eager" else tf.function(layer, jit_compile=mode == "xla")
    got = run(value(data), initial_state=value(start), mask=tf.constant(mask))

    outputs, states = [np.zeros_like(x) for x in data], [state.copy() for state in start]
    for x, output, state in zip(data, outputs, states, strict=True):
        for row in range(ROWS):
            last = 0
            for place, t in enumerate(range(STEPS)[:: -1 if backwards else 1]):
                if mask[row, t]:
                    last, state[row] = state[row].copy(), mixed(x[row, t], state[row])
                output[row, place] = last
    for result, expected in zip(got, [value(outputs), value(states)], strict=True):
        assert tf.type_spec_from_value(result) == tf.type_spec_from_value(expected)
        for a, b in zip(components(result), components(expected), strict=True):
            np.testing.assert_array_equal(a, b)
