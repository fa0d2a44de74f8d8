"""The pytest side of a whole run: it gathers results, judges them, and keeps them on disk."""

import shlex
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import pytest

from rnnconform import judging, xla_cache
from rnnconform.blame import core_message
from rnnconform.coverage import coverage
from rnnconform.investigate import investigate
from rnnconform.job import Job
from rnnconform.options import Options, arguments, shown
from rnnconform.planning import Plan
from rnnconform.reports import results, write
from rnnconform.reports.errors import BadInput
from rnnconform.reports.results import Result, Run, Symptom, Target
from rnnconform.reports.terminal import Progress
from rnnconform.reports.text import printable
from rnnconform.rules import hidden_faults
from rnnconform.worker import PHASE

MAX_TIMEOUTS = 3
RERUN_OUT = f"{Options.out}-rerun"  # or reruns would push out the run that they came from


class Message(msgspec.Struct):
    started: Target | None = None
    cached: bool = False  # whether the worker that started the case uses the XLA cache
    result: Result | None = None
    inapplicable: bool = False  # the case turned out not to apply to the user's layer
    script: tuple[str, str] | None = None
    problem: str = ""
    retiring: bool = False  # the worker leaves before it starts this case


class Controller:
    def __init__(self, plan: Plan, options: Options, began: float) -> None:
        self.plan, self.options, self.began = plan, options, began
        self.job = Job.of(plan, options)
        self.results: dict[str, dict[str, Result]] = defaultdict(dict)
        for blank in plan.blank_results():
            self.results[blank.id][blank.check] = blank
        self.scripts: dict[str, str] = {}
        self.started: dict[str, float] = {}
        self.handed_back: set[str] = set()
        self.run_with_cache: set[str] = set()
        self.tried_again: set[str] = set()  # without the cache
        self.timeouts = 0
        self.problem = ""
        self.progress = Progress()
        self.next_save = 0.0
        write.rehearse(self._judged(), Path(options.out))

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self.session = session

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["rnnconform"] = self.job.encode()

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self._keep(ids)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._keep([item.nodeid for item in session.items])

    def _keep(self, nodeids: list[str]) -> None:
        """pytest's own -k and --deselect narrow the selection, and the results say so."""
        kept = {_case_of(nodeid) for nodeid in nodeids}
        if kept & self.results.keys() and not kept >= self.results.keys():
            self.results = {at: found for at, found in self.results.items() if at in kept}
            self.plan.selection.cases = list(self.results)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        case_id = _case_of(report.nodeid)
        if report.when == PHASE:
            self._receive(case_id, msgspec.json.decode(report.message, type=Message))
        elif case_id in self.results and report.when not in ("setup", "teardown"):
            self._conclude(case_id, report)

    def _receive(self, case_id: str, message: Message) -> None:
        if message.started:
            self.plan.target, self.started[case_id] = message.started, time.monotonic()
            (self.run_with_cache.add if message.cached else self.run_with_cache.discard)(case_id)
            if not self.next_save:
                self._save()
        if message.result:
            self._record(message.result)
        if message.inapplicable:  # what a baseline ran is still owed
            owed = self.results[case_id].values()
            self.results[case_id] = {r.check: r for r in owed if self.plan.before(r)}
        if message.script:
            self.scripts.setdefault(*message.script)
        if message.retiring:
            self.handed_back.add(case_id)
        if message.problem:
            self._stop(message.problem)

    def _record(self, result: Result) -> None:
        judging.judge(result, self.plan)
        if result.trouble and not self.problem:
            self.problem = (
                f"rnnconform or this machine failed in {result.check} of {result.id}, "
                f"which is no fault of Keras: {result.trouble}"
            )
        self.results[result.id][result.check] = result

    def _conclude(self, case_id: str, report: pytest.TestReport) -> None:
        """Gives pytest's item the verdict of its checks."""
        found = self.results[case_id].values()
        lines = [f"{r.check}: {s.text}" for r in found if r.unexpected for s in r.symptoms[:3]]
        if lines:
            rerun = self._run().rerun(case_id)
            report.outcome, report.longrepr = "failed", "\n".join([*lines, f"Rerun: {rerun}"])
        elif report.failed and any(r.outcome == "not_run" for r in found):
            self.problem = (
                self.problem or f"{case_id} could not be run: {report.longreprtext[-300:]}"
            )
        elif not found:
            report.outcome, report.longrepr = "skipped", (report.location[0], 0, "does not apply")
        elif any(result.outcome != "pass" for result in found):
            titles = dict.fromkeys(title for result in found for title in result.known)
            troubles = [result.trouble for result in found if result.trouble]
            why = "; ".join(troubles or titles) or self.problem or "as in the baseline"
            why = printable(why)
            report.outcome, report.longrepr = "skipped", (report.location[0], 0, why)
        self.progress.advance(len(self.results), unexpected=bool(lines))
        if self.started and time.monotonic() > self.next_save:
            self._save()

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: Any, sched: Any) -> None:
        case_id = _case_of(crashitem)

        def hand_back() -> None:
            report.when, report.outcome, report.message = PHASE, "passed", "{}"
            sched.mark_test_pending(crashitem)

        if case_id in self.handed_back:
            self.handed_back.remove(case_id)
            return hand_back()
        if case_id not in self.started:
            return self._stop(f"the process died or hung while importing {self.plan.target.name}")
        seconds = time.monotonic() - self.started[case_id]
        hung = seconds > 0.9 * self.job.timeout  # the message of its start took time to come
        suspect = xla_cache.can_break(self.plan.target, self.plan.cases[case_id])
        if suspect and case_id in self.run_with_cache and not hung:
            self.job.cache = False  # for every worker that starts from now on
            self.tried_again.add(case_id)
            return hand_back()
        symptom = Symptom("call", "crash", message="crashed")
        if hung:
            symptom = Symptom("call", "timeout", message=f"hung for {self.job.timeout:g} s")
        outcome: results.Outcome = "timeout" if hung else "crash"
        owed = [result for result in self.results[case_id].values() if result.outcome == "not_run"]
        for blank in owed:
            self._record(msgspec.structs.replace(blank, outcome=outcome, symptoms=[symptom]))
        if not owed:
            self.problem = self.problem or f"a worker {symptom.message} after checking {case_id}"
        self.timeouts += hung
        if self.timeouts == MAX_TIMEOUTS:
            self._stop(f"the run stopped after {MAX_TIMEOUTS} timeouts")
        return None

    def _stop(self, problem: str) -> None:
        self.problem = self.problem or problem
        self.session.shouldstop = problem
        if distributor := self.session.config.pluginmanager.get_plugin("dsession"):
            distributor.shouldstop = problem

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.problem = self.problem or excinfo.exconly()

    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        return ("", "", "") if report.when == PHASE else None

    def finish(self, shrink: bool) -> Run:
        self.progress.stop()
        if not self.started:
            raise BadInput(self.problem or "no case was run. All were deselected, or interrupted.")
        judging.mark_blocked(self._results())
        run = self._judged()
        run.complete = not self.problem and not run.counts["not_run"]
        run.coverage = coverage(run.selection, run.target, run.results)
        run.stale = judging.stale(run.results, self.plan)
        before = self.plan.baseline.results if self.plan.baseline else {}
        passed = [result.key for result in run.results if result.outcome == "pass"]
        run.fixed = [key for key in passed if key in before and before[key].outcome != "pass"]
        if shrink and run.complete and run.status == 1:
            write.save(run, Path(self.options.out))  # the verdict is safe whatever happens next
            investigate(run, self.job, self.options.shrink_seconds)
        run.seconds = round(time.monotonic() - self.began, 1)
        write.everything(run, Path(self.options.out))
        if any(self._is_explained(case_id) for case_id in self.tried_again):
            xla_cache.clear()
        xla_cache.trim()
        return run

    def _is_explained(self, case_id: str) -> bool:
        found = self.results[case_id].values()
        return all(r.outcome == "pass" or (r.known and not r.unexpected) for r in found)

    def _run(self) -> Run:
        options, selection = self.options, self.plan.selection
        public = replace(
            options,
            keras=None if self.plan.target.package == "keras" else self.plan.target.package,
            backend=None if self.plan.target.backend == "tensorflow" else self.plan.target.backend,
            keras_src=options.keras_src and shown(options.keras_src),
            baseline=options.baseline and shown(options.baseline),
            rules=tuple(map(shown, options.rules)),
            seed=selection.seed or None,
            out=Options.out,
        )
        one_case = replace(public, tier=None, where=(), case=(), shard=None, out=RERUN_OUT)
        one_case = replace(one_case, shrink_seconds=Options.shrink_seconds, no_cache=False)
        if options.baseline:  # which may lack a shrunk case, and then a rule could excuse it
            one_case = replace(one_case, baseline=None, strict=True)
        run = Run(
            results.FORMAT, self.plan.target, [], [], selection, problem=core_message(self.problem)
        )
        run.revision, run.hidden = results.REVISION, hidden_faults(self.plan.rules)
        run.command = printable(shlex.join(["rnnconform", "run", *arguments(public)]))
        run.command_for_case = printable(shlex.join(["rnnconform", "run", *arguments(one_case)]))
        return run

    def _results(self) -> list[Result]:
        return [result for found in self.results.values() for result in found.values()]

    def _judged(self) -> Run:
        run = self._run()
        run.results = self._results()
        run.findings = judging.findings(run.results, self.plan, self.scripts)
        return run

    def _save(self) -> None:
        """Keeps what is known so far, marked incomplete, in case this process is killed."""
        began = time.monotonic()
        try:
            if not self.next_save:  # only now is it sure that the input was good
                write.make_way(Path(self.options.out))
            write.save(self._judged(), Path(self.options.out))
        except BadInput as error:
            self._stop(str(error))
        self.next_save = time.monotonic() + max(1, 50 * (time.monotonic() - began))


def _case_of(nodeid: str) -> str:
    return nodeid.partition("::")[2]
