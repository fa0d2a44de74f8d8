"""Whole runs, through the command line and through pytest."""

import json
import socket
import subprocess
import sys

import pytest
from places import ROOT

from rnnconform.reports import results

LOST_MASK = "layers,return_sequences,mask=right,sizes=smallest"
FEW = ["--tier=smoke", "--where=suite=raw_ops,conversions,wrapper_dropout"]


def verdicts(run):
    return {result.key: result.outcome for result in run.results}


def test_pytest_gives_the_commands_results_whatever_the_users_settings(cli, tmp_path):
    (tmp_path / "keras.json").write_text(json.dumps({"floatx": "float16", "backend": "jax"}))
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = -k nothing\nfilterwarnings = error\n")
    odd = {"KERAS_HOME": str(tmp_path), "PYTHONHASHSEED": "3", "PYTEST_ADDOPTS": "--collect-only"}
    done = cli("run", *FEW, "-n1", env=odd, python=["-O"])
    assert done.status == 0, done.text
    assert {file.name for file in done.out.iterdir()} >= {"report.html", "summary.md", "junit.xml"}
    assert str(tmp_path) not in (done.out / "results.json").read_text()
    for i, words in enumerate([["suites", "-n2"], ["--pyargs", "rnnconform.suites", "-n0"]]):
        options = [
            word.replace("--", "--rnnconform-", 1) for word in [*FEW, f"--out={tmp_path}/{i}"]
        ]
        command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *words, *options]
        assert subprocess.run(command, cwd=ROOT, capture_output=True).returncode == 0
        assert verdicts(results.load(tmp_path / f"{i}/results.json")) == verdicts(done.run)


def test_a_known_fault_stays_visible_and_fails_only_a_strict_run(cli, keras_copy):
    default = cli("run", f"--case={LOST_MASK}")
    (finding,) = default.run.findings
    assert (default.status, finding.outcome) == (0, "wrong")
    assert finding.title == "Recurrent layers do not hand their mask on"
    assert cli("run", f"--case={LOST_MASK}", "--strict", "-x").status == 1
    keras_copy.plant("layers/rnn/rnn.py", "supports_masking = False", "supports_masking = True")
    mended = cli("run", f"--case={LOST_MASK}", "--strict", f"--keras-src={keras_copy}")
    assert mended.status == 0
    assert mended.run.stale == [finding.title]


def test_another_tests_failure_fails_the_session(pytester):
    pytester.makepyfile(test_mine="def test_mine(): assert False")
    words = ["--pyargs", "rnnconform.suites", "test_mine.py", "--rnnconform-case=layers", "-x"]
    assert pytester.runpytest_subprocess(*words).ret == 1


def test_pytest_shows_a_failing_case_when_the_module_is_named(pytester):
    words = ["rnnconform.suites.matrix", f"--rnnconform-case={LOST_MASK}", "--rnnconform-strict"]
    pytester.runpytest_subprocess("--pyargs", *words).assert_outcomes(failed=1)


def test_a_run_of_only_unsupported_cases_gives_no_verdict(cli):
    done = cli("run", "--case=composites,values=extension_type,rnn=stock")
    assert done.status == 2
    assert set(done.run.counts) == {"unsupported"}


def test_another_keras_than_the_one_asked_for_is_refused(cli, keras_copy, tmp_path):
    (tmp_path / "early").mkdir()
    (tmp_path / "early/sitecustomize.py").write_text("import keras")
    done = cli(
        "run",
        "--case=layers",
        f"--keras-src={keras_copy}",
        env={"PYTHONPATH": str(tmp_path / "early")},
    )
    assert done.status == 2
    assert "another Keras was imported" in done.text


def test_a_backend_that_cannot_be_imported_ends_the_run_at_once(cli, tmp_path):
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/tensorflow.py").write_text(
        "raise AttributeError('built for another NumPy')"
    )
    done = cli("run", *FEW, env={"PYTHONPATH": str(tmp_path / "broken")})
    assert done.status == 2
    assert "built for another NumPy. Mend that install." in " ".join(done.text.split())


def test_remote_workers(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    server = [sys.executable, "-u", "-m", "execnet.script.socketserver", address]
    with subprocess.Popen(server, stdout=subprocess.PIPE, cwd=tmp_path) as remote:
        try:
            remote.stdout.readline()  # it is listening
            tx = f"--tx=socket={address}"
            words = ["--pyargs", "rnnconform.suites", tx, "--rnnconform-case=layers"]
            done = subprocess.run(
                [sys.executable, "-m", "pytest", *words], cwd=tmp_path, capture_output=True
            )
        finally:
            remote.kill()
    assert done.returncode == 0, done.stdout
    assert set(results.load(tmp_path / "rnnconform-report/results.json").counts) == {"pass"}


@pytest.mark.parametrize("folder", ["harness", "suites", "reports"])
def test_the_plugin_leaves_an_unrelated_project_alone(pytester, folder):
    test = f"""
        import sys, {folder}
        def test_alone():
            assert {folder}.MINE
            assert not {{"numpy", "keras", "rnnconform.session.start"}} & set(sys.modules)
    """
    pytester.makepyfile(
        **{f"{folder}/__init__": "MINE = True", f"{folder}/matrix": "", f"{folder}/test_it": test}
    )
    pytester.runpytest_subprocess(folder, "-p", "no:hypothesispytest").assert_outcomes(passed=1)
    assert not (pytester.path / "rnnconform-report").exists()
