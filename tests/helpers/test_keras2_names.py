"""The smaller names of Keras 2's helpers, and where `layer_test` must be as strict as theirs."""

import unittest

import numpy as np
import pytest
import tensorflow as tf
from absl.testing import parameterized

from rnnconform import combinations, keras_parameterized, testing_utils
from rnnconform.targets.installed import TARGET, keras

on_keras_2 = pytest.mark.skipif(TARGET.generation == 3, reason="Keras 3 lacks it")


def test_layer_test_takes_a_vector():
    assert testing_utils.layer_test(testing_utils.Bias, input_shape=(3,)).shape == (3,)


@on_keras_2
@pytest.mark.parametrize("wrong", [tf.TensorSpec((2, 9)), tf.TensorSpec((2, 3), "float64")])
def test_layer_test_notices_a_wrong_signature(wrong):
    class Declares(testing_utils.Bias):
        def compute_output_shape(self, shape):
            return tf.TensorShape(shape.as_list())

    testing_utils.layer_test(Declares, input_shape=(2, 3))
    Declares.compute_output_signature = lambda self, spec: wrong
    with pytest.raises(AssertionError, match=r"output (shape|dtype) of Declares"):
        testing_utils.layer_test(Declares, input_shape=(2, 3))


def test_the_small_subclass_mlp_survives_a_round_trip(tmp_path):
    model, x = testing_utils.get_small_subclass_mlp(4, 2), np.ones((1, 3), "float32")
    expected = model(x)
    model.save(tmp_path / "mlp.keras")
    copy = keras.models.load_model(tmp_path / "mlp.keras")
    assert copy.layer_a.units == 4
    np.testing.assert_allclose(copy(x), expected)


@pytest.mark.parametrize(("model_type", "pair"), [("functional", tuple), ("subclass", list)])
def test_two_branches_come_out_as_in_keras_2(model_type, pair):
    branches = [[keras.Input((3,)), keras.layers.Dense(1)] for _ in "ab"]
    with testing_utils.model_type_scope(model_type):
        model = testing_utils.get_multi_io_model(*branches)
    assert type(model((tf.ones((1, 3)), tf.ones((1, 3))))) is pair


def test_none_stands_for_no_test():
    class Case(keras_parameterized.TestCase):
        @keras_parameterized.run_with_all_model_types(None, "sequential")
        @keras_parameterized.parameterized.named_parameters(("a", 1))
        def test_it(self, value):
            pass

    names = [name for name in vars(Case) if name.startswith("test")]
    assert sorted(names) == ["test_it_a_functional", "test_it_a_subclass"]


@on_keras_2
def test_the_dtype_behaviour_holds_only_within_a_test():
    def dtype():
        return keras.layers.Dense(1).dtype

    assert testing_utils.disable_v2_dtype_behavior(dtype)() is None
    assert testing_utils.enable_v2_dtype_behavior(dtype)() == dtype() == "float32"


def test_a_class_runs_without_tensor_float_32():
    @testing_utils.run_all_without_tensor_float_32("it compares closely")
    class Case(keras_parameterized.TestCase):
        def test_it(self):
            with testing_utils.use_gpu():
                return tf.config.experimental.tensor_float_32_execution_enabled()

    before = tf.config.experimental.tensor_float_32_execution_enabled()
    tf.config.experimental.enable_tensor_float_32_execution(True)
    assert Case().test_it() is False
    assert tf.config.experimental.tensor_float_32_execution_enabled()
    tf.config.experimental.enable_tensor_float_32_execution(before)


def test_an_optimizer_and_a_metrics_variables_go_by_their_names():
    assert testing_utils.get_v2_optimizer("sgd", momentum=0.5).get_config()["momentum"] == 0.5
    with pytest.raises(ValueError, match="optimizer: lion"):
        testing_utils.get_v2_optimizer("lion")
    names = [variable.name for variable in keras.metrics.Mean().variables]
    assert names == testing_utils.get_expected_metric_variable_names(["total", "count"], "_1")


def test_a_tests_own_mode_is_not_mistaken_for_the_combinations():
    seen = []

    @combinations.generate(combinations.combine(mode=["eager"]))
    class Merging(parameterized.TestCase):
        @parameterized.parameters(["sum", "concat"])
        def test_merge(self, mode):
            seen.append(mode)

    result = unittest.TestResult()
    unittest.defaultTestLoader.loadTestsFromTestCase(Merging).run(result)
    assert (result.errors, sorted(seen)) == ([], ["concat", "sum"])
