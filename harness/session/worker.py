"""The pytest plugin of a process that runs cases. Each case is one item."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil
import pytest

from rnnconform.case.checking import run_case
from rnnconform.case.subject import Setting
from rnnconform.define.registry import suite_of
from rnnconform.judge.causes import causes_of
from rnnconform.judge.rules import Rule
from rnnconform.reports.errors import BadInput
from rnnconform.reports.text import printable
from rnnconform.session import messages
from rnnconform.session.job import Job
from rnnconform.session.messages import send
from rnnconform.session.watchdog import Watchdog
from rnnconform.targets import xla_cache

GROWTH_MB = 700  # frameworks never free what they compiled, so a worker that has grown is replaced


class Worker:
    """Runs cases. It is `replaceable` unless it lives in the controlling process."""

    def __init__(self, job: Job, replaceable: bool = False) -> None:
        self.job, self.replaceable = job, replaceable
        self.setting: Setting | None = None
        self.watchdog = Watchdog()
        # A rule's example gives the shortest script. Any case will do if that is not planned.
        self.needs_no_script = {rule.title for rule in job.rules if rule.example in job.cases}
        if not replaceable and xla_cache.can_break_a_case(job.target):
            job.cache = False  # only another process could try a case again without it

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> Any:
        if file_path.parts[-2:] == ("suites", "matrix.py"):
            return Matrix.from_parent(parent, path=file_path, worker=self)
        return None

    def pytest_unconfigure(self) -> None:
        self.watchdog.close()

    def run(self, item: pytest.Item) -> None:
        """Runs the item's case, and loads Keras first if this is the worker's first."""
        try:
            if self.setting is None:
                with self.watchdog.while_importing(self.job.timeout):
                    self.setting = self.job.load()
                self.memory_limit = _megabytes() + GROWTH_MB
            if self.replaceable and _megabytes() > self.memory_limit:
                send(item, messages.Retiring())
                os._exit(0)
            send(item, messages.Started(self.job.target, self.job.cache))
            with self.watchdog.limit(self.job.timeout):
                self._check(item, self.setting)
        except BadInput as error:
            send(item, messages.Refused(printable(error)))

    def _check(self, item: pytest.Item, setting: Setting) -> None:
        suite = suite_of(item.name)
        if not suite.subject.can_take(suite.space.parse(item.name), setting):
            send(item, messages.Inapplicable())
        first_to_show: dict[str, tuple[Rule, str]] = {}  # each known fault, and the check
        for result, _ in run_case(item.name, setting):
            causes = causes_of(result, self.job.rules)
            unexplained = result.trouble or not all(cause.rule for cause in causes)
            if unexplained and self.job.cache and self.job.cache_could_break(result):
                os._exit(0)  # the controller hands the case to a worker that has no cache
            send(item, messages.Checked(result))
            for cause in causes:
                if cause.rule and not (cause.rule.unsupported or suite.for_models):
                    first_to_show.setdefault(cause.key, (cause.rule, result.check))
        for title, (rule, check) in first_to_show.items():
            if item.name == rule.example or title not in self.needs_no_script:
                self.needs_no_script.add(title)
                if again := self.job.reproduce(setting, item.name, check, title):
                    send(item, messages.Scripted(title, again.script))


def _megabytes() -> int:
    return psutil.Process().memory_info().rss >> 20


class Matrix(pytest.File):
    """Stands for `suites/matrix.py`, and holds an item for each planned case."""

    def __init__(self, *, worker: Worker, **given: Any) -> None:
        super().__init__(**given)
        self.worker = worker

    def collect(self) -> Iterator["CaseItem"]:
        for case_id in self.worker.job.cases:
            yield CaseItem.from_parent(self, name=case_id)


class CaseItem(pytest.Item):
    """One case. It always passes in the worker, and the controller gives it its verdict."""

    parent: Matrix

    def runtest(self) -> None:
        self.parent.worker.run(self)

    def reportinfo(self) -> tuple[Path, None, str]:
        return self.path, None, self.name
