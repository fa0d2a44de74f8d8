"""Shrinks unexpected findings and gives them scripts, in a process that may die or be stopped."""

import contextlib
import functools
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from rnnconform.case.blame import OurTrouble, Raised
from rnnconform.case.program import Program
from rnnconform.case.subject import Setting
from rnnconform.define import Case
from rnnconform.define.axes import describe
from rnnconform.define.registry import case_of, suite_of
from rnnconform.judge.causes import causes_of
from rnnconform.judge.findings import finding_id, joined, title_of
from rnnconform.judge.shrink import needs, shrink
from rnnconform.reports.results import Finding, Result, Run
from rnnconform.session.job import Job, Reproduction


class Task(msgspec.Struct):
    """What the shrinking process is given."""

    job: bytes
    findings: list[Finding]
    results: list[Result]


def shrink_findings(run: Run, job: Job, seconds: float) -> None:
    """Changes only the findings. A crash or a hang is not shrunk, since each trial would end us."""
    unshrunk = [f for f in run.findings if f.unexpected and f.cause and not f.shrunk]
    unshrunk = [finding for finding in unshrunk if finding.outcome not in ("crash", "timeout")]
    unshrunk = [finding for finding in unshrunk if not suite_of(finding.case).for_models]
    if not unshrunk or seconds <= 0:
        return
    findings = {finding.id: finding for finding in run.findings}
    with tempfile.TemporaryDirectory() as folder:
        task, answers = Path(folder, "task"), Path(folder, "answers")
        deviating = [result for result in run.results if result.symptoms]
        task.write_bytes(msgspec.json.encode(Task(job.encode(), unshrunk, deviating)))
        answers.touch()
        with contextlib.suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            command = [sys.executable, "-P", "-m", __name__, str(task), str(answers)]
            subprocess.run(command, capture_output=True, timeout=seconds)
        for line in answers.read_bytes().split(b"\n")[:-1]:  # the last may be cut short
            finding = msgspec.json.decode(line, type=Finding)
            findings[finding.id] = finding
    run.findings = joined(findings.values())


@dataclass
class _Shrinker:
    job: Job
    setting: Setting
    results: dict[tuple[str, str], Result]

    def accounts(self, finding: Finding) -> Iterator[Finding]:
        """Better and better accounts of the finding, and then of the results that it leaves."""
        suite = suite_of(finding.case)
        space = suite.space.on(self.job.target)
        rule = next((rule for rule in self.job.rules if rule.title == finding.cause), None)
        is_named = bool(rule or finding.symptom.like)
        reproduce = functools.cache(functools.partial(self._reproduce, finding, is_named))

        def shows(case: Case) -> bool:
            return reproduce(space.id_of(case)) is not None

        case = space.parse(finding.case)
        if shows(case):
            case = shrink(space, case, shows)
        smallest = reproduce(space.id_of(case))
        if not smallest:
            return
        finding = replace(
            finding,
            case=smallest.result.id,
            check=smallest.result.check,
            symptom=smallest.symptom,
            reason=rule.reason if rule else suite.advice(smallest.result.check),
            script=smallest.script if _fails(smallest.script) else None,
        )
        yield finding
        finding.needs, finding.shrunk = rule.needs if rule else needs(space, case, shows), True
        if is_named or finding.symptom.exception:
            yield finding
        else:
            yield from self._with_rest_split_off(finding)

    def _reproduce(self, finding: Finding, is_named: bool, case_id: str) -> Reproduction | None:
        suite = suite_of(case_id)
        checks = suite.checks_of(suite.space.parse(case_id))
        same = [check for check in checks if check.name == finding.check]
        for check in same or [check for check in checks if check.main]:
            again = self.job.reproduce(self.setting, case_id, check.name, finding.cause)
            # Any symptom of a named fault will do. For any other fault it must stay of one kind,
            # or shrinking would slide from one fault to another.
            if again and (is_named or again.symptom.kind == finding.symptom.kind):
                return again
        return None

    def _with_rest_split_off(self, finding: Finding) -> Iterator[Finding]:
        """Wrong numbers are grouped on a guess, so those that lack what it needs go apart."""
        needed = describe({axis: each for axis, each in finding.needs.items() if axis != "suite"})
        finding.title = title_of(finding.symptom) + (f" with {needed}" if needed else "")
        ours = [key for key in finding.results if case_of(self.results[key]).meets(finding.needs)]
        rest = sorted(set(finding.results) - set(ours), key=lambda key: (key[0].count(","), key))
        if not (ours and rest):
            yield finding
            return
        first = self.results[rest[0]]
        causes = causes_of(first, self.job.rules)
        symptom = next(cause.symptom for cause in causes if cause.key == finding.cause)
        other = replace(
            finding,
            id=finding_id(finding.id),
            title=title_of(symptom),
            case=first.id,
            check=first.check,
            needs={},
            symptom=symptom,
            results=rest,
            script=None,
            shrunk=False,
        )
        yield other  # first, so that no result is lost if this process is stopped between the two
        yield replace(finding, results=ours)
        yield from self.accounts(other)


def _fails(script: str) -> bool:
    program = Program()
    try:
        program.do(script, "script")
    except Raised:
        return True
    except OurTrouble:
        return False
    finally:
        program.names["scope"].close()
    return False


def _serve(task: Task, answers: Path) -> None:
    job = Job.decode(task.job)
    shrinker = _Shrinker(job, job.load(), {result.key: result for result in task.results})
    with answers.open("wb", buffering=0) as out:
        for finding in task.findings:
            for account in shrinker.accounts(finding):
                out.write(msgspec.json.encode(account) + b"\n")


if __name__ == "__main__":
    _serve(msgspec.json.decode(Path(sys.argv[1]).read_bytes(), type=Task), Path(sys.argv[2]))
