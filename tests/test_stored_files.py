"""What users stored with release 0.1.0 works as it did. That release wrote the files here."""

import pytest
from places import STORED

from rnnconform.judge import rule_files
from rnnconform.judge.causes import causes_of
from rnnconform.reports import results


@pytest.mark.parametrize("package", ["keras", "tf_keras"])
def test_an_old_baseline_passes_on_unchanged_keras(cli, package):
    done = cli("run", f"--baseline={STORED}/baseline-1-{package}.json", f"--keras={package}", "-n1")
    assert done.status == 0, done.text
    assert (done.run.fixed, done.run.counts["wrong"] > 10) == ([], True)


def test_an_old_rule_still_matches_what_it_matched(results_of):
    rules = rule_files.load([STORED / "user-rules-1.toml"])
    for rule in rules:
        found = results_of(rule.example).values()
        assert {cause.key for each in found for cause in causes_of(each, rules)} == {rule.title}


def test_every_name_in_an_old_baseline_is_still_a_mistake_of_the_same_results(results_of):
    old = results.load(STORED / "baseline-1-keras.json").results
    for result in [each for each in old if any(symptom.like for symptom in each.symptoms)]:
        now = results_of(result.id, result.check)[result.check]
        assert [s.like for s in now.symptoms] == [s.like for s in result.symptoms]
