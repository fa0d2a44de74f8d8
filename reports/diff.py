"""What changed between two stored runs, by result and by finding."""

from dataclasses import dataclass, field

from rnnconform.reports.baseline import Baseline
from rnnconform.reports.results import Finding, Result, Run


@dataclass
class Changes:
    """The findings that only one of two runs has. Rules tell them apart by their titles."""

    new: list[Finding] = field(default_factory=list)
    revealed: list[Finding] = field(default_factory=list)  # another fault hid them before
    untested_before: list[Finding] = field(default_factory=list)
    fixed: list[Finding] = field(default_factory=list)
    hidden: list[Finding] = field(default_factory=list)
    untested_after: list[Finding] = field(default_factory=list)

    @property
    def listed(self) -> list[tuple[str, list[Finding]]]:
        """Each list that has something, under its heading."""
        lists = {
            "New": self.new,
            "Fixed": self.fixed,
            "Not fixed, only hidden by another fault": self.hidden,
            "Not new, but hidden before by another fault": self.revealed,
            "Seen only after, and not tested before": self.untested_before,
            "Seen only before, and not tested after": self.untested_after,
        }
        return [(heading, findings) for heading, findings in lists.items() if findings]


def changes(before: Run, after: Run) -> Changes:
    """A finding is gone only if a check that showed it was made on the other side, and got by."""
    hiders = {each.title: each.by for each in [*before.hidden, *after.hidden]}
    found = Changes()
    sides = [
        (after, before, found.new, found.revealed, found.untested_before),
        (before, after, found.fixed, found.hidden, found.untested_after),
    ]
    for run, other, absent, hidden, untested in sides:
        titles = {finding.title for finding in other.findings}
        causes = {finding.cause for finding in other.findings} - {""}
        results = {result.key: result for result in other.results if result.outcome != "not_run"}
        for finding in run.findings:
            if finding.title in titles or finding.cause in causes:
                continue
            again = [results[key] for key in finding.results if key in results]
            if hiders.get(finding.title) in titles:
                hidden.append(finding)
            elif any(result.outcome in ("pass", "wrong") for result in again):
                absent.append(finding)
            else:  # a check that raises says nothing about what lies beyond
                (hidden if again else untested).append(finding)
    return found


@dataclass
class Diff:
    """The results that differ, by how they differ."""

    findings: Changes
    broken: list[Result] = field(default_factory=list)
    moved: list[Result] = field(default_factory=list)  # deviated before, and differently now
    missing: list[Result] = field(default_factory=list)
    added: list[Result] = field(default_factory=list)
    judged: bool = True  # whether the later run's checks were made, and some passed

    @property
    def status(self) -> int:
        """The exit status of `rnnconform diff`."""
        if self.broken or self.moved or any(result.unexpected for result in self.added):
            return 1
        if self.missing and self.findings.new:  # the plans differ, so findings must tell
            return 1
        return 2 if self.missing or not self.judged else 0


def compare(before: Run, after: Run) -> Diff:
    """Sorts each result of the two runs by what became of it."""
    baseline = Baseline(before, after.hidden)
    diff = Diff(changes(before, after), judged=after.status != 2)
    now = {result.key: result for result in after.results if result.outcome != "not_run"}
    for old in before.results:
        new = now.pop(old.key, None)
        if new is None:
            diff.missing.append(old)
        elif baseline.is_worse(new, explained=bool(new.known) and not new.unexpected):
            (diff.broken if old.outcome == "pass" else diff.moved).append(new)
        elif new.unexpected and any(symptom.void for symptom in new.symptoms):
            diff.judged = False
    diff.added = list(now.values())
    return diff
