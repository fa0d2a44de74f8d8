"""The pytest plugin of a process that runs cases. Each case is one item."""

import faulthandler
import gc
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import psutil
import pytest

from rnnconform.case import program
from rnnconform.case.checking import run_case
from rnnconform.case.subject import Setting
from rnnconform.define.registry import suite_of
from rnnconform.judge.causes import causes_of
from rnnconform.judge.rules import Rule
from rnnconform.reports.errors import BadInput
from rnnconform.reports.text import printable
from rnnconform.session import messages
from rnnconform.session.debugging import BreakpointInAWorker, refuse_to_stop
from rnnconform.session.job import Job
from rnnconform.session.messages import send
from rnnconform.session.reaching import ReachKeeper
from rnnconform.session.watchdog import Watchdog
from rnnconform.targets import xla_cache
from rnnconform.targets.discovery import package_folder

GROWTH_MB = 700  # frameworks never free what they compiled, so a worker that has grown is replaced


class Worker:
    """Runs cases. Only in the controlling process can it ask whether one `has_failed`."""

    def __init__(self, job: Job, has_failed: Callable[[str], bool] | None = None) -> None:
        self.job, self.has_failed = job, has_failed
        self.replaceable = replaceable = has_failed is None
        self.setting: Setting | None = None
        self.keeper: ReachKeeper | None = None
        is_local = Path(job.scratch).is_dir()  # a remote worker cannot leave a file for us
        self.stack_file = str(Path(job.scratch, str(os.getpid()))) if is_local else os.devnull
        self.watchdog = Watchdog(self.stack_file)
        # A rule's example gives the shortest script. Any case will do if that is not planned.
        self.needs_no_script = {rule.title for rule in job.rules if rule.example in job.cases}
        if not replaceable and xla_cache.can_break_a_case(job.target):
            job.cache = False  # only another process could try a case again without it

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> Any:
        if file_path.parts[-2:] == ("suites", "matrix.py"):
            return Matrix.from_parent(parent, path=file_path, worker=self)
        return None

    def pytest_enter_pdb(self) -> None:
        faulthandler.cancel_dump_traceback_later()

    def pytest_unconfigure(self) -> None:
        self.watchdog.close()

    def run(self, item: pytest.Item) -> None:
        """Runs the item's case, and loads Keras first if this is the worker's first."""
        try:
            if self.setting is None:
                with self.watchdog.while_importing(self.job.timeout):
                    self._load()
                if self.replaceable:
                    self.watchdog.catch_crashes()
                    if os.getenv("PYTHONBREAKPOINT") != "0":
                        sys.breakpointhook = refuse_to_stop
                self.memory_limit = _megabytes() + GROWTH_MB
            if self.replaceable and _megabytes() > self.memory_limit:
                send(item, messages.Retiring())
                os._exit(0)
            send(item, messages.Started(self.job.target, self.job.cache, self.stack_file))
            assert self.setting
            with self.watchdog.limit(self.job.timeout):
                error = self._check(item, self.setting)
            if error:
                self._show(item, error)
        except BreakpointInAWorker:
            send(item, messages.Refused("breakpoint() was called in a worker. Run again with -n0."))
        except BadInput as error:
            send(item, messages.Refused(printable(error)))

    def _load(self) -> None:
        if self.job.records:
            if self.job.target.package in sys.modules:
                raise BadInput("--record must import Keras itself. Do not give -n0.")
            package = package_folder(self.job.target.package, self.job.keras_src)
            self.keeper = ReachKeeper(package, Path(self.job.scratch))
        self.setting = self.job.load()
        if self.keeper:
            gc.unfreeze()  # or it could not find Keras's caches
            self.setting.framework.backend.watch_rewriting(self.keeper.recorder.note_rewritten)
            self.keeper.begin_case()
            gc.freeze()

    def _check(self, item: pytest.Item, setting: Setting) -> BaseException | None:
        """Gives the first error, or failed comparison, that no rule explains."""
        errors = []
        suite = suite_of(item.name)
        case = suite.space.parse(item.name)
        would_end_the_run = not self.replaceable and any(r.crashes(case) for r in self.job.rules)
        if would_end_the_run or not suite.subject.can_take(case, setting):
            send(item, messages.Inapplicable())
            return None
        first_to_show: dict[str, tuple[Rule, str]] = {}  # each known fault, and the check
        if self.keeper:
            self.keeper.begin_case()
        for result, evidence in run_case(item.name, setting):
            causes = causes_of(result, self.job.rules)
            unexplained = result.trouble or not all(cause.rule for cause in causes)
            if unexplained and self.job.cache and self.job.cache_could_break(result):
                os._exit(0)  # the controller hands the case to a worker that has no cache
            send(item, messages.Checked(result))
            errors += [(not unexplained, each.error) for each in evidence]
            for cause in causes:
                if cause.rule and not (cause.rule.unsupported or suite.for_models):
                    _, earlier = first_to_show.get(cause.key, (None, "gradients"))
                    if earlier == "gradients":  # whose script is the longest
                        first_to_show[cause.key] = cause.rule, result.check
        if self.keeper:
            send(item, self.keeper.end_case(lambda: list(run_case(item.name, setting))))
        for title, (rule, check) in first_to_show.items() if self.job.wants_scripts else ():
            if item.name == rule.example or title not in self.needs_no_script:
                self.needs_no_script.add(title)
                if script := self.job.script(setting, item.name, check, title):
                    send(item, messages.Scripted(title, script))
        is_known, error = min(errors, key=lambda each: each[0], default=(True, None))
        return error if (self.has_failed(item.name) if self.has_failed else not is_known) else None

    def _show(self, item: pytest.Item, error: BaseException) -> None:
        if item.config.option.usepdb:
            raise error
        if item.config.option.tbstyle != "no":
            failure = item.repr_failure(pytest.ExceptionInfo.from_exception(error))
            send(item, messages.Traced(printable(failure)))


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

    def _traceback_filter(self, excinfo: Any) -> Any:
        """pytest's own frames, above the case, say nothing about a failure."""
        return excinfo.traceback.cut(path=Path(program.__file__))

    def reportinfo(self) -> tuple[Path, None, str]:
        return self.path, None, self.name
