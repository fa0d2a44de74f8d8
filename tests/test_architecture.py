import ast
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

from rnnconform.execute import run_case
from rnnconform.options import Options
from rnnconform.planning import make_plan
from rnnconform.program import Program

ROOT = Path(__file__).parents[1]
FRAMEWORKS = {"tensorflow", "keras", "tf_keras", "jax", "torch"}


def imports(folder):
    for file in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from ((file, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((file, f"{node.module}.{alias.name}") for alias in node.names)


@pytest.mark.parametrize("folder", ["reference_impl", "reports"])
def test_the_lowest_packages_import_only_themselves(folder):
    ours = [name for _, name in imports(folder) if name.startswith("rnnconform")]
    assert ours
    assert [name for name in ours if not name.startswith(f"rnnconform.{folder}.")] == []


def test_the_harness_does_not_import_the_suites():
    assert [pair for pair in imports("harness") if pair[1].startswith("rnnconform.suites")] == []


def test_only_adapters_and_layers_import_a_framework_or_use_its_private_names():
    folders = ["harness", "suites", "reports", "reference_impl"]
    found = {
        f for folder in folders for f, name in imports(folder) if name.split(".")[0] in FRAMEWORKS
    }
    assert {file.parent.name for file in found} == {"adapters", "layers"}
    private = re.compile(r"__internal__|keras\.src|_keras_mask|_flatten_layers")
    using = [
        f
        for folder in folders
        for f in (ROOT / folder).rglob("*.py")
        if private.search(f.read_text())
    ]
    assert [f for f in using if "adapter" not in str(f.relative_to(ROOT))] == []


STORED = str(ROOT / "tests/stored/results-1.json")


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


def test_every_argument_of_the_installed_layers_is_covered(framework, monkeypatch):
    """Every argument is passed by some program of the gate."""
    import keras

    text, do = [], Program.do
    monkeypatch.setattr(
        Program, "do", lambda self, source, stage: text.append(source) or do(self, source, stage)
    )
    plan = make_plan(Options(where=["mode=eager", "suite=layers,time_distributed"]))
    for case_id in plan.cases:
        list(run_case(case_id, 0, framework, ["config"]))
    list(
        run_case("layers,initial_state,mask=right,mask_source=argument", 0, framework, ["outputs"])
    )
    list(run_case("dropout", 0, framework, ["dropout_masks"]))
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
