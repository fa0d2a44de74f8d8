"""Each shipped rule excuses its own fault and nothing else. The tests are made from the rules.

They run on the Keras that the environment chooses. The regions of only a few rules are tried,
unless pytest is given --every-rule.
"""

import functools
import importlib

import pytest
import regions

from rnnconform.define.registry import suite_of
from rnnconform.judge import rule_files
from rnnconform.judge.causes import causes_of
from rnnconform.options import Options
from rnnconform.plan.examples import case_for
from rnnconform.targets.discovery import find_target

TARGET = find_target(Options())
EVERY_RULE = rule_files.load(rule_files.shipped())
RULES = [rule for rule in EVERY_RULE if rule.applies(TARGET)]
TITLES = {rule.title for rule in RULES}
QUICK_REGIONS = ("regularizer on a layer", "does not freeze", "is accepted")


def is_affordable(case_id):
    """torch.compile takes about a minute for each case."""
    return not (TARGET.backend == "torch" and "mode=graph" in case_id)


def why_invalid_here(case_id):
    space = suite_of(case_id).space.on(TARGET)
    return space.why_invalid(space.parse_any(case_id))


def seeded_rules():
    """Each rule whose fault can show here, with a case that has it."""
    for number, rule in enumerate(RULES):
        case_id = case_for(rule, TARGET)
        suite = case_id and not any(p.kind == "crash" for p in rule.patterns) and suite_of(case_id)
        can_show = suite and not suite.for_users and rule.hidden_by not in TITLES
        if can_show and not why_invalid_here(case_id) and is_affordable(case_id):
            yield pytest.param(rule, case_id, id=f"{number} {rule.title}")


def plant_everywhere(monkeypatch, method, change):
    """Passes what this method of each recurrent layer gives through `change`."""
    layers = importlib.import_module(TARGET.package).layers
    classes = [layers.SimpleRNN, layers.GRU, layers.LSTM, layers.ConvLSTM1D, layers.RNN]
    classes += [layers.ConvLSTM2D, layers.ConvLSTM3D, layers.TimeDistributed]
    if TARGET.backend == "tensorflow":
        classes.append(importlib.import_module("rnnconform.reference_impl.layers").CompositeRNN)
    for each in classes:

        @functools.wraps(original := getattr(each, method))
        def faulty(*args, original=original, **kwargs):
            return change(original(*args, **kwargs))

        monkeypatch.setattr(each, method, faulty)


def shifted(outputs):
    """The last row leaks into the others too, so that even a check that compares rows must fail."""
    if isinstance(outputs, list | tuple):
        return type(outputs)([shifted(outputs[0]), *outputs[1:]])
    return outputs * 1.25 + 0.25 + outputs[-1:] / 2 if hasattr(outputs, "dtype") else outputs


def numbers_in(result):
    """Whatever a result says about wrong numbers. Those that are random always differ."""
    return [s.fingerprint or s.by_chance for s in result.symptoms if s.kind in ("values", "nan")]


@pytest.mark.parametrize("rule", EVERY_RULE, ids=lambda rule: rule.title)
def test_a_rule_pins_its_numbers_and_names_its_stage(rule):
    for pattern in rule.patterns:
        assert pattern.like or pattern.stage or pattern.kind in ("type", "accepted")
        assert pattern.like or pattern.kind not in ("values", "nan") or pattern.message


@pytest.mark.parametrize(("rule", "case_id"), list(seeded_rules()))
def test_a_second_fault_in_the_numbers_is_not_excused(rule, case_id, results_of, monkeypatch):
    before = results_of(case_id)
    assert not any(result.unexpected for result in before.values())
    if rule.example:
        assert regions.shows(rule, before.values())
    plant_everywhere(monkeypatch, "call", shifted)
    after = results_of(case_id)
    for check, result in after.items():
        moved = numbers_in(result) != numbers_in(before[check])
        assert result.unexpected or not moved, check
    if any(symptom.by_chance for result in before.values() for symptom in result.symptoms):
        assert any(result.unexpected for result in after.values())


@pytest.mark.parametrize(("rule", "case_id"), list(seeded_rules()))
def test_a_second_fault_that_raises_is_not_excused(rule, case_id, results_of, monkeypatch):
    """It even has the words of the rule's own exception, but comes at another stage."""
    raising = [pattern for pattern in rule.patterns if pattern.exception]
    name, words = (raising[0].exception, raising[0].message[0]) if raising else ("OSError", "no")
    is_first_stage = any({"construct", "load"} & set(pattern.stage) for pattern in raising)
    if is_first_stage or case_id.startswith("misuse"):
        name = "OSError"  # since there is no other stage to come at

    def fail(*args, **kwargs):
        raise type(name, (Exception,), {})(words)

    layer = importlib.import_module(TARGET.package).layers.Layer
    monkeypatch.setattr(layer, "__init__", fail)
    if "mode=session" in case_id:  # where Keras 2 gives every layer another base class
        monkeypatch.setattr(f"{TARGET.package}.src.engine.base_layer_v1.Layer.__init__", fail)
    found = [result for result in results_of(case_id).values() if rule.covers(result)]
    assert found
    assert not any(cause.rule for result in found for cause in causes_of(result, [rule]))


@pytest.mark.parametrize(("rule", "case_id"), list(seeded_rules()))
def test_a_rule_covers_no_neighbour_that_lacks_its_fault(
    rule, case_id, results_of, setting, request
):
    if not request.config.getoption("--every-rule") and not any(
        words in rule.title for words in QUICK_REGIONS
    ):
        pytest.skip("needs --every-rule")
    loose, alarms = [], []
    for neighbour in filter(is_affordable, regions.neighbours(case_id, TARGET)):
        found = list(results_of(neighbour).values())
        with_mistake = functools.partial(regions.results_with_mistake, neighbour, setting)
        if regions.is_needlessly_covered(rule, found, RULES, with_mistake):
            loose.append(neighbour)
        alarms += [result.key for result in found if result.unexpected]
    assert alarms == []
    if loose and rule.title.startswith("After a call that raised"):
        pytest.xfail("a rule cannot say that no other call comes between two steps of a history")
    assert loose == []


@pytest.mark.parametrize(
    "rule", [rule for rule in RULES if rule.proof], ids=lambda rule: rule.title
)
def test_a_workaround_works(rule, results_of):
    if reason := why_invalid_here(rule.proof):
        pytest.skip(reason)
    assert {result.outcome for result in results_of(rule.proof).values()} == {"pass"}
