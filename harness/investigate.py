"""Shrinks unexpected findings and gives them scripts, in a process that may die or be stopped."""

import contextlib
import functools
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from rnnconform.adapters import Framework
from rnnconform.blame import Raised
from rnnconform.job import Job
from rnnconform.judging import causes, finding_id, ranked, title_of
from rnnconform.program import Program
from rnnconform.reports.results import Finding, Result, Run
from rnnconform.shrink import needs, shrink
from rnnconform.space import Case, describe
from rnnconform.suite import suite_of


class Task(msgspec.Struct):
    job: bytes
    findings: list[Finding]
    results: list[Result]


def investigate(run: Run, job: Job, seconds: float) -> None:
    """Changes only the findings. A crash or a hang is not shrunk, since each trial would end us."""
    open_ = [f for f in run.findings if f.unexpected and f.cause and not f.shrunk]
    open_ = [finding for finding in open_ if finding.outcome not in ("crash", "timeout")]
    if not open_ or seconds <= 0:
        return
    findings = {finding.id: finding for finding in run.findings}
    with tempfile.TemporaryDirectory() as folder:
        task, answers = Path(folder, "task"), Path(folder, "answers")
        deviating = [result for result in run.results if result.symptoms]
        task.write_bytes(msgspec.json.encode(Task(job.encode(), open_, deviating)))
        answers.touch()
        with contextlib.suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            command = [sys.executable, "-P", "-m", __name__, str(task), str(answers)]
            subprocess.run(command, capture_output=True, timeout=seconds)
        for line in answers.read_bytes().split(b"\n")[:-1]:  # the last may be cut short
            findings |= {f.id: f for f in msgspec.json.decode(line, type=list[Finding])}
    run.findings = join_findings(list(findings.values()))


def join_findings(findings: list[Finding]) -> list[Finding]:
    """Findings with one smallest case and one symptom have one cause."""
    joined: dict[object, Finding] = {}
    for finding in ranked(findings):
        shown = finding.unexpected, finding.case, finding.check, finding.symptom.signature
        first = joined.setdefault(
            shown if finding.shrunk and not finding.symptom.like else finding.id, finding
        )
        first.results = list(dict.fromkeys(first.results + finding.results))
    return ranked(joined.values())


def _serve(task: Task, answers: Path) -> None:
    job, results = Job.decode(task.job), {result.key: result for result in task.results}
    framework = job.load()
    with answers.open("wb", buffering=0) as out:
        # The list grows, as results that a shrunk finding does not explain split off.
        for finding in task.findings:
            for refined in _refine(job, framework, finding, results):
                out.write(msgspec.json.encode(refined) + b"\n")
            task.findings += refined[1:]


def _refine(
    job: Job, framework: Framework, finding: Finding, results: dict[tuple[str, str], Result]
) -> Iterator[list[Finding]]:
    """Better and better accounts of the finding, and at last of any results left over."""
    space = suite_of(finding.case).space.on(job.target)
    rule = next((rule for rule in job.rules if rule.title == finding.cause), None)
    # A known fault's other symptoms are as good. For any other, the symptom must stay the same,
    # or shrinking would slide from one fault to another.
    named = rule or finding.symptom.like

    @functools.cache
    def attempt(case_id: str) -> Any:
        case = space.parse(case_id)
        checks = suite_of(case_id).checks_of(case)
        same = [check.name for check in checks if check.name == finding.check]
        for check in same or [check.name for check in checks if check.main]:
            found = job.attempt(framework, case_id, check, finding.cause)
            if found and (named or found[1].kind == finding.symptom.kind):
                return found
        return None

    def shows(case: Case) -> bool:
        return attempt(space.id_of(case)) is not None

    case = space.parse(finding.case)
    if not shows(case):
        yield [finding]
        return
    case = shrink(space, case, shows)
    result, symptom, script = attempt(space.id_of(case))
    finding = replace(finding, case=result.id, check=result.check, symptom=symptom)
    finding.reason = rule.reason if rule else suite_of(result.id).advice(result.check)
    finding.script = script if _fails(script) else None
    yield [finding]
    finding.needs, finding.shrunk = rule.needs if rule else needs(space, case, shows), True
    if named or symptom.exception:
        yield [finding]
        return
    particular = describe({k: v for k, v in finding.needs.items() if k != "suite"})
    finding.title = title_of(symptom, "-") + f" with {particular}" * bool(particular)
    rest = [key for key in finding.results if not Case(results[key].axes).meets(finding.needs)]
    if not rest or len(rest) == len(finding.results):
        yield [finding]
        return
    finding.results = [key for key in finding.results if key not in set(rest)]
    first = results[min(rest, key=lambda key: key[0].count(","))]
    symptom = next(c.symptom for c in causes(job.rules, first) if c.key == finding.cause)
    yield [
        finding,
        replace(
            finding, id=finding_id(finding.id), title=title_of(symptom, "-"), case=first.id,
            check=first.check, needs={}, symptom=symptom, results=rest, script=None, shrunk=False,
        ),
    ]  # fmt: skip


def _fails(script: str) -> bool:
    program = Program()
    try:
        program.do(script, "script")
    except Raised:
        return True
    finally:
        program.names["scope"].close()
    return False


if __name__ == "__main__":
    _serve(msgspec.json.decode(Path(sys.argv[1]).read_bytes(), type=Task), Path(sys.argv[2]))
