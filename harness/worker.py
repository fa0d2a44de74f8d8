"""The pytest side of running cases: one item for each, which reports check by check."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import psutil
import pytest

from rnnconform.adapters import Framework
from rnnconform.execute import run_case
from rnnconform.job import Job
from rnnconform.judging import causes
from rnnconform.reports.errors import BadInput
from rnnconform.reports.text import printable
from rnnconform.rules import Rule
from rnnconform.space import Case
from rnnconform.suite import suite_of
from rnnconform.watchdog import Watchdog
from rnnconform.xla_cache import can_break

PHASE = "rnnconform"  # of the reports that carry our messages
GROWTH_MB = 700  # frameworks never free what they compiled, so a worker that has grown is replaced


class Worker:
    def __init__(self, job: Job, replaceable: bool = False) -> None:
        self.job, self.replaceable = job, replaceable
        self.framework: Framework | None = None
        self.scripted: set[str] = set()
        self.exemplified = {rule.title for rule in job.rules if rule.example in job.cases}
        self.watchdog = Watchdog()
        # Only another process could try a case again without the cache.
        job.cache &= replaceable or job.target.backend != "tensorflow"

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> Any:
        if file_path.parts[-2:] == ("suites", "matrix.py"):
            return Matrix.from_parent(parent, path=file_path, worker=self)
        return None

    def pytest_unconfigure(self) -> None:
        self.watchdog.close()

    def run(self, item: pytest.Item) -> None:
        def tell(**message: Any) -> None:
            # Sent at once, so that what finished before a crash is kept.
            text = msgspec.json.encode(message).decode()
            report = pytest.TestReport(item.nodeid, item.location, {}, "passed", None, PHASE)  # type: ignore[arg-type]
            report.message = text  # type: ignore[attr-defined]
            item.ihook.pytest_runtest_logreport(report=report)

        try:
            if self.framework is None:
                with self.watchdog.while_importing(self.job.timeout):
                    self.framework = self.job.load()
                self.memory_limit = _megabytes() + GROWTH_MB
            if self.replaceable and _megabytes() > self.memory_limit:
                tell(retiring=True)
                os._exit(0)
            tell(started=self.job.target, cached=self.job.cache)
            with self.watchdog.limit(self.job.timeout):
                self._run(item.name, self.framework, tell)
        except BadInput as error:
            tell(problem=printable(error))

    def _run(self, case_id: str, framework: Framework, tell: Any) -> None:
        shown: dict[str, tuple[Rule, str]] = {}  # the first check to show each known fault
        suite = suite_of(case_id)
        if not suite.subject.can_take(suite.space.parse(case_id), framework):
            tell(inapplicable=True)
        for result, _ in run_case(case_id, self.job.seed, framework):
            found = list(causes(self.job.rules, result))
            unexplained = result.trouble or not all(cause.rule for cause in found)
            if unexplained and self.job.cache and can_break(self.job.target, Case(result.axes)):
                os._exit(0)  # the controller hands the case to a worker that has no cache
            tell(result=result)
            for cause in found:
                if cause.rule and not cause.rule.unsupported:
                    shown.setdefault(cause.key, (cause.rule, result.check))
        for title, (rule, check) in shown.items():
            # A rule's example gives the shortest script. Any case will do if that is not planned.
            if case_id == rule.example or title not in self.scripted | self.exemplified:
                self.scripted.add(title)
                if again := self.job.attempt(framework, case_id, check, title):
                    tell(script=[title, again[2]])


def _megabytes() -> int:
    return psutil.Process().memory_info().rss >> 20


class Matrix(pytest.File):
    def __init__(self, *, worker: Worker, **given: Any) -> None:
        super().__init__(**given)
        self.worker = worker

    def collect(self) -> Iterator["CaseItem"]:
        for case_id in self.worker.job.cases:
            yield CaseItem.from_parent(self, name=case_id)


class CaseItem(pytest.Item):
    parent: Matrix

    def runtest(self) -> None:
        self.parent.worker.run(self)

    def reportinfo(self) -> tuple[Path, None, str]:
        return self.path, None, self.name
