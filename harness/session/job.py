"""What another process needs to load the target and run cases on it."""

import contextlib
import contextvars
import gc
import os
import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rnnconform.case.blame import OurTrouble, Raised
from rnnconform.case.checking import run_case
from rnnconform.case.data import ROUND_NUMBERS
from rnnconform.case.scripts.tidying import tidied
from rnnconform.case.subject import Setting
from rnnconform.define.registry import case_of, suite_of, suites
from rnnconform.define.space import seed_of
from rnnconform.judge.causes import causes_of
from rnnconform.judge.rules import Rule, likely_mistakes
from rnnconform.options import Options, UserCode
from rnnconform.plan.planner import Plan
from rnnconform.reports.results import Result, Symptom, Target
from rnnconform.targets import xla_cache
from rnnconform.targets.loading import load


class Reproduction(NamedTuple):
    """A cause, seen again in a run of one check."""

    result: Result
    symptom: Symptom
    script: Callable[[], str]


@dataclass
class Job:
    """The part of a plan that a worker needs."""

    target: Target
    keras_src: str | None
    cache: bool
    quick_compiler: bool
    seed: int
    timeout: float
    rules: list[Rule]
    cases: list[str]
    user_code: UserCode | None
    folders: list[str]  # where the user's own modules may be
    wants_scripts: bool  # for known faults, which a run with a baseline has from there
    records: bool = False
    scratch: str = (
        os.devnull
    )  # a folder that the workers share, where one that dies leaves its stack

    @classmethod
    def of(cls, plan: Plan, options: Options) -> "Job":
        """The job of a run."""
        default_timeout = 1800 if plan.target.backend == "torch" else 180  # torch.compile is slow
        return cls(
            target=plan.target,
            keras_src=str(Path(options.keras_src).resolve()) if options.keras_src else None,
            cache=not options.no_cache,
            quick_compiler=not plan.selection.real_compiler,
            seed=plan.selection.seed,
            timeout=options.timeout or default_timeout,
            rules=plan.judge.rules,
            cases=plan.to_run,
            user_code=options.user_code,
            folders=[str(Path.cwd()), *sys.path],
            records=options.record,
            wants_scripts=not options.baseline,
        )

    def encode(self) -> bytes:
        """The job, for a process that this one starts."""
        return pickle.dumps(self)

    @staticmethod
    def decode(content: bytes) -> "Job":
        """Only for what `encode` gave in the process that started this one."""
        return pickle.loads(content)

    def load(self) -> Setting:
        """Imports the target and the user's code into this process."""
        gc.disable()  # an import makes many objects and no garbage
        try:
            framework, self.target = load(
                self.target, self.keras_src, self.cache, self.quick_compiler
            )
        finally:
            gc.enable()
        setting = Setting(framework, self.seed, likely_mistakes(self.rules), self.user_code)
        if self.user_code:
            sys.path += [folder for folder in self.folders if folder not in sys.path]
            for suite in suites(for_users=True).values():
                suite.subject.prepare(setting)
        gc.freeze()  # or each collection would walk the whole framework
        return setting

    def cache_could_break(self, result: Result) -> bool:
        """Whether a damaged XLA cache could be what made this result fail."""
        case = case_of(result)
        compiled = case.mode == "xla" or case.meets_any(suite_of(result.id).compiled)
        return compiled and xla_cache.can_break_a_case(self.target)

    def reproduce(
        self, setting: Setting, case_id: str, check: str, cause_key: str
    ) -> Reproduction | None:
        """Runs one check afresh, and sees whether it shows this cause."""
        for result, evidence in run_case(case_id, setting, [check]):
            for cause in causes_of(result, self.rules):
                if cause.key == cause_key:
                    script = next(each.script for each in evidence if each.symptom is cause.symptom)
                    return Reproduction(result, cause.symptom, script)
        return None

    def script(
        self, setting: Setting, case_id: str, check: str, cause_key: str, thorough: bool = False
    ) -> str | None:
        """A short script that has been seen to show this cause, with round numbers if they do."""
        checked = suite_of(case_id).check_named(check)
        for is_round in True, False:
            context = contextvars.copy_context()
            context.run(ROUND_NUMBERS.set, is_round)
            again = context.run(self.reproduce, setting, case_id, check, cause_key)
            claim = checked.claim if checked else ""
            if again and (script := tidied(again.script(), again.symptom, claim, thorough)):
                return script
        return None

    def parting(self, setting: Setting, case_id: str) -> str:
        """Where Keras and the reference first differ in this case, as a sentence."""
        suite = suite_of(case_id)
        subject = suite.subject(
            suite.space.parse_any(case_id), seed_of(case_id, self.seed), setting
        )
        with subject.program.scope, contextlib.suppress(Raised, OurTrouble):
            return subject.parting()
        return ""
