"""Runs the checks of one case."""

import time
import traceback
import warnings
from collections.abc import Collection, Iterator
from pathlib import Path

from rnnconform.adapters import Framework
from rnnconform.blame import OurTrouble, Raised, core_message
from rnnconform.reports.baseline import gist
from rnnconform.reports.results import Outcome, Result, Symptom
from rnnconform.space import seed_of
from rnnconform.subject import KERAS_AT_FAULT, Evidence, Subject
from rnnconform.suite import Check, suite_of


def run_case(
    case_id: str, seed: int, framework: Framework, only: Collection[str] = ()
) -> Iterator[tuple[Result, list[Evidence]]]:
    """One result for each check that applies, or for each of those named in `only`."""
    suite = suite_of(case_id)
    case = suite.space.parse(case_id)
    if not suite.subject.can_take(case, framework):
        return
    started = time.perf_counter()
    subject = suite.subject(case, seed_of(case_id, seed), framework)
    framework.backend.name_functions_after(case_id)
    subject.value(framework.keras.restart_names, "import")
    with subject.program.scope:
        for check in suite.checks_of(case):
            if only and check.name not in only:
                continue
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                warnings.simplefilter("ignore", DeprecationWarning)  # of the frameworks' insides
                trouble = _run_check(check, subject)
                evidence = subject.evidence
                if evidence and (control := subject.control()):
                    _acquit(evidence, check, control)
            symptoms = [each.symptom for each in evidence]
            seconds, started = time.perf_counter() - started, time.perf_counter()
            result = Result(case_id, check.name, dict(case), outcome(symptoms), round(seconds, 4))
            result.symptoms, result.trouble = symptoms, trouble
            if trouble and not symptoms:
                result.outcome = "not_run"
            result.warnings = sorted({core_message(w.message) for w in caught})
            yield result, evidence


def _run_check(check: Check, subject: Subject) -> str:
    """Leaves what the check saw in `subject.evidence`. Gives our own trouble, if there was any."""
    subject.evidence, subject.comparisons = [], 0
    try:
        check.statement(subject)
    except Raised as raised:
        subject.saw(raised.symptom)
    except OurTrouble as trouble:
        return str(trouble)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return f"{OurTrouble(error)} ({Path(place.filename).name}, line {place.lineno})"
    return "" if subject.comparisons or subject.evidence else "the check compared nothing"


def _acquit(evidence: list[Evidence], check: Check, control: Subject) -> None:
    def manner(symptom: Symptom) -> object:
        return symptom.signature, symptom.exception and gist(symptom.message)

    with control.program.scope:
        _run_check(check, control)
    shared = {manner(each.symptom) for each in control.evidence}
    for each in evidence:
        if manner(each.symptom) in shared and not each.symptom.void:
            each.symptom.like = KERAS_AT_FAULT


def outcome(symptoms: list[Symptom]) -> Outcome:
    if not symptoms:
        return "pass"
    return "error" if all(symptom.exception for symptom in symptoms) else "wrong"
