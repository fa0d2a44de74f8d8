"""The cases that a tier asks of each suite, in the order in which they run."""

from collections.abc import Sequence

from rnnconform.define import Case, Condition, Space, Suite
from rnnconform.define.registry import suite_of, suites
from rnnconform.judge.rules import NOT_OUR_LAYERS, Rule
from rnnconform.plan.covering import cover
from rnnconform.plan.solver import outside, simplest_case
from rnnconform.reports.results import Selection, Target


def cases_of_tier(
    target: Target,
    selection: Selection,
    restriction: Condition,
    rules: Sequence[Rule],
    examples: Sequence[str],
) -> dict[str, Case]:
    """Eager cases come first, and within those each suite's first cases, which cover most."""
    within = _without_suite(restriction)
    ranked: list[tuple[bool, float, str, Case]] = []
    for suite in suites(for_users=bool(selection.factory)).values():
        if _allows(restriction, suite):
            cases = _cases_of_suite(suite, target, selection, within, rules)
            if selection.tier != "smoke":
                space = suite.space.on(target)
                ours = [space.parse_any(each) for each in examples if suite_of(each) is suite]
                cases += [case for case in ours if not space.why_invalid(case)]
            for place, case in enumerate(cases):
                ranked.append(
                    (case.mode != "eager", place / len(cases), suite.space.id_of(case), case)
                )
    return {case_id: case for _, _, case_id, case in sorted(ranked, key=lambda each: each[:3])}


def _cases_of_suite(
    suite: Suite, target: Target, selection: Selection, within: Condition, rules: Sequence[Rule]
) -> list[Case]:
    space, goals = suite.space.on(target), suite.goals[selection.tier]
    faulty = [
        {**NOT_OUR_LAYERS, **_without_suite(condition)}
        for rule in rules
        for condition in rule.spoils
        if _allows(condition, suite)
    ]
    rare = suite.rare if selection.tier == "smoke" else ()
    avoid = [*rare, *faulty, *suite.weak]
    together = [goal for goal in goals if not goal.holding]
    cases = cover(space, together, within, avoid, selection.seed)
    for goal in goals:
        if goal.holding:
            cases += cover(space, [goal], {**goal.holding, **within}, avoid, selection.seed)
    if suite.fused and target.device == "gpu":
        cases += cover(space, goals, {**suite.fused, **within}, avoid, selection.seed)
    cases += _cases_for_idle_checks(suite, space, cases, within, faulty)
    return cases


def _cases_for_idle_checks(
    suite: Suite,
    space: Space,
    planned: list[Case],
    within: Condition,
    faulty: Sequence[Condition],
) -> list[Case]:
    """Cases for the checks that the goals left with none, or with only known-faulty ones."""
    added: list[Case] = []
    for check in suite.checks:
        ruled_out = [*check.unless, *outside(space, within)]
        for avoided in faulty, ():
            applying = filter(check.applies_to, planned + added)
            if not all(case.meets_any(avoided) for case in applying):
                break
            if case := simplest_case(space, check.needs, [*ruled_out, *avoided]):
                added.append(case)
                break
    return added


def _allows(condition: Condition, suite: Suite) -> bool:
    return suite.name in condition.get("suite", [suite.name])


def _without_suite(condition: Condition) -> Condition:
    return {axis: values for axis, values in condition.items() if axis != "suite"}
