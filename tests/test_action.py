"""The steps of the GitHub action, and the workflows' syntax."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from copies import KerasCopy
from places import ROOT


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint on the PATH")
def test_the_workflows_are_valid():
    workflows = [*ROOT.glob(".github/workflows/*.yml"), ROOT / "examples/keras-fork-gate.yml"]
    assert subprocess.run(["actionlint", *workflows], cwd=ROOT).returncode == 0


def test_the_action_gates_an_edit_against_a_kept_baseline(cli, tmp_path):
    after = KerasCopy(tmp_path / ".rnnconform/after")
    cases = ["--case=layers", "--case=layers,layer=gru"]
    cli("run", "--record", *cases, f"--keras-src={after}", out=".rnnconform/baseline")
    after.plant_in_gru("[][0]")
    env = os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "GITHUB_ACTIONS": "true",
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
    }
    command = ["bash", ROOT / ".ci/gate", "run"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 1
    assert "file=keras/src/layers/rnn/gru.py" in done.stdout
    assert "list index out of range" in (tmp_path / "summary").read_text()
