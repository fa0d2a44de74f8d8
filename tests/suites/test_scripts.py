"""The script of each known fault is short, and fails for the reason that it gives."""

import functools
import statistics

import pytest
from planting import plant

from rnnconform.case.blame import Raised
from rnnconform.case.program import Program
from rnnconform.judge.causes import causes_of
from rnnconform.options import Options
from rnnconform.session.job import Job

RNN = "keras.layers.RNN"
# What mends a fault in the installed Keras, by a part of its title.
MENDS = {
    "do not hand their mask on": (f"{RNN}.__init__", "masking = False", "masking = True"),
    "also zeroes a last output": (
        f"{RNN}.inner_loop",
        "=self.zero_output_for_mask",
        "=self.zero_output_for_mask and self.return_sequences",
    ),
    "stack cannot be reset": (
        f"{RNN}.reset_state",
        "in self.states",
        "in tree.flatten(self.states)",
    ),
    "loses use_cudnn": (
        "keras.layers.GRU.get_config",
        '"seed":',
        '"use_cudnn": self.use_cudnn, "seed":',
    ),
}


@pytest.fixture
def script_of(plan, setting, results_of):
    @functools.cache
    def script(title):
        rule = next(rule for rule in plan.judge.rules if rule.title == title and rule.example)
        found = results_of(rule.example).values()
        checks = [
            r.check for r in found if any(c.key == title for c in causes_of(r, plan.judge.rules))
        ]
        check = min(checks, key=lambda name: name == "gradients", default=None)
        return check and Job.of(plan, Options()).script(setting, rule.example, check, title)

    return script


def fails(script):
    try:
        Program().do(script)
    except Raised:
        return True
    return False


def test_the_scripts_of_the_layers_faults_are_short_and_fail(plan, script_of):
    rules = [rule for rule in plan.judge.rules if rule.example.startswith("layers,")]
    titles = dict.fromkeys(rule.title for rule in rules if not rule.hidden_by)
    scripts = [script_of(title) for title in titles]
    lines = [script.splitlines() for script in scripts]
    assert all(map(fails, scripts))
    assert statistics.median(map(len, lines)) <= 15
    assert max(map(len, lines)) <= 30
    assert max(len(line) for each in lines for line in each) <= 100
    assert not any("tensorflow" in script and "tf." not in script for script in scripts)


@pytest.mark.parametrize("words", MENDS)
def test_a_script_passes_once_its_fault_is_mended(words, plan, script_of, monkeypatch):
    script = script_of(next(rule.title for rule in plan.judge.rules if words in rule.title))
    assert fails(script)
    plant(monkeypatch, *MENDS[words])
    assert not fails(script)
