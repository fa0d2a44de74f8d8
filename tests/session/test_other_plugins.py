"""The matrix beside pytest-cov, pytest-timeout, xdist's groups and pytest's own JUnit file."""

from xml.etree import ElementTree

from rnnconform.reports import results

MATRIX = ["--pyargs", "rnnconform.suites"]
GRU = "--rnnconform-case=layers,layer=gru"


def test_coverage_is_measured_in_the_workers(pytester, keras_copy):
    source = f"--cov={keras_copy.folder}/keras/src/layers/rnn"
    words = [GRU, f"--rnnconform-keras-src={keras_copy}", source, "--cov-report=term"]
    done = pytester.runpytest_subprocess(*MATRIX, *words)
    assert done.ret == 0
    done.stdout.re_match_lines([r".*/gru.py +\d+ +\d+ +[5-9]\d%"])


def test_groups_hold_while_workers_crash_and_are_replaced(pytester, keras_copy):
    leak = "vars(ops).setdefault('leak', b'x' * (800 << 20 if 'leak' not in vars(ops) else 0))"
    keras_copy.plant_in_gru(f"{leak}; self.use_bias or __import__('os').abort()")
    pytester.makepyfile(
        test_mine="""
        def test_mine(request):
            assert request.config.option.loadgroup
    """
    )
    cases = [GRU, f"{GRU},use_bias=false", f"{GRU},unroll"]
    words = ["-n1", "--dist=loadgroup", f"--rnnconform-keras-src={keras_copy}", "--junitxml=j.xml"]
    pytester.runpytest_subprocess(*MATRIX, "test_mine.py", *cases, *words).assert_outcomes(3, 0, 1)
    run = results.load(pytester.path / "rnnconform-report/results.json")
    assert (run.complete, set(run.counts)) == (True, {"pass", "crash"})
    testcases = list(ElementTree.parse(pytester.path / "j.xml").iter("testcase"))
    assert len(testcases) == 4
    assert all(each.get("name") for each in testcases)


def test_the_message_of_pytest_timeout_comes_out_whole(pytester):
    done = pytester.runpytest_subprocess(*MATRIX, GRU, "--timeout=0.5")
    assert done.ret == 2
    assert "could not be run: Failed: Timeout (>0.5s) from pytest-timeout." in done.stderr.str()


def test_a_known_crash_is_left_out_where_no_worker_could_be_lost(pytester):
    crashing = "--rnnconform-case=exports,format=litert,signature=given,quantization=int8"
    pytester.runpytest_subprocess(*MATRIX, GRU, crashing, "-n0").assert_outcomes(1, 1)
