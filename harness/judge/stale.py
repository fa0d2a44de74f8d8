"""Finds the rules that a run shows to be out of date."""

from collections.abc import Sequence

from rnnconform.case.checking import KERAS_AT_FAULT
from rnnconform.define.registry import suite_of
from rnnconform.judge.rules import Rule
from rnnconform.reports.baseline import known_in
from rnnconform.reports.results import Result, Selection


def stale_rules(
    results: Sequence[Result], rules: Sequence[Rule], selection: Selection
) -> list[str]:
    """The titles of rules that had their chance and explained nothing, or whose feature works."""
    if any(suite_of(result.id).for_models for result in results[:1]):
        return []
    ran = [result for result in results if result.outcome != "not_run"]
    used = known_in(ran)
    passing_cases = {r.id for r in ran} - {r.id for r in ran if r.outcome != "pass"}
    working = [result for result in ran if result.id in passing_cases and _is_main(result)]
    narrowed = selection.where or selection.cases or selection.shard or selection.factory
    ran_everything = len(ran) == len(results) and selection.tier != "smoke" and not narrowed
    with_example = {rule.title for rule in rules if rule.example}
    mended = {rule.title for rule in rules if rule.example in passing_cases} - used
    unmended = {rule.title for rule in rules} - mended

    def is_stale(rule: Rule) -> bool:
        if rule.unsupported:
            return any(map(rule.covers, working))
        if rule.title in used or rule.hidden_by in unmended:
            return False
        if any(pattern.like == KERAS_AT_FAULT for pattern in rule.patterns):
            return False
        if rule.title in with_example:  # whose silence means nothing if another fault spoilt it
            return rule.title in mended
        return ran_everything or any(map(rule.covers, ran))

    return list(dict.fromkeys(rule.title for rule in rules if is_stale(rule)))


def _is_main(result: Result) -> bool:
    check = suite_of(result.id).check_named(result.check)
    return check is not None and check.main
