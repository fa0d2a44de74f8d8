"""Keras 2's helpers, and the fixtures for plain functions."""

import itertools
import unittest

import numpy as np
import pytest
import tensorflow as tf
from absl.testing import parameterized as absl
from parameterized import parameterized

from rnnconform import combinations, keras_parameterized, testing_utils
from rnnconform.helpers.modes import Mode
from rnnconform.targets.installed import FRAMEWORK, keras

KERAS_2 = FRAMEWORK.keras.generation == 2
DECORATORS = {
    "modes": lambda k: k.run_all_keras_modes,
    "function": lambda k: k.run_all_keras_modes(always_skip_eager=True),
    "types": lambda k: k.run_with_all_model_types(exclude_models="sequential"),
    "formats": lambda k: k.run_with_all_saved_model_formats,
    "weights": lambda k: k.run_with_all_weight_formats(exclude_formats=["h5"]),
}


def names(case):
    return sorted(set(unittest.TestLoader().getTestCaseNames(case)) - {"test_session"})


def run(case):
    result = unittest.TestResult()
    unittest.TestSuite(map(case, names(case))).run(result)
    return result


def stacked(helpers, on_method, on_class):
    def decorate(target, chosen):
        for name in chosen:
            target = DECORATORS[name](helpers)(target)
        return target

    class Case(helpers.TestCase):
        def test_stacked(self):
            pass

        test_stacked = decorate(test_stacked, on_method)

        @absl.named_parameters(("one", 1), ("two", 2))
        def test_named(self, number):
            pass

        test_named = decorate(test_named, on_method)

    return decorate(Case, on_class)


@pytest.mark.skipif(not KERAS_2, reason="tf_keras's helpers need Keras 2")
class TestBesideUpstream:
    @pytest.fixture
    def upstream(self):
        from tf_keras.src.testing_infra import test_combinations

        return test_combinations

    @pytest.mark.parametrize("order", list(itertools.permutations(DECORATORS, 3)), ids="-".join)
    @pytest.mark.parametrize("cut", [0, 2, 3])
    def test_stacked_decorators_give_the_same_names(self, upstream, order, cut):
        ours, theirs = (
            stacked(k, order[:cut], order[cut:]) for k in (keras_parameterized, upstream)
        )
        assert names(ours) == names(theirs)

    def test_generate_gives_the_same_names(self, upstream):
        def case(k):
            odd = k.combine(unit=[1.5, "a b"], maker=k.NamedObject("Own", len), plain=(1, 2))
            modes = k.keras_mode_combinations(["graph", "eager"])

            @k.generate(k.keras_model_type_combinations())
            class Case(k.TestCase):
                @k.generate(k.times(modes, odd))
                def test_both(self):
                    pass

                def test_one(self):
                    pass

            return Case

        assert names(case(keras_parameterized)) == names(case(upstream))


def test_decorators_stack_in_any_order_with_absl_and_parameterized():
    seen = []

    def record(name, number):
        seen.append(
            (name, number, testing_utils.should_run_eagerly(), testing_utils.get_model_type())
        )

    modes, types = (
        keras_parameterized.run_all_keras_modes,
        keras_parameterized.run_with_all_model_types,
    )

    class Case(tf.test.TestCase, absl.TestCase):
        @modes
        @absl.parameters(1, 2)
        @types
        def test_a(self, number):
            record("a", number)

        @absl.named_parameters(("one", 1), ("two", 2))
        @types
        @combinations.generate(combinations.keras_mode_combinations())
        def test_b(self, number, run_eagerly):
            assert run_eagerly == testing_utils.should_run_eagerly()
            record("b", number)

        @parameterized.expand([(1,), (2,)])
        @types
        @modes
        def test_c(self, number):
            record("c", number)

        @modes
        @types
        @parameterized.expand([(1,), (2,)])
        def test_d(self, number):
            record("d", number)

    result = run(Case)
    assert result.wasSuccessful(), result.errors
    assert sorted(seen) == sorted(
        itertools.product("abcd", [1, 2], [True, False], combinations.KERAS_MODEL_TYPES)
    )


def test_scopes_are_restored_after_a_failure():
    @keras_parameterized.run_with_all_model_types
    class Case(keras_parameterized.TestCase):
        def test_fails(self):
            self.fail(testing_utils.get_model_type())

    assert len(run(Case).failures) == 3
    with pytest.raises(ValueError, match="model_type_scope"):
        testing_utils.get_model_type()


def test_graph_is_the_v1_graph_and_xla_is_opt_in():
    seen = []

    class Case(keras_parameterized.TestCase):
        @combinations.generate(combinations.combine(mode=["graph", "eager"]))
        def test_mode(self, mode):
            assert tf.executing_eagerly() == (mode == "eager")

        @keras_parameterized.run_all_keras_modes(jit_compile=True)
        def test_xla(self):
            seen.append(testing_utils.should_jit_compile())

    result = run(Case)
    assert result.wasSuccessful()
    assert [why for _, why in result.skipped] == [
        "Keras 3 cannot fit or predict in a v1 graph."
    ] * (not KERAS_2)
    assert seen == [False, False, True]


def test_save_formats():
    seen = []

    class Case(keras_parameterized.TestCase):
        @keras_parameterized.run_with_all_saved_model_formats
        def test_format(self):
            seen.append((testing_utils.get_save_format(), testing_utils.get_save_kwargs()))

    assert len(run(Case).skipped) == (0 if KERAS_2 else 2)
    assert seen == [
        ("h5", {}),
        *([("tf", {}), ("tf", {"save_traces": False})] if KERAS_2 else [("keras", {})]),
    ]


def test_a_combination_of_ones_own():
    seen = []

    class Sizes(combinations.TestCombination):
        def should_execute_combination(self, kwargs):
            return kwargs["size"] < 3, "too large"

        def parameter_modifiers(self):
            return [combinations.OptionalParameter("size")]

        def context_managers(self, kwargs):
            return [testing_utils.model_type_scope(kwargs["size"] * "x")]

    class Case(keras_parameterized.TestCase):
        @combinations.generate(combinations.combine(size=[1, 2, 3]), test_combinations=[Sizes()])
        def test_size(self):
            seen.append(testing_utils.get_model_type())

    assert len(run(Case).skipped) == 1
    assert seen == ["x", "xx"]


def test_use_keras_tensors_refuses_strings():
    with pytest.raises(ValueError, match="True or False"):
        combinations.generate(combinations.combine(use_keras_tensors=["True", "False"]))
    with pytest.raises(ValueError, match="True or False"):
        testing_utils.use_keras_tensors_scope("False")


def test_the_builders_honour_the_flag(keras_mode, keras_model_type, use_keras_tensors):
    seen = []

    class Watched(keras.layers.Dense):
        def __call__(self, x, **kwargs):
            seen.append(type(x).__name__)
            return super().__call__(x, **kwargs)

    layer, x = Watched(2), np.ones((3, 4), "float32")
    output = keras_mode.run(testing_utils.get_model_from_layers([layer], (4,)), x)
    assert seen[0] == ("KerasTensor" if use_keras_tensors else "EagerTensor")
    np.testing.assert_allclose(output, x @ layer.get_weights()[0], atol=1e-6)


def test_a_test_that_never_uses_its_mode_fails(pytester):
    pytester.makepyfile("def test_idle(keras_mode): pass")
    pytester.runpytest_inprocess("-p", "no:xdist").assert_outcomes(failed=3)


@keras_parameterized.run_all_keras_modes
class TestWrittenForKeras2(keras_parameterized.TestCase):
    @keras_parameterized.run_with_all_model_types
    @testing_utils.run_v2_only
    def test_a_small_model_learns(self):
        (x, y), _ = testing_utils.get_test_data(64, 0, (3,), 2, random_seed=1)
        model = testing_utils.get_small_mlp(8, 2, 3)
        model.compile(
            "adam",
            "sparse_categorical_crossentropy",
            run_eagerly=testing_utils.should_run_eagerly(),
        )
        losses = model.fit(x, y, batch_size=64, epochs=3, verbose=0).history["loss"]
        self.assertLess(losses[-1], losses[0])

    @keras_parameterized.run_with_all_model_types(exclude_models="sequential")
    def test_two_branches(self):
        branches = [[keras.Input((2,)), keras.layers.Dense(size)] for size in (3, 4)]
        model = testing_utils.get_multi_io_model(
            *branches, shared_output_branch=[keras.layers.Concatenate()]
        )
        self.assertEqual(model([tf.ones((5, 2))] * 2).shape, (5, 7))

    def test_layer_test(self):
        output = testing_utils.layer_test(
            keras.layers.GRU, {"units": 3}, (2, None, 4), expected_output_shape=(None, 3)
        )
        self.assertEqual(output.shape, (2, 3))


def test_layer_test_notices_a_config_that_loses_an_argument():
    class Scale(keras.layers.Layer):
        def __init__(self, by=1, **kwargs):
            super().__init__(**kwargs)
            self.by = by

        def call(self, x):
            return x * self.by

        def get_config(self):
            return {"name": self.name}

    with pytest.raises(AssertionError, match="Not equal"):
        testing_utils.layer_test(Scale, {"by": 2}, (2, 3))


def test_layer_test_notices_that_xla_was_turned_off():
    class Uncompiled(keras.layers.Layer):
        def __init__(self, **kwargs):
            super().__init__(**kwargs)
            self.supports_jit = False

        def call(self, x):
            return x

    if KERAS_2:
        pytest.skip("Keras 2 never turns XLA off by itself")
    with testing_utils.jit_compile_scope(True), pytest.raises(AssertionError, match="turned off"):
        testing_utils.layer_test(Uncompiled, input_shape=(2, 3))


@pytest.mark.parametrize("model_type", ["subclass", "subclass_custom_build"])
def test_a_subclass_model_fits_in_training_mode(model_type):
    norm = keras.layers.BatchNormalization()
    model = testing_utils.get_model_from_layers([norm], (1,), model_type=model_type)
    model.compile("sgd", "mse", run_eagerly=True)
    model.fit(np.ones((4, 1)), np.ones((4, 1)), verbose=0)
    assert norm.moving_mean.numpy() > 0


def test_building_a_model_for_a_mode_leaves_its_state_alone():
    rnn, x = keras.layers.SimpleRNN(2, stateful=True), np.ones((3, 2, 1), "float32")
    got = Mode("eager").run(testing_utils.get_model_from_layers([rnn], model_type="subclass"), x)
    rnn.reset_states()
    np.testing.assert_allclose(got, rnn(x))


def test_an_outer_generate_does_not_turn_xla_off():
    seen = []

    class Case(keras_parameterized.TestCase):
        @combinations.generate(combinations.combine(units=[1]))
        @combinations.generate(combinations.combine(jit_compile=[True]))
        def test_it(self, units, jit_compile):
            seen.append(jit_compile)

    run(Case)
    assert seen == [True]
