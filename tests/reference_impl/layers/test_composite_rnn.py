"""CompositeRNN as its users meet it. The matrix checks its numbers against the oracle."""

import runpy
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from places import ROOT

from rnnconform.reference_impl import layers as own
from rnnconform.reference_impl.layers.adapter import keras

X = np.random.default_rng(0).normal(size=(3, 4, 2)).astype("float32")


class Masked(tf.experimental.ExtensionType):
    values: tf.Tensor
    mask: tf.Tensor


DATA = Masked(X, X > 0)
SPEC = Masked.Spec(tf.TensorSpec([None, 4, 2]), tf.TensorSpec([None, 4, 2], "bool"))


class Echo(keras.layers.Layer):
    state_size = 1

    def call(self, inputs, states):
        return inputs, states


@keras.utils.register_keras_serializable()
class Mixing(keras.layers.Layer):
    """Makes its weights in its first call."""

    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.dense = keras.layers.Dense(2)

    def get_initial_state(self, batch_size):
        return Masked(tf.ones((batch_size, 2)), tf.zeros((batch_size, 2), "bool"))

    def call(self, inputs, state):
        h = tf.tanh(self.dense(tf.where(inputs.mask, inputs.values, state.values)))
        return Masked(h, inputs.mask), Masked(h, inputs.mask | state.mask)


@keras.utils.register_keras_serializable()
class Subclassed(own.Model):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.rnn = own.CompositeRNN(
            [Mixing(), own.ResidualWrapper(Mixing())], return_sequences=True
        )

    def call(self, inputs):
        return self.rnn(inputs)


def test_the_first_request(capsys):
    ran = runpy.run_path(str(ROOT / "examples/masked_tensor.py"))
    assert type(ran["result"]) is ran["MaskedTensor"]
    assert ran["result"] == ran["data"]
    assert "composite_rnn" in capsys.readouterr().out


def test_a_subclassed_stack_trains_on_composite_targets_and_reloads(tmp_path):
    def loss(target, output):
        return tf.reduce_mean((target.values - output.values) ** 2, [1, 2])

    model = Subclassed()
    model.compile(keras.optimizers.SGD(0.05), loss)
    history = model.fit(DATA, DATA, batch_size=2, epochs=5, validation_data=(DATA, DATA), verbose=0)
    assert history.history["val_loss"][-1] < history.history["val_loss"][0]
    assert history.history["val_loss"][-1] == pytest.approx(np.mean(loss(DATA, model(DATA))), 1e-5)
    model.save(tmp_path / "model.keras")
    loaded = keras.models.load_model(tmp_path / "model.keras", compile=False)
    np.testing.assert_allclose(
        loaded.predict(DATA, batch_size=2, verbose=0).values, model(DATA).values, 1e-5, 1e-6
    )


def test_one_layer_feeds_another_its_type_and_its_mask():
    first, second = own.CompositeRNN(Mixing(), return_sequences=True), own.CompositeRNN(Mixing())
    x, mask = own.Input(type_spec=SPEC), keras.Input((4,), dtype="bool")
    model = own.Model((x, mask), second(first(x, mask=mask)))
    padded = model((DATA, tf.constant([[True, True, False, False]] * 3)))
    cut = second(first(Masked(X[:, :2], X[:, :2] > 0)))
    np.testing.assert_allclose(padded.values, cut.values, 1e-5, 1e-6)


@pytest.mark.parametrize(
    ("mask", "words"),
    [
        (X[0, 0], r"inputs\.mask .* must lead with batch and then time"),
        (X[:2], r"inputs\.mask .* batch axis"),
        (X[:, :3], r"inputs\.mask .* time axis"),
    ],
)
def test_a_field_that_does_not_lead_with_batch_and_time_is_named(mask, words):
    with pytest.raises(ValueError, match=words):
        own.CompositeRNN(Echo())(Masked(X, mask))


def test_an_unknown_batch_that_would_broadcast_is_refused_when_it_runs():
    run = tf.function(own.CompositeRNN(Echo()), input_signature=[SPEC])
    with pytest.raises(tf.errors.InvalidArgumentError, match="batch axis"):
        run(Masked(X, X[:1] > 0))


def test_a_constructor_derives_static_fields_and_changes_its_tensors_once():
    class Doubled(tf.experimental.ExtensionType):
        values: tf.Tensor
        rank: int

        def __init__(self, values):
            self.values, self.rank = values * 2, values.shape.rank

    data = Doubled(tf.constant(X))
    assert own.CompositeRNN(Echo(), return_sequences=True)(data) == data
    assert own.CompositeRNN(Echo())(data).rank == 2


@pytest.mark.parametrize("rows", [[[[1.0], [2.0, 3.0]], [], [[]]], [[], []]])
def test_ragged_in_time_and_within_a_step_at_once(rows):
    data = tf.ragged.constant(rows, "float32", ragged_rank=2)
    layer = own.CompositeRNN(Echo(), return_sequences=True, go_backwards=True)
    assert tf.function(layer)(data).to_list() == [row[::-1] for row in rows]


def test_a_sparse_input_is_never_made_dense():
    data = tf.SparseTensor([[0, 1, 10**12], [1, 0, 5]], [1.0, 2.0], [2, 3, 10**13])
    output = tf.function(own.CompositeRNN(Echo(), return_sequences=True))(data)
    assert output.indices.numpy().tolist() == [[0, 1, 10**12], [1, 0, 5]]


def test_the_graph_does_not_grow_with_the_steps():
    def size(steps):
        layer = tf.function(own.CompositeRNN(keras.layers.LSTMCell(3), return_sequences=True))
        graph = layer.get_concrete_function(tf.TensorSpec([2, steps, 2])).graph.as_graph_def()
        return len(graph.node) + sum(len(function.node_def) for function in graph.library.function)

    assert size(10) == size(1000)


def test_tensorflow_itself_cannot_compile_a_size_that_changes_by_step():
    with pytest.raises(tf.errors.OpError, match="All lengths have to be the same"):
        runpy.run_path(str(ROOT / "examples/xla_limit.py"))


def test_a_stock_cells_dropout_holds_across_steps_and_is_new_in_each_call():
    cell = keras.layers.SimpleRNNCell(
        8, activation=None, dropout=0.5, recurrent_initializer="zeros"
    )
    layer = own.CompositeRNN(own.DeviceWrapper(cell, "/cpu:0"), return_sequences=True)
    run = tf.function(lambda: layer(tf.ones((64, 5, 8)), training=True))
    first = run().numpy()
    np.testing.assert_allclose(first, np.repeat(first[:, :1], 5, 1), atol=1e-6)
    assert not np.allclose(first, run())


@pytest.mark.parametrize("variational", [False, True])
@pytest.mark.parametrize("sparse", [False, True])
def test_the_dropout_wrapper_drops_composite_values(sparse, variational):
    steps = tf.RaggedTensor.from_row_lengths(tf.ones(1200), [6] * 200)
    ragged = tf.RaggedTensor.from_uniform_row_length(steps, 4)
    data = ragged.to_sparse() if sparse else ragged
    cell = own.DropoutWrapper(Echo(), 0.5, variational_recurrent=variational, seed=1)
    output = own.CompositeRNN(cell, return_sequences=True)(data, training=True)
    dense = (tf.sparse.to_dense(output) if sparse else output.to_tensor()).numpy()
    assert set(dense.ravel()) == {0, 2}
    assert (dense == dense[:, :1]).all() == variational


def test_a_wrapper_works_in_keras_own_rnn_unless_a_mask_would_stick():
    wrapper = own.ResidualWrapper(keras.layers.GRUCell(2))
    np.testing.assert_allclose(
        keras.layers.RNN(wrapper)(X), own.CompositeRNN(wrapper)(X), 1e-5, 1e-6
    )
    sticky = own.DropoutWrapper(keras.layers.GRUCell(2), 0.5, variational_recurrent=True)
    with pytest.raises(ValueError, match="Use CompositeRNN"):
        keras.layers.RNN(sticky)(X, training=True)


class Boxing(Echo):
    def call(self, inputs, states):
        return Masked(inputs, inputs > 0), states


def boxing_model(**compile_options):
    x = own.Input((4, 2))
    rnn = own.CompositeRNN(Boxing(), return_sequences=True)
    model = own.Model(x, rnn(keras.layers.Masking()(x)))
    model.compile("sgd", lambda y, p: tf.reduce_mean((y - p.values) ** 2, -1), **compile_options)
    return model


def test_the_loss_of_a_composite_output_leaves_padding_out():
    valid, model = (np.arange(4) < 2)[:, None], boxing_model()
    near, far = (
        model.evaluate(X * valid, np.where(valid, X + 1, padding), verbose=0) for padding in (0, 99)
    )
    assert near == far > 0


def test_loss_weights_are_not_dropped_in_silence():
    with pytest.raises(ValueError, match="Scale it in the function"):
        boxing_model(loss_weights=[10.0]).evaluate(X, X, verbose=0)


def test_a_subclass_may_pass_arguments_on_by_position():
    class Passing(own.CompositeRNN):
        def call(self, inputs, initial_state=None, mask=None):
            return super().call(inputs, initial_state, mask)

    cell, given = keras.layers.SimpleRNNCell(2), {"initial_state": [tf.ones((3, 2))]}
    np.testing.assert_array_equal(Passing(cell)(X, **given), own.CompositeRNN(cell)(X, **given))


def test_a_ragged_row_longer_than_a_dense_input_is_refused():
    longer = tf.RaggedTensor.from_row_lengths(tf.ones((8, 1)), [5, 2, 1])
    with pytest.raises(tf.errors.InvalidArgumentError, match="more steps"):
        own.CompositeRNN(Echo())((longer, X))


def test_a_state_given_before_the_first_call_is_refused():
    with pytest.raises(ValueError, match="has been called"):
        own.CompositeRNN(Echo(), stateful=True).reset_state([tf.ones((3, 1))])


class Named(tf.experimental.ExtensionType):
    __name__ = "tests.Named"
    values: tf.Tensor
    mask: tf.Tensor


def test_an_export_is_served_from_a_process_that_has_only_tensorflow(tmp_path):
    symbol = own.Input(type_spec=SPEC)
    model = own.Model(symbol, own.CompositeRNN(Mixing())(symbol))
    model.export(tmp_path)
    np.save(tmp_path / "x.npy", X)
    serving = """
import sys
sys.modules["rnnconform"] = None
import numpy as np, tensorflow as tf
x, loaded = np.load("x.npy")[:2], tf.saved_model.load(".")
np.save("y.npy", loaded.signatures["serving_default"](input_0=x, input_1=x > 0)["output_0"])
"""
    subprocess.run([sys.executable, "-c", serving], cwd=tmp_path, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), model(DATA).values[:2], atol=1e-6)
    with pytest.raises(ValueError, match="Export a SavedModel, and convert"):
        model.export(tmp_path / "model.onnx", "onnx")


def test_an_export_takes_a_named_type_whole(tmp_path):
    model, data = own.Sequential([own.CompositeRNN(Echo())]), Named(X, X > 0)
    with pytest.raises(ValueError, match="Call the model once"):
        model.export(tmp_path)
    model.export(tmp_path, input_signature=[tf.type_spec_from_value(data)])
    np.testing.assert_array_equal(tf.saved_model.load(str(tmp_path)).serve(data).values, X[:, -1])
