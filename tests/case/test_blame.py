"""Our own trouble is never blamed on Keras, and an accident in Keras is never a refusal."""

import subprocess
import sys

import pytest

from rnnconform.case.program import Program
from rnnconform.cli import main
from rnnconform.reports import results

XLA = "--case=layers,mode=xla"


def test_a_damaged_cache_entry_changes_no_verdict_and_is_dropped(cli, tmp_path):
    env = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    assert cli("run", XLA, env=env).status == 0
    entries = list(tmp_path.glob("cache/rnnconform/*/*.pb"))
    assert entries
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:1000])
    done = cli("run", XLA, env=env)
    assert (done.status, set(done.run.counts)) == (0, {"pass"})
    assert not any(entry.exists() for entry in entries)


def test_a_stray_setting_changes_no_verdict(cli):
    case = "--case=layers,entry=evaluate,unknown=batch,last_batch=smaller"
    assert cli("run", case, env={"KERAS_MAX_STEPS_PER_EPOCH": "1"}).status == 0


@pytest.mark.parametrize("case_id", ["layers", "layers,mode=graph,model=subclass,entry=predict"])
@pytest.mark.parametrize("slip", ["y = rnnn(", "y = = rnn("])
def test_a_slip_in_our_text_is_no_result(results_of, monkeypatch, case_id, slip):
    do = Program.do
    monkeypatch.setattr(
        Program, "do", lambda self, text, stage: do(self, text.replace("y = rnn(", slip), stage)
    )
    (result,) = results_of(case_id, "outputs", "predict").values()
    assert (result.outcome, result.symptoms) == ("not_run", [])
    assert result.trouble.startswith(("NameError", "SyntaxError"))


def test_a_full_disk_gives_no_verdict_and_no_baseline(cli, keras_copy):
    keras_copy.plant_in_gru("open('/dev/full', 'wb', 0).write(b'x')")
    cases = ["--case=layers,layer=gru", "--case=layers"]
    done = cli("run", *cases, f"--keras-src={keras_copy}", out="base")
    assert done.status == 2
    assert "no fault of Keras: OSError: [Errno 28] No space left" in done.text
    assert "is incomplete" in cli("run", "--baseline=base/results.json").text


@pytest.mark.parametrize("slip", ["{batch_siez}", "{sequences.shape:d}", "{int('x')}"])
def test_a_broken_error_message_is_no_refusal(results_of, monkeypatch, slip):
    import keras

    def outcome():
        (result,) = results_of("misuse,misuse=one_row,stateful").values()
        return result.outcome

    assert outcome() == "pass"
    names = {"original": keras.layers.RNN.call}
    source = f"""def call(self, sequences, **options):
        if sequences.shape[0] == 1:
            raise ValueError(
                f"Received: {slip}"
            )
        return original(self, sequences, **options)"""
    exec(source, names)
    monkeypatch.setattr(keras.layers.RNN, "call", names["call"])
    assert outcome() == "error"


def test_any_character_in_a_message_is_stored_and_shown_as_text(cli, keras_copy):
    keras_copy.plant_in_gru(r"raise ValueError('a\ud800b\x00c\x1b[2Jd')")
    done = cli("run", "--case=layers,layer=gru", "-x", f"--keras-src={keras_copy}")
    assert done.status == 1
    for text in done.text, (done.out / "summary.md").read_text().replace("\\\\", "\\"):
        assert r"a\ud800b\x00c\x1b" in text
        assert not {"\x00", "\x1b"} & set(text)


def test_a_hang_in_the_import_ends_the_run(cli, keras_copy):
    (keras_copy.folder / "keras/__init__.py").write_text("import time\ntime.sleep(1000)")
    done = cli("run", "--case=layers", "--timeout=1", f"--keras-src={keras_copy}")
    assert done.status == 2
    assert "hung while importing" in done.text


def test_a_second_run_is_kept_out_of_the_folder(tmp_path, capsys):
    out = tmp_path / "out"
    command = [sys.executable, "-m", "rnnconform", "run", "--case=layers", f"--out={out}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as first:
        first.stderr.readline()  # it has begun
        assert main(["run", "--case=layers,unroll", f"--out={out}"]) == 2
        assert "another run is writing" in capsys.readouterr().err
    assert {result.id for result in results.load(out / "results.json").results} == {"layers"}
