"""Single cases, run in this process: what they prove, and what they refuse to pass."""

from operator import attrgetter

import numpy as np
import pytest

from rnnconform.compare import difference
from rnnconform.execute import run_case
from rnnconform.suite import Check, suite_of


def outcomes(framework, case_id, *checks):
    return {result.check: result for result, _ in run_case(case_id, 0, framework, checks)}


@pytest.mark.parametrize("model", ["functional", "subclass", "sequential"])
@pytest.mark.parametrize("keras_tensors", [True, False])
def test_keras_tensors_decides_what_the_layer_first_sees(framework, model, keras_tensors):
    suite = suite_of("layers")
    subject = suite.subject(
        suite.space.case({"model": model, "keras_tensors": keras_tensors}), 0, framework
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
def test_a_case_that_falls_back_to_eager_does_not_pass(framework, case_id):
    import tensorflow as tf

    tf.config.run_functions_eagerly(True)
    try:
        (result,) = outcomes(framework, case_id, "outputs", "predict").values()
    finally:
        tf.config.run_functions_eagerly(False)
    assert result.outcome == "error"
    assert "ran in eager mode" in result.symptoms[0].message


def test_a_model_that_turns_xla_off_does_not_pass(framework):
    suite = suite_of("layers")
    subject = suite.subject(suite.space.parse("layers,mode=xla,entry=predict"), 0, framework)
    subject.build()
    subject.do("rnn.supports_jit = False")
    with (
        pytest.warns(UserWarning, match="jit_compile"),
        pytest.raises(Exception, match="ran in graph mode"),
    ):
        subject.enter()


@pytest.mark.parametrize(
    ("case_id", "fault", "check"),
    [
        *(
            (f"layers,entry=fit,layer=gru,dtype={dtype}", "sgd", "fit")
            for dtype in ("float16", "mixed_float16", "mixed_bfloat16")
        ),
        ("layers,entry=predict,stateful", "reset", "state_outlasts_the_batch"),
        ("wrapper_dropout,dropped=state", "variational", "dropout_is_new_each_step"),
    ],
)
def test_a_quiet_fault_fails_its_check(framework, monkeypatch, case_id, fault, check):
    import keras

    from rnnconform.reference_impl.layers import DropoutWrapper

    assert outcomes(framework, case_id, check)[check].outcome == "pass"
    if fault == "sgd":
        monkeypatch.setattr(keras.optimizers.SGD, "update_step", lambda *_: None)
    elif fault == "reset":
        monkeypatch.setattr(keras.Model, "predict_step", resetting(keras.Model.predict_step))
    else:
        always = property(lambda _: True, lambda *_: None)
        monkeypatch.setattr(DropoutWrapper, "variational_recurrent", always, raising=False)
    assert outcomes(framework, case_id, check)[check].outcome == "wrong"


def resetting(step):
    def faulty(model, data):
        outputs = step(model, data)
        model.layers[-1].reset_state()
        return outputs

    return faulty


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
    framework, monkeypatch, case_id, check, owner, function, dropped
):
    import keras

    def forgetful(*args, **kwargs):
        kwargs.pop(dropped, None)
        return original(*args, **kwargs)

    assert outcomes(framework, case_id, check)[check].outcome == "pass"
    original = getattr(owner := attrgetter(owner)(keras), function)
    monkeypatch.setattr(owner, function, forgetful)
    assert {s.like for s in outcomes(framework, case_id, check)[check].symptoms} == {""}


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
def test_a_known_fault_is_named_in_a_corner_too(framework, case_id, check, mistake):
    assert {s.like for s in outcomes(framework, case_id, check)[check].symptoms} == {mistake}


def test_a_check_that_compares_nothing_does_not_pass(framework, monkeypatch):
    def idle(subject):
        subject.run()

    monkeypatch.setattr(suite_of("layers"), "checks", [Check(idle, {}, (), True, "")])
    assert outcomes(framework, "layers")["idle"].outcome == "not_run"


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


def test_a_case_gives_the_same_numbers_whatever_ran_before(framework):
    case_id = "layers,return_sequences,go_backwards,unroll,mask=right,zero_output_for_mask"
    first = outcomes(framework, case_id, "outputs")["outputs"].symptoms
    outcomes(framework, "layers,dtype=float64,dtype_scope=global")
    assert first
    assert outcomes(framework, case_id)["outputs"].symptoms == first
