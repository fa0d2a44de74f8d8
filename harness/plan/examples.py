"""A case for a rule, whether or not the rule names one."""

from rnnconform.define.registry import suites
from rnnconform.judge.rules import Rule
from rnnconform.plan.solver import outside, simplest_case
from rnnconform.reports.results import Target


def case_for(rule: Rule, target: Target) -> str | None:
    """The id of the rule's example, or else of the simplest case that it covers."""
    if rule.example:
        return rule.example
    needs = {axis: values for axis, values in rule.needs.items() if axis != "suite"}
    for suite in suites().values():
        if suite.name not in rule.when.get("suite", [suite.name]):
            continue
        ruled_out = [
            [*check.unless, *outside(suite.space, check.needs)]
            for check in suite.checks
            if check.name in rule.when.get("check", ())
        ]
        for forbidden in ruled_out if "check" in rule.when else [[]]:
            if case := simplest_case(suite.space.on(target), needs, forbidden):
                return suite.space.id_of(case)
    return None
