"""Traces each symptom of a result to a rule, or to a key that like symptoms share."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from rnnconform.define.registry import suite_of
from rnnconform.judge.rules import Rule
from rnnconform.reports.baseline import gist
from rnnconform.reports.results import Result, Symptom


@dataclass
class Cause:
    """One reason for one symptom. A symptom that is like two mistakes has two causes."""

    key: str  # a rule's title, a mistake's name, or what symptoms of one origin have in common
    symptom: Symptom
    rule: Rule | None


def causes_of(result: Result, rules: Sequence[Rule]) -> list[Cause]:
    """The causes of all the result's symptoms."""
    return [cause for each in result.symptoms for cause in _of_symptom(each, result, rules)]


def _of_symptom(symptom: Symptom, result: Result, rules: Sequence[Rule]) -> list[Cause]:
    if symptom.resembles:
        result = replace(
            result, axes=suite_of(symptom.resembles).space.parse_any(symptom.resembles).chosen
        )

    def cause(mistake: str) -> Cause:
        for rule in rules:
            if any(each.fits(symptom, mistake) for each in rule.patterns) and rule.covers(result):
                return Cause(rule.title, symptom, rule)
        return Cause(mistake or _shared_key(symptom, result), symptom, None)

    causes = [cause(mistake) for mistake in symptom.like.split("+")]
    # A rule with no `like` may match the symptom as a whole, whatever it happens to be like.
    if symptom.like and not all(each.rule for each in causes) and (plain := cause("")).rule:
        return [plain]
    return causes


def _shared_key(symptom: Symptom, result: Result) -> str:
    if symptom.exception and (place := symptom.place):
        return f"{symptom.exception} {place.file}:{place.line}"
    if symptom.exception:
        return f"{symptom.exception} {gist(symptom.message)}"
    if symptom.resembles or suite_of(result.id).for_models:
        return f"{symptom.kind} {symptom.output} {symptom.layer}"
    # Wrong numbers spread: into the states, the gradients, the loss and the weights.
    spreads = symptom.kind in ("values", "nan") and symptom.stage != "build"
    return symptom.kind if spreads else f"{symptom.kind} {symptom.output}"
