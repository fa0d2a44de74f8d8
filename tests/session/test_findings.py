"""From a red run to its cause: frames, the debugger, and one finding for each fault."""

import subprocess
import sys
from xml.etree import ElementTree

import pytest

RAISES = "if not self.use_bias: [][0]"
SCALES = "inputs = inputs * (1.0 if self.reset_after else 1.01)"
CASES = [
    "--case=layers,layer=gru,use_bias=false",
    "--case=layers,mode=graph,entry=fit,layer=gru_cell,use_bias=false",
    "--case=layers,layer=stack,return_state,reset_after=false",
    "--case=layers,entry=evaluate,layer=gru,reset_after=false",
    "--case=ranges,range=zeros,layer=gru,reset_after=false",
]


def test_two_faults_give_two_findings_that_say_where_they_are(cli, keras_copy):
    keras_copy.plant_in_gru(RAISES)
    keras_copy.plant_in_gru(SCALES)
    done = cli("run", *CASES, f"--keras-src={keras_copy}", env={"GITHUB_ACTIONS": "true"})
    wrong, error = done.run.findings
    assert {key[0] for key in wrong.results} == {case[7:] for case in CASES[2:]}
    assert {key[0] for key in error.results} == {case[7:] for case in CASES[:2]}
    lines = (keras_copy.folder / "keras/src/layers/rnn/gru.py").read_text().splitlines()
    line = [text.strip() for text in lines].index(RAISES) + 1
    place = f"keras/src/layers/rnn/gru.py:{line}"
    assert f"{place} in call\n        {RAISES}" in done.text
    assert f",file=keras/src/layers/rnn/gru.py,line={line}::" in done.text
    for each in ElementTree.parse(done.out / "junit.xml").iter("error"):
        assert "list index out of range" in each.text
        assert place in each.text
    summary = (done.out / "summary.md").read_text()
    assert f"gru.py&#58;{line}, in call" in summary
    assert f"```sh\n{done.run.rerun(error.case)}\n```" in summary
    assert f"```python\n{wrong.script}```" in summary
    assert "expected [0, 0:1] =" in done.text


def session(tmp_path, *words, typed=""):
    command = [sys.executable, "-m", *map(str, words)]
    return subprocess.run(command, cwd=tmp_path, input=typed, capture_output=True, text=True)


def test_pdb_stops_in_the_frame_that_raised(keras_copy, tmp_path):
    keras_copy.plant_in_gru(RAISES)
    words = ["rnnconform", "run", CASES[0], f"--keras-src={keras_copy}", "--pdb", "-x"]
    done = session(tmp_path, *words, typed="p 'units', self.units\nc\n")
    assert "('units', 5)" in done.stdout
    assert "model(inputs[0])" in done.stdout  # a line of the case's own program
    assert done.returncode == 1


def test_pytest_prints_the_traceback_that_it_is_asked_for(keras_copy, tmp_path):
    keras_copy.plant_in_gru(RAISES)
    ours = [word.replace("--", "--rnnconform-") for word in [CASES[0], f"--keras-src={keras_copy}"]]
    done = session(tmp_path, "pytest", "--pyargs", "rnnconform.suites", *ours, "--tb=long", "-x")
    assert f">       {RAISES}" in done.stdout


@pytest.mark.parametrize(("typed", "status"), [("c\n" * 200, 0), ("q\n", 2)])
def test_a_breakpoint_stops_and_is_no_finding(keras_copy, tmp_path, typed, status):
    keras_copy.plant_in_gru("breakpoint()")
    words = ["rnnconform", "run", CASES[0], f"--keras-src={keras_copy}"]
    done = session(tmp_path, *words, typed=f"p 'units', self.units\n{typed}")
    assert "('units', 5)" in done.stdout
    assert done.returncode == status
