"""The exports suite where its runtimes are not installed, and on a quantized file."""

import pytest

from rnnconform.options import Options
from rnnconform.plan.coverage import coverage
from rnnconform.plan.planner import make_plan
from rnnconform.reports import results
from rnnconform.reports.errors import BadInput
from rnnconform.reports.results import Result, Run
from rnnconform.targets import discovery


@pytest.fixture
def without_the_extra(monkeypatch):
    monkeypatch.setattr(discovery, "RUNTIMES", ("tensorflow",))


def test_the_plan_leaves_them_out_and_says_how_to_get_them(without_the_extra):
    plan = make_plan(Options(where=["suite=exports"]))
    assert {case.format for case in plan.cases.values()} == {"saved_model"}
    gaps = coverage(plan.selection, plan.target, plan.blank_results()).gaps
    assert 'Not tested: litert needs ai-edge-litert, which `pip install ".[export]"` gives' in gaps


def test_a_baseline_that_has_them_cannot_pass(without_the_extra, plan, tmp_path):
    result = Result("exports,format=onnx", "exported_outputs", {"suite": "exports"}, "pass", 0.0)
    results.save(Run(1, plan.target, [result], [], complete=True), tmp_path / "base.json")
    with pytest.raises(BadInput, match="onnx needs tf2onnx and onnxruntime"):
        make_plan(Options(baseline=tmp_path / "base.json"))


def test_an_export_of_a_model_that_cannot_be_run_is_refused(without_the_extra):
    with pytest.raises(BadInput, match="litert needs ai-edge-litert"):
        make_plan(Options(factory="models:tagger", export="litert"))


def test_an_int8_file_is_judged_only_within_its_calibration(results_of):
    pytest.importorskip("ai_edge_litert")
    found = results_of("exports,format=litert,quantization=int8,layer=gru,unroll,unknown=batch")
    assert found["exported_other_shape"].outcome == "pass"
