"""What changed between two stored runs."""

from dataclasses import dataclass, field

from rnnconform.reports.baseline import Baseline
from rnnconform.reports.results import Result, Run


@dataclass
class Diff:
    """The results that differ, by how they differ."""

    broken: list[Result] = field(default_factory=list)
    moved: list[Result] = field(default_factory=list)  # deviated before, and differently now
    missing: list[Result] = field(default_factory=list)
    fixed: list[Result] = field(default_factory=list)
    added: list[Result] = field(default_factory=list)
    judged: bool = True  # whether the later run's checks were made, and some passed

    @property
    def status(self) -> int:
        """The exit status of `rnnconform diff`."""
        if self.broken or self.moved or any(result.unexpected for result in self.added):
            return 1
        return 2 if self.missing or not self.judged else 0


def compare(before: Run, after: Run) -> Diff:
    """Sorts each result of the two runs by what became of it."""
    baseline, diff = Baseline(before, after.hidden), Diff(judged=after.status != 2)
    now = {result.key: result for result in after.results if result.outcome != "not_run"}
    for old in before.results:
        new = now.pop(old.key, None)
        if new is None:
            diff.missing.append(old)
        elif baseline.is_worse(new, explained=bool(new.known) and not new.unexpected):
            (diff.broken if old.outcome == "pass" else diff.moved).append(new)
        elif new.outcome == "pass" != old.outcome:
            diff.fixed.append(new)
        elif new.unexpected and any(symptom.void for symptom in new.symptoms):
            diff.judged = False
    diff.added = list(now.values())
    return diff
