"""Decides which results are unexpected, from the rules or from a baseline."""

from collections.abc import Sequence
from dataclasses import dataclass

from rnnconform.define.registry import suite_of
from rnnconform.judge.causes import causes_of
from rnnconform.judge.rules import Rule
from rnnconform.reports.baseline import Baseline
from rnnconform.reports.results import Result, Target


@dataclass
class Judge:
    """What the results of one run are held against."""

    target: Target
    rules: list[Rule]
    strict: bool = False
    baseline: Baseline | None = None

    def before(self, result: Result) -> Result | None:
        """The same result in the baseline, if there is one."""
        return self.baseline.results.get(result.key) if self.baseline else None

    def excuses(self, rule: Rule | None, result: Result) -> bool:
        """Whether a cause with this rule leaves a run without a baseline green."""
        is_strict = self.strict or suite_of(result.id).for_models
        return rule is not None and (rule.unsupported or not is_strict)

    def decide(self, result: Result) -> None:
        """Sets the result's `known` and `unexpected`, and marks it if it is unsupported."""
        causes = causes_of(result, self.rules)
        rules = [cause.rule for cause in causes]
        result.known = list(dict.fromkeys(rule.title for rule in rules if rule))
        if rules and all(rule and rule.unsupported for rule in rules):
            result.outcome = "unsupported"
        if self.baseline and self.before(result):
            void = any(cause.symptom.void and not cause.rule for cause in causes)
            result.unexpected = void or self.baseline.is_worse(result, explained=all(rules))
        else:
            result.unexpected = not all(self.excuses(rule, result) for rule in rules)


def mark_blocked(results: Sequence[Result]) -> None:
    """Makes one fault fail one check: a check that relies on one that raised could not be made.

    The check that it relies on stays unexpected, so the verdict cannot change.
    """
    raised = [result for result in results if result.unexpected and result.outcome == "error"]

    def blocker(result: Result) -> Result | None:
        check = suite_of(result.id).check_named(result.check)
        for name in check.relies_on if check else ():
            for other in raised:
                if other.check == name and other.axes["mode"] in ("eager", result.axes["mode"]):
                    return blocker(other) or other
        return None

    for result in raised:
        if first := blocker(result):
            result.unexpected, result.blocked_by = False, first.key
            result.known = [f"It cannot be made while {first.check} raises"]
