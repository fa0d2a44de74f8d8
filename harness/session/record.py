"""The results of a run so far, and the files that keep them."""

import os
import shlex
import sys
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import msgspec

from rnnconform.judge.findings import findings_of
from rnnconform.judge.rules import hidden_faults
from rnnconform.judge.stale import stale_rules
from rnnconform.judge.verdicts import mark_blocked
from rnnconform.options import Options, arguments, shown
from rnnconform.plan.affected import environment, make_reach
from rnnconform.plan.coverage import coverage
from rnnconform.plan.planner import Plan
from rnnconform.reports import results, write
from rnnconform.reports.diff import changes
from rnnconform.reports.results import Result, Run
from rnnconform.reports.text import core_message, printable
from rnnconform.targets.discovery import package_folder
from rnnconform.targets.units import file_digests

RERUN_OUT = f"{Options.out}-rerun"  # or reruns would push out the run that they came from
SAVING_SHARE = 1 / 50  # of the run's time, at most, goes into keeping what is known so far


class Record:
    """Begins with a `not_run` result for every check that the plan owes."""

    def __init__(self, plan: Plan, options: Options) -> None:
        self.plan, self.options, self.out = plan, options, Path(options.out)
        self.by_case: dict[str, dict[str, Result]] = defaultdict(dict)
        for blank in plan.blank_results():
            self.by_case[blank.id][blank.check] = blank
        earlier = plan.judge.baseline.run.findings if plan.judge.baseline else []
        # By the title of a known fault.
        self.scripts = {f.title: f.script for f in earlier if f.script and not f.unexpected}
        self.problem = ""  # why the run cannot be complete
        self.next_save: float | None = None
        for blank in [blank for case_id in plan.carried for blank in self.of_case(case_id)]:
            if before := plan.judge.before(blank):
                self.add(
                    msgspec.structs.replace(before, carried=True, seconds=0.0, blocked_by=None)
                )
        self.package = package_folder(plan.target.package, options.keras_src)
        self.digests = file_digests(self.package) if options.record else {}
        self.ran: dict[str, list[str]] = {}
        self.shared: set[str] = set()
        self.imported: set[str] = set()
        write.rehearse(self.as_run(), self.out)

    def add(self, result: Result) -> None:
        """Judges a result, and puts it in the place of its blank."""
        self.plan.judge.decide(result)
        self.by_case[result.id][result.check] = result
        if result.trouble:
            self.note_problem(
                f"rnnconform or this machine failed in {result.check} of {result.id}, "
                f"which is no fault of Keras: {result.trouble}"
            )

    def of_case(self, case_id: str) -> list[Result]:
        """The results of one case, made or not."""
        return list(self.by_case[case_id].values())

    def note_reach(
        self, case_id: str, keys: list[str], shared: list[str], files: list[str]
    ) -> None:
        """Keeps what a case has run of Keras."""
        self.ran[case_id] = list(map(sys.intern, keys))
        self.shared.update(shared)
        self.imported.update(files)

    def note_problem(self, problem: str) -> None:
        """The first problem is the one that the verdict names."""
        self.problem = self.problem or problem

    def keep_only(self, case_ids: set[str]) -> None:
        """pytest's own -k and --deselect narrow the selection, and the results then say so."""
        case_ids = case_ids | self.plan.carried
        if case_ids & self.by_case.keys() and not case_ids >= self.by_case.keys():
            self.by_case = {key: own for key, own in self.by_case.items() if key in case_ids}
            self.plan.selection.cases = list(self.by_case)

    def drop(self, case_id: str) -> None:
        """Forgets a case that does not apply. What a baseline ran of it is still owed."""
        owed = [result for result in self.of_case(case_id) if self.plan.judge.before(result)]
        self.by_case[case_id] = {result.check: result for result in owed}

    def save_if_due(self) -> None:
        """Keeps what is known so far, marked incomplete, in case this process is killed."""
        began = time.monotonic()
        if self.next_save is None:  # only now is it sure that the input was good
            write.make_way(self.out)
        elif began < self.next_save:
            return
        write.save(self.as_run(), self.out)
        self.next_save = time.monotonic() + max(1, (time.monotonic() - began) / SAVING_SHARE)

    def finished(self) -> Run:
        """The run, with all that can be said only at its end."""
        mark_blocked(self._results())
        run, judge = self.as_run(), self.plan.judge
        run.complete = not self.problem and not run.counts["not_run"]
        run.coverage = coverage(run.selection, run.target, run.results)
        run.stale = stale_rules(run.results, judge.rules, run.selection)
        for result in run.results:
            before = judge.before(result)
            if before and before.outcome != "pass" and result.outcome == "pass":
                run.fixed.append(result.key)
        if self.options.record and run.complete:
            surroundings = environment(run.target, judge.rules)
            run.reach = make_reach(
                self.package, self.digests, surroundings, self.imported, self.shared, self.ran
            )
        if judge.baseline:
            gone = changes(judge.baseline.run, run)
            lists = {"Fixed": gone.fixed, "Not fixed, only hidden by another fault": gone.hidden}
            run.changes = {name: [f.title for f in each] for name, each in lists.items() if each}
        return run

    def as_run(self) -> Run:
        """The run as it stands, which counts as incomplete."""
        run, found = self.empty_run(), self._results()
        run.results, run.findings = found, findings_of(found, self.plan.judge, self.scripts)
        return run

    def empty_run(self) -> Run:
        """The run without its results, which is enough to tell how to run a case again."""
        whole, baseline = self._portable_options(), self.plan.judge.baseline
        one_case = replace(
            whole,
            tier=None,
            where=(),
            case=(),
            shard=None,
            out=RERUN_OUT,
            shrink_seconds=Options.shrink_seconds,
            no_cache=False,
            real_compiler=self.plan.selection.real_compiler and not whole.factory,
            # A baseline may lack a shrunk case, and then a rule could excuse it.
            baseline=None,
            record=False,
            changed=False,
            extents=False,
            strict=whole.strict or bool(whole.baseline),
        )
        return Run(
            results.FORMAT,
            self.plan.target,
            results=[],
            findings=[],
            selection=self.plan.selection,
            command=_command(whole),
            command_for_case=_command(one_case),
            command_for_script=self._script_command(whole),
            baseline=baseline.run.target.name if baseline else "",
            remark=printable(self.plan.remark),
            problem=core_message(self.problem),
            revision=results.REVISION,
            hidden=hidden_faults(self.plan.judge.rules),
        )

    def _script_command(self, options: Options) -> str:
        folders = [str(options.keras_src or ""), "." if options.factory else ""]
        variables = {
            "PYTHONPATH": os.pathsep.join(filter(None, folders)),
            "KERAS_BACKEND": options.backend,
            "TF_USE_LEGACY_KERAS": "1" if options.keras == "tf_keras" else "",
        }
        # A quoted ~ would not be expanded.
        words = [f"{k}={shlex.quote(v)}".replace("='~/", "=~/'") for k, v in variables.items() if v]
        return printable(" ".join([*words, "python script.py"]))

    def _results(self) -> list[Result]:
        return [result for own in self.by_case.values() for result in own.values()]

    def _portable_options(self) -> Options:
        """The options, with what the environment chose spelt out and no home folder."""
        options, target, code = self.options, self.plan.target, self.options.user_code
        return replace(
            options,
            keras=None if target.package == "keras" else target.package,
            backend=None if target.backend == "tensorflow" else target.backend,
            keras_src=options.keras_src and shown(options.keras_src),
            baseline=options.baseline and shown(options.baseline),
            exported=options.exported and shown(options.exported),
            inputs=options.inputs and shown(options.inputs),
            factory=shown(code.factory) if code and code.is_file else options.factory,
            rules=tuple(map(shown, options.rules)),
            seed=self.plan.selection.seed or None,
            out=Options.out,
        )


def _command(options: Options) -> str:
    return printable(shlex.join(["rnnconform", "run", *arguments(options)]))
