"""Runs the checks of one case, and gives a result for each."""

import time
import traceback
import warnings
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from rnnconform.case.blame import OurTrouble, Raised
from rnnconform.case.expectations import Evidence
from rnnconform.case.subject import Setting, Subject
from rnnconform.define.registry import suite_of
from rnnconform.define.space import seed_of
from rnnconform.define.suite import Check
from rnnconform.reports.baseline import same_kind
from rnnconform.reports.results import Outcome, Result, Symptom
from rnnconform.reports.text import core_message, printable

KERAS_AT_FAULT = "stock_cell_fails_too"  # the `like` of a symptom that a subject's control shares


def run_case(
    case_id: str, setting: Setting, only: Collection[str] = ()
) -> Iterator[tuple[Result, list[Evidence]]]:
    """One result for each check that applies, or for each of those that `only` names."""
    suite = suite_of(case_id)
    case = suite.space.parse(case_id)
    if not suite.subject.can_take(case, setting):
        return
    checks = [check for check in suite.checks_of(case) if not only or check.name in only]
    reads = {wanted for check in checks for wanted in check.reads}
    started = time.perf_counter()
    subject = suite.subject(case, seed_of(case_id, setting.seed), setting, reads)
    subject.isolate(case_id)
    with subject.program.scope:
        for check in checks:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                warnings.simplefilter("ignore", DeprecationWarning)  # of the frameworks' insides
                trouble = _make_check(check, subject)
                evidence = subject.expect.evidence
                if evidence:
                    _name_by_twins(evidence, check, subject)
            symptoms = [each.symptom for each in evidence]
            seconds, started = time.perf_counter() - started, time.perf_counter()
            result = Result(
                case_id,
                check.name,
                dict(case.chosen),
                _outcome(symptoms, trouble),
                round(seconds, 4),
                symptoms,
                warnings=sorted({core_message(each.message) for each in caught}),
                trouble=trouble,
                notes=[printable(note) for note in subject.notes],
                sample=subject.sample,
            )
            yield result, evidence


def _make_check(check: Check, subject: Subject[Any]) -> str:
    """Leaves what the check saw in `subject.expect`. Gives our own trouble, if there was any."""
    subject.begin_check()
    try:
        check.statement(subject)
    except Raised as raised:
        subject.expect.record(raised.symptom, error=raised.error)
    except OurTrouble as trouble:
        return str(trouble)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return f"{OurTrouble(error)} ({Path(place.filename).name}, line {place.lineno})"
    if subject.expect.met and not subject.expect.comparisons:
        return "the check compared nothing"
    return ""


def _name_by_twins(evidence: list[Evidence], check: Check, subject: Subject[Any]) -> None:
    """Gives symptoms a `like`, from what the same check shows of the subject's twins."""
    symptoms = [each.symptom for each in evidence if not each.symptom.void]
    if control := subject.control():
        shown = _symptoms_of(control, check)
        for symptom in symptoms:
            if any(same_kind(symptom, other) for other in shown or ()):
                symptom.like = KERAS_AT_FAULT
    unnamed = [symptom for symptom in symptoms if symptom.kind == "values" and not symptom.like]
    for mistake, remedied in subject.remedies().items() if unnamed else ():
        if _symptoms_of(remedied, check) == []:
            for symptom in unnamed:
                symptom.like, symptom.by_chance = mistake, True


def _symptoms_of(twin: Subject[Any], check: Check) -> list[Symptom] | None:
    """None if the check could not be made."""
    with twin.program.scope:
        trouble = _make_check(check, twin)
    return None if trouble else [each.symptom for each in twin.expect.evidence]


def _outcome(symptoms: list[Symptom], trouble: str) -> Outcome:
    if not symptoms:
        return "not_run" if trouble else "pass"
    return "error" if all(symptom.exception for symptom in symptoms) else "wrong"
