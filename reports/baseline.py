"""Decides whether a result is worse than the same result of an earlier run.

`run --baseline` and `diff` both ask here, so that they cannot disagree.
"""

import math
import re
from collections.abc import Iterable
from itertools import chain

from rnnconform.reports.results import HiddenFault, Result, Run, Symptom, is_release_in

# The size of a wrong value repeats to within rounding, which half precision makes coarse.
SAME_SIZE = 0.01
ROUNDING = 5e-3  # of bfloat16, in the rows and steps that an old fault leaves alone
CUT_SHORT = ("error", "crash", "timeout")
EARLY_STAGES = ("import", "construct", "build")  # in order; every other stage comes after them

# The revision of the checks (see `results.REVISION`) that made each of these stricter.
STRICTER_SINCE = {"wrong_call_is_refused": 1}


class Baseline:
    """An earlier run, and the known faults that its Keras had."""

    def __init__(self, run: Run, hidden: Iterable[HiddenFault] = ()) -> None:
        self.run, self.revision = run, run.revision
        self.results = {result.key: result for result in run.results}
        self.seen_faults = known_in(run.results)
        self.hidden_faults = {
            fault.title
            for fault in hidden
            if is_release_in(run.target, fault.keras)
            and fault.by not in run.stale
            and fault.title not in self.seen_faults
        }

    def is_worse(self, after: Result, explained: bool) -> bool:
        """Whether `after` shows something new. `explained` says that rules know all of it."""
        before = self.results[after.key]
        new = new_symptoms(before, after)
        if not new:
            return False
        if not explained:
            return True
        if self.revision < STRICTER_SINCE.get(after.check, 0):
            return False  # the baseline made a weaker check, so only the rules can judge
        return not self._was_there_all_along(before, after, new)

    def _was_there_all_along(self, before: Result, after: Result, new: list[Symptom]) -> bool:
        """Whether mending one fault has only let the check reach others that Keras already had."""
        faults = set(after.known)
        if not faults <= self.seen_faults | self.hidden_faults:
            return False
        if faults & self.hidden_faults:
            return True
        if before.outcome == "pass":
            return False
        something_was_mended = before.unexpected or not before.known or set(before.known) - faults
        # A check that ran to its end, or past this stage, would have met the exception then.
        reached = math.inf
        if before.outcome in CUT_SHORT:
            reached = max(map(_progress, before.symptoms))
        raised = [symptom for symptom in new if symptom.exception]
        return bool(something_was_mended) and all(_progress(each) >= reached for each in raised)


def known_in(results: Iterable[Result]) -> set[str]:
    """The titles of the rules that explain something in these results."""
    return {title for result in results for title in result.known}


def new_symptoms(before: Result, after: Result) -> list[Symptom]:
    """What `after` shows that `before` did not."""
    changed = [new for new in after.symptoms if new not in before.symptoms]
    return [new for new in changed if not any(same_symptom(old, new) for old in before.symptoms)]


def same_symptom(old: Symptom, new: Symptom) -> bool:
    """Whether two runs of one check of one case failed in the same way."""
    # Releases may name a mistake differently. But what had a name must not lose it.
    if old.manner != new.manner or (old.like and not new.like):
        return False
    if new.by_chance:
        return True
    if old.fingerprint and new.fingerprint:
        pairs = zip(old.fingerprint, new.fingerprint, strict=False)
        return all(abs(a - b) <= new.noise for a, b in pairs)
    if old.errors:
        return _same_errors(old, new)
    return _wording(old) == _wording(new)


def same_kind(one: Symptom, other: Symptom) -> bool:
    """Whether two symptoms look like one fault, though their cases and numbers may differ."""
    same_words = not one.exception or gist(one.message) == gist(other.message)
    return one.manner == other.manner and same_words


def gist(message: str) -> str:
    """A message without what differs between two raisings of it: numbers, names and shapes."""
    message = re.sub(r"""0x\w+|'[^']*'|"[^"]*"|\[[^\]]*\]+|\([^)]*\)+|<[^>]*>+""", "_", message)
    return re.sub(r"[\w/:]*\d[\w/:]*", "_", message)[:80]


def _same_errors(old: Symptom, new: Symptom) -> bool:
    """Compares what a symptom without a fingerprint holds: its error grid and its worst value."""
    cells = zip(chain(*old.errors), chain(*new.errors), strict=False)
    if not all(math.isclose(a, b, rel_tol=SAME_SIZE, abs_tol=ROUNDING) for a, b in cells):
        return False
    if old.size is None or new.size is None:
        return True
    if not math.isclose(old.size, new.size, rel_tol=SAME_SIZE, abs_tol=1e-6):
        return False
    if old.message != new.message:  # two elements tie for the worst
        return True
    return (float(old.got) > float(old.expected)) == (float(new.got) > float(new.expected))


def _wording(symptom: Symptom) -> object:
    """In one case, the first quoted names are as steady as the gist."""
    names = re.findall(r"'([A-Za-z_]+)'", symptom.message[:80])
    return gist(symptom.message), names, symptom.got


def _progress(symptom: Symptom) -> int:
    if symptom.kind in ("crash", "timeout"):  # nobody knows how far it got
        return 0
    return EARLY_STAGES.index(symptom.stage) if symptom.stage in EARLY_STAGES else len(EARLY_STAGES)
