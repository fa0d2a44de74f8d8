"""Single cases, run in this process: what they prove, and what they refuse to pass."""

from operator import attrgetter

import numpy as np
import pytest

from rnnconform.case.compare import difference
from rnnconform.define.registry import suite_of
from rnnconform.define.suite import Check


@pytest.mark.parametrize("model", ["functional", "subclass", "sequential"])
@pytest.mark.parametrize("keras_tensors", [True, False])
def test_keras_tensors_decides_what_the_layer_first_sees(setting, model, keras_tensors):
    suite = suite_of("layers")
    subject = suite.subject(
        suite.space.case({"model": model, "keras_tensors": keras_tensors}), 0, setting
    )
    subject.construct()
    subject.do("""
        seen = []
        class Watched(type(rnn)):
            def __call__(self, x, **kwargs):
                seen.append(type(x).__name__)
                return super().__call__(x, **kwargs)
        rnn = Watched(5)
    """)
    subject.run()
    assert subject.value("seen[0]") == ("KerasTensor" if keras_tensors else "EagerTensor")


@pytest.mark.parametrize(
    "case_id", ["layers,mode=graph", "layers,mode=xla", "layers,mode=xla,entry=predict"]
)
def test_a_case_that_falls_back_to_eager_does_not_pass(results_of, case_id):
    import tensorflow as tf

    tf.config.run_functions_eagerly(True)
    try:
        (result,) = results_of(case_id, "outputs", "predict").values()
    finally:
        tf.config.run_functions_eagerly(False)
    assert result.outcome == "error"
    assert "ran in eager mode" in result.symptoms[0].message


def test_a_model_that_turns_xla_off_does_not_pass(setting):
    suite = suite_of("layers")
    subject = suite.subject(suite.space.parse("layers,mode=xla,entry=predict"), 0, setting)
    subject.build()
    subject.do("rnn.supports_jit = False")
    with (
        pytest.warns(UserWarning, match="jit_compile"),
        pytest.raises(Exception, match="ran in graph mode"),
    ):
        subject.enter()


@pytest.mark.parametrize("dtype", ["float16", "mixed_float16", "mixed_bfloat16"])
def test_half_precision_does_not_pass_a_fit_that_trains_nothing(results_of, monkeypatch, dtype):
    import keras

    case_id = f"layers,entry=fit,layer=gru,dtype={dtype}"
    assert results_of(case_id, "fit")["fit"].outcome == "pass"
    monkeypatch.setattr(keras.optimizers.SGD, "update_step", lambda *_: None)
    assert results_of(case_id, "fit")["fit"].outcome == "wrong"


@pytest.mark.parametrize(
    ("case_id", "check", "owner", "function", "dropped"),
    [
        ("layers,mode=graph,unroll", "outputs", "src.backend", "rnn", "unroll"),
        ("layers,layer=gru,dtype=float16", "zero_state_dtypes", "src.ops", "zeros", "dtype"),
        ("layers,layer=gru", "config", "layers.GRUCell", "__init__", "name"),
        (
            "layers,entry=fit,layer=gru,trainable=false",
            "fit",
            "layers.GRUCell",
            "__init__",
            "trainable",
        ),
    ],
)
def test_a_dropped_argument_fails_and_is_taken_for_no_known_fault(
    results_of, monkeypatch, case_id, check, owner, function, dropped
):
    import keras

    def forgetful(*args, **kwargs):
        kwargs.pop(dropped, None)
        return original(*args, **kwargs)

    assert results_of(case_id, check)[check].outcome == "pass"
    original = getattr(owner := attrgetter(owner)(keras), function)
    monkeypatch.setattr(owner, function, forgetful)
    assert {s.like for s in results_of(case_id, check)[check].symptoms} == {""}


@pytest.mark.parametrize(
    ("case_id", "check", "mistake"),
    [
        (
            "layers,entry=loop,layer=custom_stack,trainable=false,dtype=mixed_bfloat16",
            "training_loop",
            "frozen_layer_trains",
        ),
        (
            "time_distributed,mode=graph,mask=left,follows=pooling,sizes=one_row,unknown=time",
            "outputs",
            "time_axis_cut_to_batch_size",
        ),
    ],
)
def test_a_known_fault_is_named_in_a_corner_too(results_of, case_id, check, mistake):
    assert {s.like for s in results_of(case_id, check)[check].symptoms} == {mistake}


def test_a_check_that_compares_nothing_does_not_pass(results_of, monkeypatch):
    def idle(subject):
        subject.run()

    monkeypatch.setattr(suite_of("layers"), "checks", [Check(idle)])
    assert results_of("layers")["idle"].outcome == "not_run"


@pytest.mark.parametrize(
    ("got", "expected", "kind"),
    [
        ([np.nan], [np.nan], "nan"),
        ([np.inf], [np.inf], "nan"),
        (np.ones((3, 1)), np.ones((3, 4)), "shape"),
        (1.0, [1.0], "shape"),
        (None, [1.0], "absent"),
        ([1.0], None, "unwanted"),
        ([1.001], [1.0], "values"),
    ],
)
def test_what_does_not_agree(got, expected, kind):
    assert difference(got, expected, 1e-5).kind == kind


def test_a_case_gives_the_same_numbers_whatever_ran_before(results_of):
    case_id = "layers,return_sequences,go_backwards,unroll,mask=right,zero_output_for_mask"
    first = results_of(case_id, "outputs")["outputs"].symptoms
    results_of("layers,dtype=float64,dtype_scope=global")
    assert first
    assert results_of(case_id)["outputs"].symptoms == first
