"""Tells whether a rule's `when` covers a case in which its fault is absent."""

from unittest import mock

from rnnconform.case.checking import run_case
from rnnconform.case.imitation import References
from rnnconform.define.registry import suite_of
from rnnconform.judge.causes import causes_of
from rnnconform.suites.layers.axes import HALF


def neighbours(example, target):
    """The ids of the example, and of the valid cases that differ from it on one axis."""
    space = suite_of(example).space.on(target)
    case = space.parse_any(example)
    if case.chosen.get("sizes") == "smallest":  # which a plan never has
        case = space.neighbour(case, {"sizes": "distinct"})
    changes = [{axis.name: value} for axis in space.axes for value in axis.values]
    cases = [space.neighbour(case, change) for change in changes]
    return list(dict.fromkeys(space.id_of(each) for each in cases if not space.why_invalid(each)))


def shows(rule, results):
    """Whether the rule, by itself, explains something in these results."""
    return any(cause.rule for result in results for cause in causes_of(result, [rule]))


def is_needlessly_covered(rule, results, rules, with_mistake):
    """Whether the rule would excuse a fault in this case, though the case does not have its own.

    `with_mistake(name)` gives the case's results against a reference that makes that mistake.
    """
    covered = [result for result in results if rule.covers(result)]
    if not covered or shows(rule, covered):
        return False
    # Another fault may have ended a check early, or have kept a mask or a penalty from this one.
    others = [symptom for result in results for symptom in result.symptoms]
    if any(symptom.exception for symptom in others if symptom.stage != "config"):
        return False
    if not all(pattern.like for pattern in rule.patterns):
        return not any(symptom.like for symptom in others) and not could_be_unseen(covered, rules)
    # A mistake that changes nothing here cannot excuse anything here.
    passed = {result.key for result in covered if not result.symptoms}
    imitated = [result for pattern in rule.patterns for result in with_mistake(pattern.like)]
    return any(result.symptoms for result in imitated if result.key in passed)


def could_be_unseen(results, rules):
    """Whether a known mistake covers this case, which is too imprecise to show it."""
    imitated = [rule for rule in rules if any(pattern.like for pattern in rule.patterns)]
    return results[0].axes.get("dtype") in HALF and any(
        rule.covers(results[0]) for rule in imitated
    )


def results_with_mistake(case_id, setting, mistake):
    """The case's results if the clean reference made this mistake."""
    making = References.making
    with mock.patch.object(
        References, "making", lambda self, names: making(self, (*names, mistake))
    ):
        return [result for result, _ in run_case(case_id, setting)]
