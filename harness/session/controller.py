"""The pytest plugin of the controlling process. It gathers results and survives its workers."""

import contextlib
import tempfile
import time
from pathlib import Path
from typing import Any

import pytest
from _pytest.junitxml import LogXML
from msgspec.structs import replace

from rnnconform.case.frames import frames_in_dump
from rnnconform.options import Options
from rnnconform.plan.planner import Plan
from rnnconform.reports import write
from rnnconform.reports.accounts import evidence_lines
from rnnconform.reports.errors import BadInput
from rnnconform.reports.results import Outcome, Run, Symptom
from rnnconform.reports.terminal import Progress
from rnnconform.reports.text import printable
from rnnconform.session import messages
from rnnconform.session.extents import measure_extents
from rnnconform.session.job import Job
from rnnconform.session.record import Record
from rnnconform.session.scheduling import scheduler_for
from rnnconform.session.shrinking import shrink_findings
from rnnconform.targets import xla_cache

MAX_TIMEOUTS = 3


class Controller:
    """Turns the workers' messages into a record, and gives each pytest item its verdict."""

    def __init__(self, plan: Plan, options: Options, began: float) -> None:
        self.plan, self.options, self.began = plan, options, began
        self.job = Job.of(plan, options)
        self.scratch = tempfile.TemporaryDirectory()
        self.job.scratch = self.scratch.name
        self.tracebacks: dict[str, str] = {}
        self.record = Record(plan, options)
        self.progress = Progress()
        self.any_started = False
        self.started: dict[str, tuple[float, messages.Started]] = {}
        self.retired_at: set[str] = set()  # the cases that a worker left for another
        self.tried_without_cache: set[str] = set()
        self.timeouts = 0

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self.session = session

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["rnnconform"] = self.job.encode()

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self.record.keep_only({_case_of(nodeid) for nodeid in ids})

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: Any) -> Any:
        return scheduler_for(config, log)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """A case that a worker left to another has a nameless entry in pytest's own JUnit file."""
        for plugin in session.config.pluginmanager.get_plugins():
            if isinstance(plugin, LogXML):
                entries = plugin.node_reporters_ordered
                entries[:] = [each for each in entries if "name" in each.to_xml().attrib]

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.record.keep_only({_case_of(item.nodeid) for item in session.items})

    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        return ("", "", "") if report.when == messages.PHASE else None

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.record.note_problem(excinfo.exconly())

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        case_id = _case_of(report.nodeid)
        if report.when == messages.PHASE:
            self._receive(case_id, messages.read(report))
        elif case_id in self.record.by_case and report.when not in ("setup", "teardown"):
            self._conclude(case_id, report)
        if self.any_started:
            try:
                self.record.save_if_due()
            except BadInput as error:
                self._stop(str(error))

    def _receive(self, case_id: str, message: messages.Message | None) -> None:
        match message:
            case messages.Reached(keys, shared, files):
                self.record.note_reach(case_id, keys, shared, files)
            case messages.Traced(text):
                self.tracebacks[case_id] = text
            case messages.Started(target):
                self.plan.target, self.any_started = target, True
                self.started[case_id] = time.monotonic(), message
            case messages.Checked(result):
                self.record.add(result)
            case messages.Scripted(title, script):
                self.record.scripts.setdefault(title, script)
            case messages.Inapplicable():
                self.record.drop(case_id)
            case messages.Retiring():
                self.retired_at.add(case_id)
            case messages.Refused(problem):
                self._stop(problem)

    def has_failed(self, case_id: str) -> bool:
        """Whether something of this case is unexpected."""
        return any(result.unexpected for result in self.record.of_case(case_id))

    def _conclude(self, case_id: str, report: pytest.TestReport) -> None:
        """Gives pytest's item the verdict of its checks."""
        results = self.record.of_case(case_id)
        unexpected = [result for result in results if result.unexpected]
        outcomes = {result.outcome for result in results}
        if unexpected:
            lines = [f"{r.check}: {symptom.text}" for r in unexpected for symptom in r.symptoms[:3]]
            lines.append(f"Rerun: {self.record.empty_run().rerun(case_id)}")
            evidence = "\n".join(evidence_lines(unexpected[0].symptoms[0]))
            lines += ["", self.tracebacks.pop(case_id, evidence)]
            if not (report.failed and self.session.config.option.usepdb):
                report.outcome, report.longrepr = "failed", "\n".join(lines)
        elif report.failed and "not_run" in outcomes:
            crash = getattr(report.longrepr, "reprcrash", None)  # as from pytest-timeout
            why = crash.message if crash else report.longreprtext[-300:]
            self.record.note_problem(f"{case_id} could not be run: {why}")
        elif outcomes != {"pass"}:
            titles = dict.fromkeys(title for result in results for title in result.known)
            why = "; ".join(titles) or ("as in the baseline" if results else "does not apply")
            why = self.record.problem if "not_run" in outcomes else why
            report.outcome, report.longrepr = "skipped", (report.location[0], 0, printable(why))
        self.progress.advance(
            len(self.record.by_case) - len(self.plan.carried), unexpected=bool(unexpected)
        )

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: Any, sched: Any) -> None:
        if self._take_back(_case_of(crashitem)):
            report.when, report.outcome = messages.PHASE, "passed"
            sched.mark_test_pending(crashitem)

    def _take_back(self, case_id: str) -> bool:
        """A worker has died on this case. Says whether another worker should run it."""
        if case_id in self.retired_at:
            self.retired_at.remove(case_id)
            return True
        if case_id not in self.started:
            self._stop(f"the process died or hung while importing {self.plan.target.name}")
            return False
        start, worker = self.started.pop(case_id)
        # The message of its start took time to come.
        hung = time.monotonic() - start > 0.9 * self.job.timeout
        results = self.record.of_case(case_id)
        if worker.cached and not hung and any(map(self.job.cache_could_break, results)):
            self.job.cache = False  # for every worker that starts from now on
            self.tried_without_cache.add(case_id)
            return True
        self._record_death(case_id, hung, Path(self.scratch.name, Path(worker.stack_file).name))
        return False

    def _record_death(self, case_id: str, hung: bool, stack_file: Path) -> None:
        outcome: Outcome = "crash"
        symptom = Symptom("call", "crash", message="crashed")
        if hung:
            outcome = "timeout"
            symptom = Symptom("call", "timeout", message=f"hung for {self.job.timeout:g} s")
        with contextlib.suppress(OSError):
            symptom.frames = frames_in_dump(stack_file.read_text(errors="replace"))
        owed = [result for result in self.record.of_case(case_id) if result.outcome == "not_run"]
        for blank in owed:
            self.record.add(replace(blank, outcome=outcome, symptoms=[symptom]))
        if not owed:
            self.record.note_problem(f"a worker {symptom.message} after checking {case_id}")
        self.timeouts += hung
        if self.timeouts == MAX_TIMEOUTS:
            self._stop(f"the run stopped after {MAX_TIMEOUTS} timeouts")

    def _stop(self, problem: str) -> None:
        self.record.note_problem(problem)
        self.session.shouldstop = problem
        if distributor := self.session.config.pluginmanager.get_plugin("dsession"):
            distributor.shouldstop = problem

    def finish(self, shrink: bool) -> Run:
        """Shrinks what is unexpected, writes the files, and gives the run."""
        self.progress.stop()
        self.scratch.cleanup()
        if not self.any_started:
            nothing = "no case was run. All were deselected, or interrupted."
            raise BadInput(self.record.problem or nothing)
        run = self.record.finished()
        if shrink and run.complete and run.status == 1:
            write.save(run, self.record.out)  # the verdict is safe whatever happens next
            shrink_findings(run, self.job, self.options.shrink_seconds)
        if self.options.extents and run.complete:
            write.save(run, self.record.out)
            run.extents = measure_extents(run, self.job)
        run.seconds = round(time.monotonic() - self.began, 1)
        write.everything(run, self.record.out)
        if any(map(self._is_explained, self.tried_without_cache)):
            xla_cache.clear()
        xla_cache.trim()
        return run

    def _is_explained(self, case_id: str) -> bool:
        results = self.record.of_case(case_id)
        return all(r.outcome == "pass" or (r.known and not r.unexpected) for r in results)


def _case_of(nodeid: str) -> str:
    return nodeid.partition("::")[2]
