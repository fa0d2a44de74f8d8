"""Shrinks findings, and regroups their results so that one cause is one finding.

A finding's account is its smallest case, the axis values that it needs, and its suspects. Those
are the lines of Keras that every failing trial ran and no passing one did. An account takes over
any other result that it could have caused, if that has its values or runs its suspects.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from rnnconform.case.subject import Setting
from rnnconform.define import Case
from rnnconform.define.axes import describe
from rnnconform.define.registry import case_of, suite_of
from rnnconform.judge.causes import causes_of
from rnnconform.judge.findings import finding_id, title_of
from rnnconform.judge.shrink import needs, shrink
from rnnconform.reports.results import Finding, Result, Symptom
from rnnconform.session.job import Job, Reproduction
from rnnconform.targets.tracing import Line, lines_of_keras

Key = tuple[str, str]
NUMBERS = ("values", "nan")
SHARE_OF_SUSPECTS = 0.8


@dataclass
class Account:
    """A finding that has been shrunk."""

    finding: Finding
    suspects: set[Line]

    @property
    def is_left_over(self) -> bool:
        """Whether the fault needs an earlier use of the layer."""
        return self.finding.symptom.stage == "next call" or "history" in self.finding.needs

    def could_cause(self, symptom: Symptom) -> bool:
        """A lost setting or mask makes numbers wrong, but a wrong number loses neither."""
        own = self.finding.symptom
        if own.exception and symptom.exception:
            return own.place == symptom.place
        if own.kind in NUMBERS:
            return symptom.kind in NUMBERS
        if own.exception:
            return False
        return symptom.kind != "setting" or own.output == symptom.output

    def holds_for(self, case: Case) -> bool:
        """Whether the case has the values that the fault needs, in whichever suite."""
        return case.meets({axis: v for axis, v in self.finding.needs.items() if axis != "suite"})

    def is_run_by(self, lines: set[Line]) -> bool:
        """Whether a case that ran these lines has passed through the fault."""
        return len(self.suspects & lines) > SHARE_OF_SUSPECTS * len(self.suspects)


@dataclass
class Accountant:
    """Works in a process that has Keras loaded."""

    job: Job
    setting: Setting
    results: dict[Key, Result]
    accounts: list[Account] = field(default_factory=list)
    lines: dict[str, set[Line]] = field(default_factory=dict)  # that each case has run

    def settle(self, findings: list[Finding]) -> Iterator[list[Finding]]:
        """Better and better lists of findings. Each holds every result, in case it is the last."""
        pending, unshrinkable = sorted(findings, key=_causes_first), list[Finding]()

        def everything() -> list[Finding]:
            return [*(each.finding for each in self.accounts), *pending, *unshrinkable]

        while pending:
            finding = pending.pop(0)
            if rest := self._not_accounted_for(finding):
                finding = self._of(finding, rest)
                if account := self._shrunk(finding):
                    pending[:0] = self._add(account)
                else:
                    unshrinkable.append(finding)
            yield everything()
        for account in self.accounts:
            self._give_script(account.finding)
            yield everything()

    def _symptom(self, finding: Finding, key: Key) -> Symptom:
        causes = causes_of(self.results[key], self.job.rules)
        fitting = [cause.symptom for cause in causes if cause.key == finding.cause]
        return (fitting or self.results[key].symptoms)[0]

    def _not_accounted_for(self, finding: Finding) -> list[Key]:
        """Hands each result to an account that explains it, and gives the rest."""
        rest = []
        for key in finding.results:
            symptom, case = self._symptom(finding, key), case_of(self.results[key])
            able = [] if finding.known else [a for a in self.accounts if a.could_cause(symptom)]
            owner = next((each for each in able if each.holds_for(case)), None)
            if not owner and case.mode == "eager" and any(each.suspects for each in able):
                self._trial(key[0], key[1], finding.cause)
                owner = next((each for each in able if each.is_run_by(self.lines[key[0]])), None)
            if owner and key not in owner.finding.results:
                owner.finding.results.append(key)
            elif not owner:
                rest.append(key)
        return rest

    def _of(self, finding: Finding, keys: list[Key]) -> Finding:
        """The finding, cut down to some of its results."""
        if (finding.case, finding.check) in keys:
            return replace(finding, results=keys)
        first = min(keys, key=lambda key: ("mode=" in key[0], key[0].count(","), key))
        symptom = self._symptom(finding, first)
        title = finding.title if symptom.like else title_of(symptom)
        return replace(
            finding,
            title=title,
            case=first[0],
            check=first[1],
            symptom=symptom,
            results=keys,
            needs={},
        )

    def _add(self, account: Account) -> list[Finding]:
        """Keeps the account, or joins it to its twin. Gives what it cannot explain."""
        finding, left = account.finding, []
        if not (finding.known or finding.symptom.like or finding.symptom.exception):
            # Wrong numbers were grouped on a guess.
            ours = [key for key in finding.results if account.holds_for(case_of(self.results[key]))]
            if ours and (rest := [key for key in finding.results if key not in ours]):
                left = [replace(self._of(finding, rest), id=finding_id(finding.id), shrunk=False)]
                finding.results = ours
        twin = next((each for each in self.accounts if self._are_twins(each, account)), None)
        if twin:
            twin.finding.results = list(dict.fromkeys(twin.finding.results + finding.results))
        else:
            self.accounts.append(account)
        return left

    def _are_twins(self, earlier: Account, later: Account) -> bool:
        one, other = earlier.finding, later.finding
        if one.known or other.known:
            return False
        if earlier.is_left_over and later.is_left_over:
            # What one call leaves behind can break the next in any number of ways.
            return one.needs.get("layer") == other.needs.get("layer")
        if earlier.could_cause(other.symptom) and earlier.is_run_by(self.lines[other.case]):
            return True
        # One slip may raise in some cases and give wrong numbers in others.
        has_same_needs = len(one.needs) > 1 and one.needs == other.needs
        raise_apart = one.symptom.exception and other.symptom.exception
        return not raise_apart and has_same_needs and earlier.is_run_by(later.suspects)

    def _trial(self, case_id: str, check: str, cause: str) -> Reproduction | None:
        with lines_of_keras() as self.lines[case_id]:
            return self.job.reproduce(self.setting, case_id, check, cause)

    def _shrunk(self, finding: Finding) -> Account | None:
        suite = suite_of(finding.case)
        space = suite.space.on(self.job.target)
        rule = next((rule for rule in self.job.rules if rule.title == finding.cause), None)
        trials: dict[str, Reproduction | None] = {}

        def shows(case: Case) -> bool:
            case_id = space.id_of(case)
            if case_id not in trials:
                trials[case_id] = self._again(finding, case_id)
            return trials[case_id] is not None

        case = space.parse_any(finding.case)
        if not shows(case):
            return None
        case = shrink(space, case, shows)
        smallest = trials[space.id_of(case)]
        assert smallest
        finding = replace(
            finding,
            case=smallest.result.id,
            check=smallest.result.check,
            symptom=smallest.symptom,
            warnings=smallest.result.warnings,
            reason=rule.reason if rule else suite.advice(smallest.result.check),
            needs=rule.needs if rule else needs(space, case, shows),
            shrunk=True,
        )
        if not (rule or finding.symptom.like or finding.symptom.exception):
            needed = describe({axis: v for axis, v in finding.needs.items() if axis != "suite"})
            finding.title = title_of(finding.symptom) + (f" with {needed}" if needed else "")
        ran = {case_id: self.lines.get(case_id, set()) for case_id in trials}
        failing = [
            ran[at]
            for at, shown in trials.items()
            if shown and ("mode=" in at) <= ("mode=" in finding.case)
        ]
        passing = [ran[at] for at, shown in trials.items() if not shown]
        return Account(finding, functools.reduce(set.intersection, failing).difference(*passing))

    def _again(self, finding: Finding, case_id: str) -> Reproduction | None:
        suite = suite_of(case_id)
        checks = suite.checks_of(suite.space.parse_any(case_id))
        same = [check for check in checks if check.name == finding.check]
        for check in same or [check for check in checks if check.main]:
            again = self._trial(case_id, check.name, finding.cause)
            # Any symptom of a named fault will do. For any other fault it must stay of one kind,
            # or shrinking would slide from one fault to another.
            is_named = finding.known or finding.symptom.like
            if again and (is_named or again.symptom.kind == finding.symptom.kind):
                return again
        return None

    def _give_script(self, finding: Finding) -> None:
        job, suite = self.job, suite_of(finding.case)
        finding.script = job.script(self.setting, finding.case, finding.check, finding.cause, True)
        if finding.symptom.kind in NUMBERS:
            finding.parting = job.parting(self.setting, finding.case)
            # Keras against itself needs no table of our numbers.
            for check in suite.checks_of(suite.space.parse_any(finding.case)):
                if check.is_relation:
                    script = job.script(self.setting, finding.case, check.name, finding.cause, True)
                    finding.script = script or finding.script


def _causes_first(finding: Finding) -> tuple[object, ...]:
    kind = finding.symptom.kind
    return (
        kind == "exception",
        kind in NUMBERS,
        not finding.case.startswith("layers"),
        -len(finding.results),
    )
