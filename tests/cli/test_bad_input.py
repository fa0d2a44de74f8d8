"""Bad input gets exit 2 and one message, before any slow import, and harms no earlier result."""

import json
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import places
import pytest

from rnnconform.cli import main

STORED = places.STORED / "results-1.json"


@pytest.fixture
def refusal(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    earlier = tmp_path / "rnnconform-report/results.json"
    earlier.parent.mkdir()
    shutil.copy(STORED, earlier)

    def message(*words):
        assert main(list(words)) == 2
        assert earlier.read_bytes() == STORED.read_bytes()
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return message


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("run --where mdoe=xla", "Did you mean 'mode'"),
        ("run --where mode=xal", "Did you mean 'xla'"),
        ("run --where mode", "has no value"),
        ("run --where mode=session", "Keras 3 cannot train"),
        ("run --tier gat", "Did you mean 'gate'"),
        ("run --case layers,unrol", "Did you mean 'unroll'"),
        ("run --case layers,model=sequential,return_state", "one chain"),
        ("run --case own_cell", "rnnconform check"),
        ("run --case layer=gru", "as in layers,layer=gru"),
        ("run --case layers,layer=gru,layer=lstm", "two values of layer"),
        ("run --where layer=gru,mode=xla", "once for each"),
        ("run --step json:loads", "belongs to your own code"),
        ("check json:loads --arg units", "not NAME=VALUE"),
        ("check json:loads --arg a=1 --arg a=2", "twice"),
        ("run --out=", "path is empty"),
        ("plan --teir smoke", "rnnconform plan --help"),
        ("run --shard 4/3", "impossible"),
        ("run --keras-src .", "holds no keras"),
        ("run --backend torch", "torch is not installed"),
        ("run --keras tf_keras --backend jax", "only on TensorFlow"),
        ("run --timeout 0", "positive"),
        ("run -n -1", "negative"),
        ("run --out rnnconform-report/results.json/x", "cannot write"),
        ("run --baseline rnnconform-report/results.json", "overwrite its baseline"),
        ("run --baseline rnnconform-report/results.json --out b --tier full", "Leave --tier out"),
        ("run --baseline rnnconform-report/results.json --out b --strict", "Give only one"),
        (
            "run --baseline rnnconform-report/results.json --out b --case layers,seed,dropout=both",
            "the baseline did not run",
        ),
        ("run --rules absent.toml", "cannot read"),
        ("check cells.py:Cell", "not MODULE:NAME"),
        ("check absent:Cell", "no module absent"),
        ("explain layer,unroll", "Did you mean 'layers'"),
        ("explain 00000", "unknown finding"),
        ("bisect 00000000 --keras-src . --good a", "unknown finding"),
        ("merge rnnconform-report/results.json", "not a shard"),
        ("diff rnnconform-report x", "not a file"),
        ("rnu", "invalid choice"),
    ],
)
def test_a_wrong_command(refusal, command, words):
    assert words in refusal(*command.split())


def edited(**changes):
    return json.dumps(json.loads(STORED.read_text()) | changes).encode()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "not a whole results file"),
        (STORED.read_bytes()[:999], "not a whole results file"),
        (b'{"tests": []}', "not a whole results file"),
        (b"\x89PNG\xff", "not a whole results file"),
        (b'{"a":' + b"[" * 100_000, "not a whole results file"),
        (edited(format=2), "Upgrade rnnconform"),
        (edited(complete=False), "incomplete"),
    ],
    ids=range(7),
)
def test_a_wrong_baseline(refusal, content, words):
    Path("base.json").write_bytes(content)
    assert words in refusal("run", "--baseline=base.json")
    assert words in refusal("diff", "base.json", "rnnconform-report/results.json")


@pytest.mark.parametrize("command", ["report shard.json --out b", "diff shard.json shard.json"])
def test_one_shard_does_not_stand_for_its_run(refusal, command):
    Path("shard.json").write_bytes(edited(selection={"shard": [1, 3]}))
    assert "is one shard" in refusal(*command.split())


def test_a_report_does_not_replace_those_of_another_run(refusal):
    assert "another run" in refusal("report", str(STORED))


def test_a_finding_is_explained_only_on_its_own_keras(refusal):
    run = json.loads(STORED.read_text())
    finding = run["findings"][0] | {"script": None}
    Path("results.json").write_bytes(
        edited(findings=[finding], target=run["target"] | {"version": "3.1.0"})
    )
    assert "is of keras 3.1.0" in refusal("explain", finding["id"], "--out=.")


def test_a_fault_that_shows_only_after_the_import_harms_no_earlier_run(refusal):
    assert "Did you mean 'loads'" in refusal("check", "json:load_s", "--case=own_cell")
    assert [file.name for file in Path("rnnconform-report").iterdir()] == ["results.json"]


@pytest.mark.parametrize(("option", "megabytes"), [("--baseline", 2000), ("--rules", 3)])
def test_a_file_past_the_limit_is_not_read(refusal, option, megabytes):
    with Path("huge").open("wb") as file:
        file.truncate(megabytes << 20)
    assert "larger than the limit" in refusal("run", f"{option}=huge")


def test_a_full_disk_leaves_the_earlier_results(tmp_path):
    earlier = tmp_path / "rnnconform-report/results.json"
    earlier.parent.mkdir()
    shutil.copy(STORED, earlier)
    done = subprocess.run(
        [sys.executable, "-m", "rnnconform", "run", "--tier=smoke"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    assert done.returncode == 2
    assert done.stderr.startswith("rnnconform: cannot write")
    assert [file.read_bytes() for file in earlier.parent.iterdir()] == [STORED.read_bytes()]
