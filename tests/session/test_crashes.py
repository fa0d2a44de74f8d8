"""Crashes, hangs and signals lose no result and give no pass."""

import functools
import re
import signal
import subprocess
import sys
import time

import psutil
import pytest

from rnnconform.reports import results

GRUS = [
    f"--case=layers,layer=gru{more}"
    for more in ("", ",unroll", ",stateful", ",go_backwards", ",mask=left")
]


def test_every_check_of_a_crashing_case_gets_a_result(cli, keras_copy):
    keras_copy.plant_in_gru("__import__('os').abort()")
    done = cli("run", *GRUS, "--case=layers", "-n1", f"--keras-src={keras_copy}")
    assert (done.status, done.run.complete) == (1, True)
    assert len({result.id for result in done.run.results if result.outcome == "crash"}) == 5
    assert {result.outcome for result in done.run.results if result.id == "layers"} == {"pass"}
    assert set(done.run.counts) == {"pass", "crash"}
    assert re.search(
        r"keras/src/layers/rnn/gru.py:\d+ in call\n +__import__\('os'\).abort", done.text
    )


def test_a_worker_lost_after_its_last_check_gives_no_verdict(cli, keras_copy):
    scripting = "any(f.name == 'reproduce' for f in __import__('traceback').extract_stack())"
    keras_copy.plant_in_gru(f"{scripting} and __import__('os').abort()")
    done = cli(
        "run", "--case=layers,layer=gru,return_sequences,mask=right", f"--keras-src={keras_copy}"
    )
    assert done.status == 2
    assert "a worker crashed" in done.text


def test_a_worker_that_has_grown_is_replaced_and_no_case_is_lost(cli, keras_copy, tmp_path):
    leak = "vars(ops).setdefault('leak', b'x' * (800 << 20 if 'leak' not in vars(ops) else 0))"
    keras_copy.plant_in_gru(f"{leak}; open(f'pid-{{__import__(\"os\").getpid()}}', 'w').close()")
    done = cli("run", *GRUS[:2], "-n1", f"--keras-src={keras_copy}")
    assert (done.status, set(done.run.counts)) == (0, {"pass"})
    assert len(list(tmp_path.glob("pid-*"))) == 2


def test_hangs_in_native_code_time_out_and_then_stop_the_run(cli, keras_copy):
    keras_copy.plant_in_gru("__import__('ctypes').PyDLL(None).sleep(1000)")
    done = cli("run", *GRUS, "--timeout=2", "-n1", f"--keras-src={keras_copy}")
    assert (done.status, done.run.complete) == (1, False)
    assert len({result.id for result in done.run.results if result.outcome == "timeout"}) == 3
    assert done.run.counts["not_run"]
    assert "PyDLL(None).sleep(1000)" in done.text


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_keeps_its_results_and_is_marked_incomplete(sent, tmp_path):
    file = tmp_path / "rnnconform-report/results.json"
    command = [sys.executable, "-m", "rnnconform", "run", "--tier=smoke", "-n1"]
    # A shell's background job ignores SIGINT, and so would every process that it starts.
    heed = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.DEVNULL, preexec_fn=heed
    ) as process:
        while not (file.exists() and results.load(file).counts["pass"]):
            assert process.poll() is None
            time.sleep(0.1)
        workers = psutil.Process(process.pid).children()
        process.send_signal(sent)
    assert process.returncode == (-sent if sent == signal.SIGKILL else 2)
    run = results.load(file)
    assert (run.complete, run.status) == (False, 2)
    assert run.counts["pass"]
    _, alive = psutil.wait_procs(workers, timeout=30)
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)
