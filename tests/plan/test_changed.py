"""`--changed` carries a result over only if no edit could have changed it."""

import shutil
import subprocess
import sys

import pytest
from copies import KerasCopy

from rnnconform.options import Options
from rnnconform.plan.planner import make_plan
from rnnconform.reports import results

GRU, LSTM = "layers,layer=gru", "layers,layer=lstm"
GRUS, LSTMS = ({f"{layer}{more}" for more in ("", ",go_backwards")} for layer in (GRU, LSTM))
# The cheapest few always run, so these are there to be those.
CHEAP = ["layers,sizes=one_step", "layers,sizes=one_row", "layers,sizes=equal", "layers"]
EVERY = GRUS | LSTMS
START = "    def call(self, inputs, states, training=False):\n"
HELPERS = """
import functools
import threading

SCALE = 1.0
_kept = []


@functools.lru_cache
def cached():
    return under_the_cache()


def under_the_cache():
    return 1.0


def once():
    return 2.0


def on_import():
    return 3.0


def never_called():
    return 4.0


def rewritten():
    return 5.0


def in_a_thread():
    return 7.0


def decorating(function):
    return function


@decorating
def decorated():
    return 6.0


on_import()


def use():
    import tensorflow as tf

    if not _kept:
        _kept.append(once())
    thread = threading.Thread(target=in_a_thread)
    thread.start()
    thread.join()
    tf.autograph.to_graph(rewritten)()
    return SCALE * cached() * decorated()
"""


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A Keras whose GRUCell uses each kind of thing that is easy to miss, and its baseline."""
    keras = KerasCopy(tmp_path_factory.mktemp("recorded") / "source")
    (keras.folder / "keras/src/helpers.py").write_text(HELPERS)
    (keras.folder / "keras/src/data.json").write_text("1")
    keras.plant("layers/rnn/gru.py", "import ops\n", "import ops\nfrom keras.src import helpers\n")
    keras.plant_in_gru("helpers.use()")
    cases = [f"--case={case}" for case in [*sorted(EVERY), *CHEAP]]
    command = [sys.executable, "-m", "rnnconform", "run", "--record", f"--keras-src={keras}"]
    subprocess.run([*command, *cases], cwd=keras.folder.parent, check=True, capture_output=True)
    baseline = keras.folder.parent / "rnnconform-report/results.json"
    run = results.load(baseline)
    for result in run.results:  # whatever else the machine was doing
        result.seconds = float(result.id not in CHEAP)
    results.save(run, baseline)
    return keras, baseline


@pytest.fixture
def chosen_after(recorded):
    """The cases that run after one edit, which is then undone."""
    keras, baseline = recorded

    def chosen(file, old, new, **options):
        path = keras.folder / "keras/src" / file
        before = path.read_text()
        keras.plant(file, old, new)
        try:
            plan = make_plan(
                Options(baseline=baseline, changed=True, keras_src=keras.folder, **options)
            )
        finally:
            path.write_text(before)
        return set(plan.to_run) - set(CHEAP)

    return chosen


@pytest.mark.parametrize(
    ("file", "old", "new", "cases"),
    [
        pytest.param("helpers.py", "return 4.0", "return 0", set(), id="a function that none runs"),
        pytest.param("layers/rnn/gru.py", "Gated Recurrent", "Gated", set(), id="a docstring"),
        pytest.param(
            "helpers.py", "_kept = []", "_kept = []\ndef new(): pass", set(), id="a new function"
        ),
        pytest.param("layers/rnn/lstm.py", START, f"{START}        pass\n", LSTMS, id="a body"),
        pytest.param("helpers.py", "SCALE = 1.0", "SCALE = 2.0", GRUS, id="a constant"),
        pytest.param("helpers.py", "return 1.0", "return 0", GRUS, id="under lru_cache"),
        pytest.param("helpers.py", "return 5.0", "return 0", GRUS, id="rewritten by AutoGraph"),
        pytest.param("helpers.py", "return 7.0", "return 0", GRUS, id="in another thread"),
        pytest.param("helpers.py", "return 2.0", "return 0", EVERY, id="run only once"),
        pytest.param("helpers.py", "return 3.0", "return 0", EVERY, id="run on import"),
        pytest.param("helpers.py", "\non_import()", "\nprint()", EVERY, id="a statement"),
        pytest.param("helpers.py", "return function", "return id", EVERY, id="a decorator"),
        pytest.param("helpers.py", "def never", "@decorating\ndef never", EVERY, id="decorated"),
        pytest.param("helpers.py", "return 4.0", "return (", EVERY, id="a SyntaxError"),
        pytest.param("data.json", "1", "2", EVERY, id="a file that is not Python"),
        pytest.param("version.py", '"3.16.0"', '"3.16.1"', EVERY, id="the version"),
    ],
)
def test_an_edit_selects(chosen_after, file, old, new, cases):
    assert chosen_after(file, old, new) == cases


@pytest.mark.parametrize("member", ["def compute_mask(self, *_): pass", "supports_jit = False"])
def test_a_new_member_selects_the_users_of_its_class(chosen_after, member):
    start = "    def inner_loop("
    chosen = chosen_after("layers/rnn/lstm.py", start, f"    {member}\n\n{start}")
    assert chosen >= LSTMS


def test_a_case_that_killed_its_worker_runs_last(recorded, tmp_path):
    keras, baseline = recorded
    run = results.load(baseline)
    del run.reach.cases[GRU]
    for result in run.results:
        if result.id == GRU:
            result.outcome, result.seconds = "crash", 0.0
    results.save(run, tmp_path / "results.json")
    options = Options(baseline=tmp_path / "results.json", changed=True, keras_src=keras.folder)
    assert make_plan(options).to_run[-1] == GRU


def test_another_rule_or_package_selects_everything(chosen_after, tmp_path, monkeypatch):
    harmless = "helpers.py", "return 4.0", "return 0"
    rule = '[[known]]\ntitle = "Mine"\nsymptom = { exception = "OSError", message = "mine" }'
    (tmp_path / "rules.toml").write_text(rule)
    assert chosen_after(*harmless, rules=[tmp_path / "rules.toml"]) == EVERY
    (tmp_path / "other-1.0.dist-info").mkdir()
    (tmp_path / "other-1.0.dist-info/METADATA").write_text("Name: other\nVersion: 1.0")
    monkeypatch.syspath_prepend(tmp_path)
    assert chosen_after(*harmless) == EVERY


def test_a_run_says_what_it_carried_over_and_still_catches_the_edit(recorded, cli, tmp_path):
    keras, baseline = recorded
    shutil.copytree(keras.folder, tmp_path / "edited")
    words = ["run", f"--baseline={baseline}", "--changed", "--keras-src=edited", "-x"]
    same = cli(*words)
    assert same.stdout.endswith(
        "PASSED: nothing unexpected; 3 cases ran, and 5 were carried over from the baseline\n"
    )
    assert (
        "carried over from the baseline, where it was: pass" in (same.out / "junit.xml").read_text()
    )
    file = tmp_path / "edited/keras/src/layers/rnn/lstm.py"
    file.write_text(file.read_text().replace("z0, z1, z2, z3 = z", "z1, z0, z2, z3 = z"))
    done = cli(*words)
    assert done.status == 1
    assert {result.id for result in done.run.results if result.unexpected} <= LSTMS


def test_a_baseline_with_no_record_runs_whole(recorded, tmp_path):
    run = results.load(recorded[1])
    run.reach = None
    results.save(run, tmp_path / "old.json")
    plan = make_plan(Options(baseline=tmp_path / "old.json", changed=True))
    assert not plan.carried
    assert plan.remark == "Every case ran, since the baseline was made without --record."
