"""Shrinks unexpected findings and gives them scripts, in a process that may die or be stopped."""

from collections.abc import Iterator

from rnnconform.define.registry import suite_of
from rnnconform.judge.findings import joined
from rnnconform.reports.results import Finding, Result, Run
from rnnconform.session.accounts import Accountant
from rnnconform.session.aside import aside
from rnnconform.session.job import Job


def shrink_findings(run: Run, job: Job, seconds: float) -> None:
    """Changes only the findings."""
    unshrunk = list(filter(_can_be_shrunk, run.findings))
    if not unshrunk or seconds <= 0:
        return
    deviating = [result for result in run.results if result.symptoms]
    if answers := aside(_settle, (job, unshrunk, deviating), seconds):
        others = [finding for finding in run.findings if not _can_be_shrunk(finding)]
        run.findings = joined([*answers[-1], *others])


def _can_be_shrunk(finding: Finding) -> bool:
    """Each trial of a crash or a hang would end the process, and a user's model has no axes."""
    is_safe = finding.outcome not in ("crash", "timeout") and not suite_of(finding.case).for_models
    return is_safe and finding.unexpected and bool(finding.cause) and not finding.shrunk


def _settle(job: Job, findings: list[Finding], results: list[Result]) -> Iterator[list[Finding]]:
    return Accountant(job, job.load(), {result.key: result for result in results}).settle(findings)
