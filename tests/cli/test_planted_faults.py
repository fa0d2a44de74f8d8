"""Faults planted in a copy of Keras turn a run red."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

UNDER_XLA = "__import__('tensorflow').__internal__.get_enclosing_xla_context()"
FAULTS = {
    "two gates swapped": ("lstm.py", "z0, z1, z2, z3 = z", "z1, z0, z2, z3 = z"),
    "the mask ignored": (
        "rnn.py",
        "            mask=mask,\n            unroll",
        "            unroll",
    ),
    "a stopped gradient": ("gru.py", "h = z * h_tm1 +", "h = z * ops.stop_gradient(h_tm1) +"),
}


def test_the_whole_smoke_tier_passes_on_the_copy_before_anything_is_planted(cli, keras_copy):
    done = cli("run", "--tier=smoke", "-n1", f"--keras-src={keras_copy}")
    assert done.status == 0, done.text
    assert "not run" not in done.text


@pytest.mark.parametrize("fault", FAULTS)
def test_the_smoke_tier_catches(fault, cli, keras_copy):
    file, old, new = FAULTS[fault]
    keras_copy.plant(f"layers/rnn/{file}", old, new)
    done = cli("run", "--tier=smoke", "-x", "-n1", f"--keras-src={keras_copy}")
    assert done.status == 1
    assert {result.outcome for result in done.run.results if result.unexpected} == {"wrong"}


def test_a_fault_under_xla_alone_is_caught_in_spite_of_the_cache(cli, keras_copy, tmp_path):
    cases = [f"--case=layers,mode={mode},layer=gru" for mode in ("eager", "graph", "xla")]
    words, env = (
        ["run", *cases, f"--keras-src={keras_copy}"],
        {"XDG_CACHE_HOME": str(tmp_path / 'ca\\c"he')},
    )
    assert cli(*words, env=env).status == 0
    assert list(tmp_path.glob("ca*he/rnnconform/*/*.pb"))
    keras_copy.plant_in_gru(f"inputs = inputs * (1.01 if {UNDER_XLA} else 1.0)")
    done = cli(*words, "--shrink-seconds=0", env=env)
    assert done.status == 1
    assert {result.axes["mode"] for result in done.run.results if result.unexpected} == {"xla"}


def test_a_finding_is_shrunk_to_a_script_that_tells_the_two_apart(cli, keras_copy, tmp_path):
    keras_copy.plant_in_gru("inputs = inputs * (1.0 if self.reset_after else 1.01)")
    case = (
        "layers,model=subclass,layer=gru,go_backwards,initial_state,reset_after=false,regularizers"
    )
    done = cli("run", f"--case={case}", f"--keras-src={keras_copy}")
    (finding,) = done.run.findings
    assert finding.case == "layers,layer=gru,reset_after=false,sizes=smallest"
    assert finding.needs["layer"] == ["gru", "gru_cell", "stack"]
    assert f"--case={finding.case}" in done.text
    explained = cli("explain", finding.id)
    assert explained.stdout.strip() == finding.script.strip()
    assert "rnnconform" not in finding.script
    assert len(finding.script.splitlines()) <= 15
    (tmp_path / "script.py").write_text(finding.script)
    command = explained.text.partition("and run: ")[2].splitlines()[0]
    env = os.environ | {"PATH": str(Path(sys.executable).parent), "PYTHONOPTIMIZE": "1"}
    for line, status in [(command, 1), ("python script.py", 0)]:
        ran = subprocess.run(
            line, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert ran.returncode == status
        assert (str(keras_copy) in ran.stdout) == bool(status)
    issue = cli("explain", finding.id, "--as", "issue").stdout
    assert f"```python\n{finding.script}```" in issue
    assert "Versions: keras 3.16.0 on tensorflow" in issue
    assert "They first part in the GRU layer, at step 1 of 3." in issue
