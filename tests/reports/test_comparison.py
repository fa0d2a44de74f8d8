"""How a model's results on several targets are held against each other."""

import pytest

from rnnconform.reports.comparison import Comparison
from rnnconform.reports.results import Result, Run, Sample, Target


def run_on(version, outputs, loss=1.0, given="same"):
    result = Result("own_model", "layers", {"suite": "own_model"}, "pass", 0.0)
    result.sample = Sample(given, [outputs], 1e-4, loss, True)
    return Run(1, Target("keras", version, "jax"), [result], [], complete=True)


@pytest.mark.parametrize(
    ("other", "status", "words"),
    [
        (run_on("3.2", [1.00001, 0]), 0, "the outputs are the same and the loss is the same"),
        (run_on("3.2", [1, 0.013]), 1, "the outputs move by up to 0.013"),
        (run_on("3.2", [1, 0], loss=1.5), 1, "the same and the loss goes from 1 to 1.5"),
        (run_on("3.2", [1]), 1, "change their shape"),
        (run_on("3.2", [2, 2], given="other"), 0, "the weights differ, so nothing is compared"),
    ],
)
def test_targets_that_each_pass_may_still_disagree(other, status, words):
    comparison = Comparison([run_on("3.1", [1, 0]), other])
    assert comparison.status == status
    assert words in comparison.remarks[0]


def test_a_target_with_no_run_leaves_no_verdict():
    assert Comparison([run_on("3.1", [1])], {"keras 3.2": "it cannot load"}).status == 2
