"""What a baseline takes for worse, and what it takes for old news."""

import numpy as np
import pytest
from msgspec.structs import replace

from rnnconform.case.compare import difference
from rnnconform.reports.baseline import Baseline, same_symptom
from rnnconform.reports.results import REVISION, HiddenFault, Result, Run, Symptom, Target

RIGHT = np.linspace(0.1, 0.9, 12).reshape(3, 4)
ONE_NAN_ROW = RIGHT * [[np.nan], [1], [1]]
WRONG = Symptom("call", "values", "output", message="is wrong")
RAISES = Symptom("call", "exception", exception="ValueError", message="no")
RAISES_SOONER = Symptom("build", "exception", exception="IndexError", message="out of range")


def seen(got):
    return difference(got, RIGHT, 1e-5)


@pytest.mark.parametrize("stored_by_an_old_release", [False, True])
@pytest.mark.parametrize(
    ("before", "after"),
    [(ONE_NAN_ROW, RIGHT * np.nan), (RIGHT * 1.01, RIGHT * 0.99), (RIGHT + 1, RIGHT + 1.1)],
)
def test_other_wrong_numbers_are_another_symptom(before, after, stored_by_an_old_release):
    old = replace(seen(before), fingerprint=[]) if stored_by_an_old_release else seen(before)
    assert same_symptom(old, seen(before * (1 + 1e-7)))
    assert not same_symptom(old, seen(after))


@pytest.mark.parametrize("before", [ONE_NAN_ROW, RIGHT + 1])
def test_a_small_fault_in_one_element_shows_beside_a_large_one(before):
    after = before.copy()
    after[2, 1] += 1e-3
    assert not same_symptom(seen(before), seen(after))


def result(symptom=None, *known, check="outputs"):
    outcome = "pass" if symptom is None else "error" if symptom.exception else "wrong"
    symptoms = [symptom] if symptom else []
    return Result("layers", check, {}, outcome, 0, symptoms, list(known))


def baseline(before, elsewhere=(), hidden=(), **fields):
    found = [before, result(WRONG, *elsewhere, check="another")]
    fields.setdefault("revision", REVISION)
    return Baseline(Run(1, Target("keras", "3.16.0", "tensorflow"), found, [], **fields), hidden)


@pytest.mark.parametrize(
    ("before", "after", "worse"),
    [
        (result(RAISES, "A"), result(WRONG, "B"), False),
        (result(RAISES_SOONER, "A"), result(RAISES, "B"), False),
        (result(RAISES, "A"), result(WRONG, "new to the baseline"), True),
        (result(RAISES, "A"), result(RAISES_SOONER, "B"), True),
        (result(RAISES, "B"), result(replace(RAISES, exception="IndexError"), "B"), True),
        (result(WRONG, "A"), result(RAISES, "B"), True),
        (result(), result(WRONG, "B"), True),
    ],
)
def test_only_getting_further_may_reach_a_fault_that_the_baseline_has(before, after, worse):
    assert baseline(before, elsewhere=["B"]).is_worse(after, explained=True) == worse


@pytest.mark.parametrize(
    ("releases", "stale", "elsewhere", "worse"),
    [
        (">=3.16", [], [], False),
        (">=3.17", [], [], True),
        (">=3.16", ["Hider"], [], True),
        (">=3.16", [], ["Hidden"], True),
    ],
)
def test_a_fault_is_old_news_only_where_it_was_hidden(releases, stale, elsewhere, worse):
    hidden = [HiddenFault("Hidden", "Hider", releases)]
    earlier = baseline(result(), elsewhere, hidden, stale=stale)
    assert earlier.is_worse(result(RAISES, "Hidden"), explained=True) == worse


@pytest.mark.parametrize(("revision", "explained"), [(0, True), (0, False), (REVISION, True)])
def test_the_rules_judge_a_check_that_is_stricter_than_the_baselines(revision, explained):
    earlier = baseline(result(check="wrong_call_is_refused"), revision=revision)
    after = result(RAISES, "A", check="wrong_call_is_refused")
    assert earlier.is_worse(after, explained) == (bool(revision) or not explained)
