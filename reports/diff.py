"""What changed between two runs."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain

from rnnconform.reports.results import Result, Run, Symptom

# The size of a wrong value repeats to within rounding, which half precision makes coarse.
SAME_SIZE = 0.01
ROUNDING = 5e-3  # of bfloat16, in the rows and steps that an old fault leaves alone
CUT_SHORT = ("error", "crash", "timeout")


def gist(message: str) -> str:
    """A message without what differs between two raisings of it: numbers, names and shapes."""
    message = re.sub(r"""0x\w+|'[^']*'|"[^"]*"|\[[^\]]*\]+|\([^)]*\)+|<[^>]*>+""", "_", message)
    return re.sub(r"[\w/:]*\d[\w/:]*", "_", message)[:80]


def same_symptom(a: Symptom, b: Symptom) -> bool:
    if a.signature != b.signature:
        return False
    if a.size is not None and b.size is not None:
        cells = zip(chain(*a.errors), chain(*b.errors), strict=False)
        return math.isclose(a.size, b.size, rel_tol=SAME_SIZE, abs_tol=1e-6) and all(
            math.isclose(old, new, rel_tol=SAME_SIZE, abs_tol=ROUNDING) for old, new in cells
        )
    return _wording(a) == _wording(b)


def _wording(symptom: Symptom) -> object:
    """In one case, the first quoted names are as steady as the gist."""
    names = re.findall(r"'([A-Za-z_]+)'", symptom.message[:80])
    return gist(symptom.message), names, symptom.got


def worsened(before: Result, after: Result) -> bool:
    """Whether `after` shows anything that `before` did not."""
    changed = (new for new in after.symptoms if new not in before.symptoms)
    return any(not any(same_symptom(old, new) for old in before.symptoms) for new in changed)


def known_in(results: Iterable[Result]) -> set[str]:
    return {title for result in results for title in result.known}


def uncovered(before: Result, titles: Iterable[str | None], known_before: set[str]) -> bool:
    """Whether a check that was cut short now gets as far as faults that were there already."""
    return before.outcome in CUT_SHORT and known_before.issuperset(titles)


@dataclass
class Diff:
    broken: list[Result] = field(default_factory=list)
    moved: list[Result] = field(default_factory=list)  # deviated before, and differently now
    missing: list[Result] = field(default_factory=list)
    fixed: list[Result] = field(default_factory=list)
    added: list[Result] = field(default_factory=list)
    judged: bool = True  # whether the later run's checks were made, and some passed

    @property
    def status(self) -> int:
        if self.broken or self.moved or any(result.unexpected for result in self.added):
            return 1
        return 2 if self.missing or not self.judged else 0


def compare(before: Run, after: Run) -> Diff:
    diff, known = Diff(judged=after.status != 2), known_in(before.results)
    now = {result.key: result for result in after.results if result.outcome != "not_run"}
    for old in before.results:
        new = now.pop(old.key, None)
        if new is None:
            diff.missing.append(old)
        elif worsened(old, new) and (
            new.unexpected or not uncovered(old, new.known or [None], known)
        ):
            (diff.broken if old.outcome == "pass" else diff.moved).append(new)
        elif new.outcome == "pass" != old.outcome:
            diff.fixed.append(new)
        elif new.unexpected and any(symptom.void for symptom in new.symptoms):
            diff.judged = False
    diff.added = list(now.values())
    return diff
