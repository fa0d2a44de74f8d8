"""Groups deviating results by their cause. Each group is a finding, shown by its smallest case."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from rnnconform.define.registry import suite_of
from rnnconform.judge.causes import Cause, causes_of
from rnnconform.judge.verdicts import Judge
from rnnconform.reports.baseline import CUT_SHORT
from rnnconform.reports.conditions import is_corner
from rnnconform.reports.results import Finding, Outcome, Result, Symptom, Value


class Member(NamedTuple):
    """A result, and the one of its causes that puts it in a finding."""

    result: Result
    cause: Cause


def findings_of(
    results: Sequence[Result], judge: Judge, scripts: Mapping[str, str]
) -> list[Finding]:
    """The findings of judged results. `scripts` holds a script for some causes, by their keys."""
    groups: dict[tuple[str, bool], dict[tuple[str, str], Member]] = defaultdict(dict)
    for result in results:
        if result.symptoms and not result.blocked_by:
            causes = causes_of(result, judge.rules)
            new = _new_causes(result, causes, judge) if result.unexpected else set()
            for cause in causes:
                groups[cause.key, cause.key in new].setdefault(result.key, Member(result, cause))
    findings = [
        _finding(
            list(members.values()),
            unexpected,
            judge,
            None if unexpected and judge.baseline else scripts.get(key),
        )
        for (key, unexpected), members in groups.items()
    ]
    for result in results:
        if result.blocked_by:
            finding = next(f for f in findings if f.unexpected and result.blocked_by in f.results)
            finding.results.append(result.key)
    spoilt = {result.id for result in results if result.outcome != "pass"}
    proven = {result.id for result in results} - spoilt
    for finding in findings:
        finding.proof = finding.proof if finding.proof in proven else ""
    return ranked(findings)


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    """The unexpected first; then silent wrong results, plain use before corners, large first."""
    return sorted(
        findings,
        key=lambda f: (
            not f.unexpected,
            f.label != "wrong",
            is_corner(f.needs),
            -len(f.results),
            f.id,
        ),
    )


def joined(findings: Iterable[Finding]) -> list[Finding]:
    """Makes one of the findings that have shrunk to the same case and the same symptom."""
    kept: dict[object, Finding] = {}
    for finding in ranked(findings):
        key: object = finding.id
        if finding.shrunk and not finding.symptom.like:
            key = finding.unexpected, finding.case, finding.check, finding.symptom.manner
        first = kept.setdefault(key, finding)
        first.results = list(dict.fromkeys(first.results + finding.results))
    return ranked(kept.values())


def finding_id(*words: object) -> str:
    """A short id that is the same in every run."""
    return hashlib.sha256(repr(words).encode()).hexdigest()[:8]


def title_of(symptom: Symptom) -> str:
    """A title for a finding that no rule and no imitated mistake names."""
    if symptom.exception:
        return f"{symptom.exception} in {symptom.stage}: {symptom.message[:90]}"
    owner = f" of {symptom.layer}" if symptom.layer else ""
    return f"The {symptom.output or 'process'}{owner} {symptom.message.partition(' at [')[0]}"


def _new_causes(result: Result, causes: Sequence[Cause], judge: Judge) -> set[str]:
    """The keys of the causes that make this result unexpected."""
    before = judge.before(result)
    if not (judge.baseline and before):
        return {cause.key for cause in causes if not judge.excuses(cause.rule, result)}
    old = _old_causes(result, judge) | judge.baseline.hidden_faults
    if before.outcome in CUT_SHORT:
        old |= judge.baseline.seen_faults
    keys = {cause.key for cause in causes}
    return keys - old or keys


def _old_causes(result: Result, judge: Judge) -> set[str]:
    before = judge.before(result)
    return {cause.key for cause in causes_of(before, judge.rules)} if before else set()


def _finding(members: list[Member], unexpected: bool, judge: Judge, script: str | None) -> Finding:
    def size(member: Member) -> tuple[object, ...]:
        result, rule = member.result, member.cause.rule
        before = judge.before(result)
        is_example = rule is not None and rule.example == result.id
        is_costly = result.axes["mode"] != "eager", result.axes["suite"] != "layers"
        return (
            bool(before and before.symptoms),
            not is_example,
            *is_costly,
            result.id.count(","),
            result.id,
        )

    result, cause = min(members, key=size)
    symptom, rule = cause.symptom, cause.rule
    check = suite_of(result.id).check_named(result.check)
    finding = Finding(
        id=finding_id(cause.key, unexpected),
        title=title_of(symptom),
        outcome=_outcome(result, symptom),
        check=result.check,
        case=result.id,
        needs=_in_common([member.result for member in members]),
        symptom=symptom,
        results=[member.result.key for member in members],
        unexpected=unexpected,
        reason=suite_of(result.id).advice(result.check),
        script=script,
        cause=cause.key,
        claim=check.claim if check else "",
        warnings=result.warnings,
    )
    if rule:
        finding.title, finding.reason, finding.needs = rule.title, rule.reason, rule.needs
        finding.known, finding.workaround = True, rule.workaround
        finding.releases, finding.proof = rule.keras, rule.proof
        finding.nature, finding.source = rule.nature, rule.source
        finding.unmeasured = rule.is_unmeasured_on(judge.target)
        finding.shrunk = rule.example == result.id and script is not None
    elif symptom.like:
        finding.title = cause.key.replace("_", " ").capitalize()
    if suite_of(result.id).for_models:
        every = [each for member in members for each in causes_of(member.result, judge.rules)]
        finding.hits = list(
            dict.fromkeys(each.symptom.text for each in every if each.key == cause.key)
        )
        finding.needs = {}
    is_old = all(cause.key in _old_causes(member.result, judge) for member in members)
    if unexpected and is_old and not symptom.void:
        # A smaller case or a script would show the old fault, and not what has changed.
        finding.title = f"Not as in the baseline: {finding.title}"
        finding.reason = "The error has moved, so a second fault may lie behind the old one."
        finding.cause, finding.script, finding.shrunk = "", None, False
    return finding


def _outcome(result: Result, symptom: Symptom) -> Outcome:
    if result.outcome not in ("wrong", "error"):
        return result.outcome
    return "error" if symptom.exception else "wrong"


def _in_common(results: Sequence[Result]) -> dict[str, list[Value]]:
    """The axes on which no result has the default, and the values that they have."""
    space = suite_of(results[0].id).space
    common: dict[str, list[Value]] = {}
    if all(result.axes["suite"] == space.name for result in results):
        common["suite"] = [space.name]
    for axis in space.axes:
        seen = {result.axes.get(axis.name, axis.default) for result in results}
        if axis.default not in seen:
            common[axis.name] = sorted(seen, key=str)
    return common
