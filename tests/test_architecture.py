"""Promises about the code as a whole. import-linter holds the direction of its imports."""

import ast
import inspect
import re
import subprocess
import sys

import places
import pytest
from places import ROOT

from rnnconform.case.program import Program
from rnnconform.options import Options
from rnnconform.plan.planner import make_plan

FRAMEWORKS = {"tensorflow", "keras", "tf_keras", "jax", "torch"}
STORED = str(places.STORED / "results-1.json")


def test_only_the_adapters_use_a_frameworks_private_names():
    private = re.compile(r"__internal__|keras\.src|_keras_mask|_flatten_layers")
    folders = ["harness", "suites", "reports", "reference_impl"]
    files = [file for folder in folders for file in (ROOT / folder).rglob("*.py")]
    using = [file for file in files if private.search(file.read_text())]
    adapters = [ROOT / "harness/targets", ROOT / "reference_impl/layers/adapter.py"]
    assert using
    assert [file for file in using if not any(map(file.is_relative_to, adapters))] == []


@pytest.mark.parametrize(
    "words", [["--help"], ["plan", "--tier=smoke"], ["diff", STORED, STORED], ["report", STORED]]
)
def test_a_command_that_runs_no_case_imports_no_framework(words, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "rnnconform", *words]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "rnnconform.cli" in imported
    assert done.returncode < 2
    assert not imported & FRAMEWORKS


def test_every_argument_of_the_installed_layers_is_covered(results_of, monkeypatch):
    """Every argument is passed by some program of the gate."""
    import keras

    text, do = [], Program.do
    monkeypatch.setattr(
        Program, "do", lambda self, source, stage: text.append(source) or do(self, source, stage)
    )
    plan = make_plan(Options(where=["mode=eager", "suite=layers,time_distributed"]))
    for case_id in plan.cases:
        results_of(case_id, "config")
    results_of("layers,initial_state,mask=right,mask_source=argument", "outputs")
    results_of("dropout", "dropout_masks")
    passed = {"self", "kwargs", "sequence", "sequences", "inputs", "states"}  # by position
    calls = [
        node for source in text for node in ast.walk(parsed(source)) if isinstance(node, ast.Call)
    ]
    passed |= {keyword.arg for call in calls for keyword in call.keywords}
    uncovered = []
    names = ["SimpleRNN", "GRU", "LSTM", "ConvLSTM1D", "ConvLSTM2D", "ConvLSTM3D", "RNN"]
    names += ["Bidirectional", "TimeDistributed", "SimpleRNNCell", "GRUCell", "LSTMCell"]
    for name in names:
        layer = getattr(keras.layers, name)
        for method in layer.__init__, layer.call:
            uncovered += [
                f"{name}: {p}" for p in inspect.signature(method).parameters if p not in passed
            ]
    assert uncovered == ["Bidirectional: weights"]  # which Keras 3 accepts and never reads


def parsed(source):
    return ast.parse(inspect.cleandoc(source) if source.startswith("\n") else source)
