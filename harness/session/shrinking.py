"""Shrinks unexpected findings and gives them scripts, in a process that may die or be stopped."""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec

from rnnconform.define.registry import suite_of
from rnnconform.judge.findings import joined
from rnnconform.reports.results import Finding, Result, Run
from rnnconform.session.accounts import Accountant
from rnnconform.session.job import Job


class Task(msgspec.Struct):
    """What the shrinking process is given."""

    job: bytes
    findings: list[Finding]
    results: list[Result]


def shrink_findings(run: Run, job: Job, seconds: float) -> None:
    """Changes only the findings."""
    unshrunk = list(filter(_can_be_shrunk, run.findings))
    if not unshrunk or seconds <= 0:
        return
    with tempfile.TemporaryDirectory() as folder:
        task, answers = Path(folder, "task"), Path(folder, "answers")
        deviating = [result for result in run.results if result.symptoms]
        task.write_bytes(msgspec.json.encode(Task(job.encode(), unshrunk, deviating)))
        answers.touch()
        with contextlib.suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            command = [sys.executable, "-P", "-m", __name__, str(task), str(answers)]
            quiet = os.environ | {"PYTHONBREAKPOINT": "0"}
            subprocess.run(command, capture_output=True, timeout=seconds, env=quiet)
        if lines := answers.read_bytes().split(b"\n")[:-1]:  # the last may be cut short
            others = [finding for finding in run.findings if not _can_be_shrunk(finding)]
            run.findings = joined([*msgspec.json.decode(lines[-1], type=list[Finding]), *others])


def _can_be_shrunk(finding: Finding) -> bool:
    """Each trial of a crash or a hang would end the process, and a user's model has no axes."""
    is_safe = finding.outcome not in ("crash", "timeout") and not suite_of(finding.case).for_models
    return is_safe and finding.unexpected and bool(finding.cause) and not finding.shrunk


def _serve(task: Task, answers: Path) -> None:
    job = Job.decode(task.job)
    accountant = Accountant(job, job.load(), {result.key: result for result in task.results})
    with answers.open("wb", buffering=0) as out:
        for findings in accountant.settle(task.findings):
            out.write(msgspec.json.encode(findings) + b"\n")


if __name__ == "__main__":
    _serve(msgspec.json.decode(Path(sys.argv[1]).read_bytes(), type=Task), Path(sys.argv[2]))
