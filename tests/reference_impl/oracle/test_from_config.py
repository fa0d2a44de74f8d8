"""`oracle.from_config`, on what real Keras serializes."""

import autograd
import numpy as np
import pytest

from rnnconform.reference_impl import oracle
from rnnconform.reference_impl.layers.adapter import keras
from rnnconform.reference_impl.oracle.activations import ALIASES, BUILT_IN

layers = keras.layers
RANDOM = np.random.default_rng(0)
MASK = np.array([[1, 1, 0, 1], [0, 1, 1, 0], [1, 1, 1, 1]], bool)
LAYERS = {
    "simple": lambda: layers.SimpleRNN(3, activation=None, return_sequences=True),
    "gru": lambda: layers.GRU(3, reset_after=False, recurrent_activation="hard_sigmoid"),
    "lstm": lambda: layers.LSTM(3, use_bias=False, go_backwards=True, return_state=True),
    "stack": lambda: layers.RNN([layers.LSTMCell(3), layers.GRUCell(2)], return_state=True),
    "bidirectional": lambda: layers.Bidirectional(layers.GRU(3, return_sequences=True), "ave"),
    "backward_layer": lambda: layers.Bidirectional(
        layers.LSTM(3), backward_layer=layers.GRU(2, go_backwards=True)
    ),
    "convolution": lambda: layers.ConvLSTM2D(2, (2, 3), (2, 1), "same", return_sequences=True),
}


def compared(layer, x, **options):
    layer(x, **options)
    layer.set_weights([RANDOM.uniform(-0.7, 0.7, w.shape) for w in layer.get_weights()])
    result = oracle.from_config(layers.serialize(layer))(x, layer.get_weights(), **options)
    import tensorflow as tf

    outputs = tf.nest.flatten(layer(x, **options))
    for got, expected in zip(outputs, result.outputs, strict=True):
        np.testing.assert_allclose(got, expected, 2e-5, 2e-5)
    return result


@pytest.mark.parametrize("name", LAYERS)
def test_a_serialized_layer_gives_what_the_layer_gives(name):
    import tensorflow as tf

    shape = (3, 4, 5, 4, 2) if name == "convolution" else (3, 4, 2)
    x = tf.constant(RANDOM.normal(size=shape), "float32")
    result = compared(LAYERS[name](), x, mask=tf.constant(MASK))
    is_sequence = name in ("simple", "bidirectional", "convolution")
    assert np.array_equal(result.mask, MASK) if is_sequence else result.mask is None


def built_in_activations():
    functions = [getattr(keras.activations, name) for name in dir(keras.activations)]
    names = {each.__name__ for each in functions if callable(each)}
    # glu halves the width, and threshold needs arguments, so no cell can use either.
    return sorted(names - {"get", "serialize", "deserialize", "glu", "threshold"})


@pytest.mark.parametrize("name", built_in_activations())
def test_every_built_in_activation(name):
    import tensorflow as tf

    x = tf.constant(RANDOM.normal(size=(8, 1, 2)) * 3, "float32")
    compared(layers.SimpleRNN(5, activation=name), x)


@pytest.mark.parametrize("name", BUILT_IN)
def test_an_activations_gradient_is_its_slope(name):
    x, direction = RANDOM.normal(size=(2, 5, 4)) * 2

    def total(x):
        return autograd.numpy.sum(autograd.numpy.sin(BUILT_IN[ALIASES.get(name, name)](x)))

    slope = (total(x + 1e-7 * direction) - total(x - 1e-7 * direction)) / 2e-7
    assert np.sum(autograd.grad(total)(x) * direction) == pytest.approx(slope, rel=1e-4, abs=1e-5)


class LSTM(layers.LSTM):
    """A user's class, with the name of a stock one."""


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: layers.serialize(LSTM(2)), "knows no layer .*LSTM"),
        (lambda: layers.serialize(layers.Conv1D(2, 2)), "knows no layer Conv1D"),
        (
            lambda: layers.serialize(layers.GRU(2, activation=layers.ELU())),
            "activation of this GRU",
        ),
        (lambda: layers.GRU(2).get_config(), "keras.layers.serialize"),
        (lambda: layers.GRU(2), "It was given a GRU"),
    ],
)
def test_what_it_cannot_describe_is_named(make, words):
    with pytest.raises(oracle.CannotDescribe, match=words):
        oracle.from_config(make())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"weights": [np.ones((2, 1))]}, r"weights must have shapes \[\(2, 1\), \(1, 1\)\]"),
        ({"initial_state": np.ones((2, 1))}, "initial states must have shapes"),
        ({"mask": np.ones((3, 5))}, "fits no input"),
    ],
)
def test_arguments_that_do_not_fit_are_refused(options, words):
    layer = oracle.from_config(
        {"class_name": "SimpleRNN", "config": {"units": 1, "use_bias": False}}
    )
    with pytest.raises(ValueError, match=words):
        layer(np.ones((3, 4, 2)), **{"weights": [np.ones((2, 1)), np.ones((1, 1))]} | options)
