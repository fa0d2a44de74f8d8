"""Which results are unexpected, which causes they have, and which rules are stale."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from rnnconform.planning import Plan
from rnnconform.reports.baseline import CUT_SHORT, gist, known_in
from rnnconform.reports.results import DEVIATIONS, Finding, Result, Symptom, Value
from rnnconform.rules import Rule, explain
from rnnconform.space import Case
from rnnconform.subject import KERAS_AT_FAULT
from rnnconform.suite import suite_of


@dataclass
class Cause:
    key: str  # the same for symptoms that probably have one cause
    symptom: Symptom
    rule: Rule | None


def causes(rules: Sequence[Rule], result: Result) -> Iterator[Cause]:
    for symptom in result.symptoms:
        for found in explain(rules, result, symptom):
            if isinstance(found, Rule):
                yield Cause(found.title, symptom, found)
            else:
                yield Cause(found or _sameness(symptom), symptom, None)


def _sameness(symptom: Symptom) -> str:
    if symptom.exception:
        return f"{symptom.exception} {gist(symptom.message)}"
    # Wrong numbers spread: into the states, the gradients, the loss and the weights.
    spreads = symptom.kind in ("values", "nan") and symptom.stage != "build"
    return symptom.kind if spreads else f"{symptom.kind} {symptom.output}"


def judge(result: Result, plan: Plan) -> None:
    found = list(causes(plan.rules, result))
    rules = [cause.rule for cause in found]
    result.known = list(dict.fromkeys(rule.title for rule in rules if rule))
    if rules and all(rule and rule.unsupported for rule in rules):
        result.outcome = "unsupported"
    if plan.baseline and plan.before(result):
        void = any(cause.symptom.void and not cause.rule for cause in found)
        result.unexpected = void or plan.baseline.is_worse(result, explained=all(rules))
    else:
        result.unexpected = any(_is_news(rule, plan) for rule in rules)


def _is_news(rule: Rule | None, plan: Plan) -> bool:
    return rule is None or (plan.selection.strict and not rule.unsupported)


def findings(results: Sequence[Result], plan: Plan, scripts: Mapping[str, str]) -> list[Finding]:
    groups: dict[tuple[str, bool], dict[tuple[str, str], tuple[Result, Cause]]] = defaultdict(dict)
    blocked = [result for result in results if result.blocked_by]
    for result in (result for result in results if not result.blocked_by):
        found = list(causes(plan.rules, result))
        if plan.baseline and (before := plan.before(result)):
            old = _old_causes(result, plan) | plan.baseline.hidden_faults
            old |= plan.baseline.seen_faults if before.outcome in CUT_SHORT else set()
            news = {cause.key for cause in found} - old or {cause.key for cause in found}
        else:
            news = {cause.key for cause in found if _is_news(cause.rule, plan)}
        for cause in found:
            unexpected = result.unexpected and cause.key in news
            groups[cause.key, unexpected].setdefault(result.key, (result, cause))
    made = [_finding(*key, list(group.values()), plan, scripts) for key, group in groups.items()]
    for result in blocked:
        finding = next(f for f in made if f.unexpected and result.blocked_by in f.results)
        finding.results.append(result.key)
    return ranked(made)


def mark_blocked(results: Sequence[Result]) -> None:
    """Makes one fault fail one check: a check that relies on one that raised could not be made.

    The check that it relies on stays unexpected, so the verdict cannot change.
    """
    raised = [result for result in results if result.unexpected and result.outcome == "error"]

    def blocker(result: Result) -> Result | None:
        checks = suite_of(result.id).checks
        relied_on = next(check.relies_on for check in checks if check.name == result.check)
        modes = ("eager", result.axes["mode"])
        found = (r for name in relied_on for r in raised if r.check == name)
        return next((other for other in found if other.axes["mode"] in modes), None)

    for result in raised:
        if first := blocker(result):
            while earlier := blocker(first):
                first = earlier
            result.unexpected, result.blocked_by = False, first.key
            result.known = [f"It cannot be made while {first.check} raises"]


def ranked(found: Iterable[Finding]) -> list[Finding]:
    """The unexpected first; then silent wrong results; then those that touch most."""
    return sorted(
        found, key=lambda f: (not f.unexpected, f.outcome != "wrong", -len(f.results), f.id)
    )


def finding_id(*words: object) -> str:
    return hashlib.sha256(repr(words).encode()).hexdigest()[:8]


def _finding(
    key: str, unexpected: bool, members: list[tuple[Result, Cause]], plan: Plan,
    scripts: Mapping[str, str],
) -> Finding:  # fmt: skip
    def size(member: tuple[Result, Cause]) -> tuple[object, ...]:
        result, cause = member
        before = plan.before(result)
        is_example = cause.rule and cause.rule.example == result.id
        return bool(before and before.symptoms), not is_example, result.id.count(","), result.id

    result, cause = min(members, key=size)
    symptom, rule = cause.symptom, cause.rule
    outcome = "error" if symptom.exception else "wrong"
    if result.outcome not in DEVIATIONS[:2]:
        outcome = result.outcome
    finding = Finding(
        id=finding_id(key, unexpected),
        title=rule.title if rule else title_of(symptom, key),
        outcome=outcome,  # type: ignore[arg-type]
        check=result.check,
        case=result.id,
        needs=rule.needs if rule else _in_common([member[0] for member in members]),
        symptom=symptom,
        results=[member[0].key for member in members],
        unexpected=unexpected,
        reason=rule.reason if rule else suite_of(result.id).advice(result.check),
        script=scripts.get(key),
        cause=key,
        shrunk=bool(rule and rule.example == result.id and key in scripts),
    )
    if rule:
        finding.nature, finding.source = rule.nature, rule.source
        finding.unmeasured = rule.is_unmeasured_on(plan.target)
    if (
        unexpected
        and not symptom.void
        and all(key in _old_causes(member[0], plan) for member in members)
    ):
        # A smaller case or a script would show the old fault, and not what has changed.
        finding.title = f"Not as in the baseline: {finding.title}"
        finding.reason = "The error has moved, so a second fault may lie behind the old one."
        finding.cause, finding.script, finding.shrunk = "", None, False
    return finding


def _old_causes(result: Result, plan: Plan) -> set[str]:
    before = plan.before(result)
    return {cause.key for cause in causes(plan.rules, before)} if before else set()


def title_of(symptom: Symptom, key: str) -> str:
    if key in symptom.like.split("+"):
        return key.replace("_", " ").capitalize()
    if symptom.exception:
        return f"{symptom.exception} in {symptom.stage}: {symptom.message[:90]}"
    return f"The {symptom.output or 'process'} {symptom.message.partition(' at [')[0]}"


def _in_common(results: Sequence[Result]) -> dict[str, list[Value]]:
    """The axes on which no result has the default, and the values that they have."""
    space, common = suite_of(results[0].id).space, {}
    if all(result.axes["suite"] == space.name for result in results):
        common["suite"] = [results[0].axes["suite"]]
    for axis in space.axes:
        seen = {result.axes.get(axis.name, axis.default) for result in results}
        if axis.default not in seen:
            common[axis.name] = sorted(seen, key=str)
    return common


def stale(results: Sequence[Result], plan: Plan) -> list[str]:
    """The rules that had their chance in this run and explained nothing, or whose feature works."""
    ran = [result for result in results if result.outcome != "not_run"]
    used, exemplified = known_in(ran), {rule.title for rule in plan.rules if rule.example}
    working = {r.id: r for r in ran if r.outcome == "pass" and _is_main(r)}
    for result in ran:
        if result.outcome != "pass":
            working.pop(result.id, None)
    selection, ids = plan.selection, {result.id for result in ran}
    deviating = {result.id for result in ran if result.outcome != "pass"}
    whole = len(ran) == len(results) and selection.tier != "smoke"
    whole &= not (selection.where or selection.cases or selection.shard or selection.factory)

    def is_mended(rule: Rule) -> bool:
        return rule.title not in used and rule.example in ids - deviating

    def is_stale(rule: Rule) -> bool:
        if rule.unsupported:
            return any(map(rule.covers, working.values()))
        if rule.title in used or rule.symptom[0].like == KERAS_AT_FAULT:
            return False
        if any(other.title == rule.hidden_by and not is_mended(other) for other in plan.rules):
            return False
        if rule.title in exemplified:  # unless another fault hides this one
            return rule.example in ids and rule.example not in deviating
        return whole or any(map(rule.covers, ran))

    return list(dict.fromkeys(rule.title for rule in plan.rules if is_stale(rule)))


def _is_main(result: Result) -> bool:
    checks = suite_of(result.id).checks_of(Case(result.axes))
    return any(check.main and check.name == result.check for check in checks)
