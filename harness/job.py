"""What another process needs to run cases."""

import gc
import pickle
import sys
from dataclasses import dataclass
from pathlib import Path

from rnnconform import targets
from rnnconform.adapters import Framework, OwnCell
from rnnconform.execute import run_case
from rnnconform.judging import causes
from rnnconform.options import Options, factory_arguments
from rnnconform.planning import Plan
from rnnconform.reports.results import Result, Symptom, Target
from rnnconform.rules import Rule, likely_mistakes
from rnnconform.suite import suites


@dataclass
class Job:
    target: Target
    keras_src: str | None
    cache: bool
    seed: int
    timeout: float
    rules: list[Rule]
    cases: list[str]
    own: OwnCell | None
    folders: list[str]  # where the user's own modules may be

    @classmethod
    def of(cls, plan: Plan, options: Options) -> "Job":
        own = OwnCell(
            options.factory or "", options.step, options.features, factory_arguments(options.arg)
        )
        return cls(
            plan.target,
            str(Path(options.keras_src).resolve()) if options.keras_src else None,
            not options.no_cache,
            plan.selection.seed,
            # torch.compile can take minutes over one case.
            options.timeout or (1800 if plan.target.backend == "torch" else 180),
            plan.rules,
            list(plan.cases),
            own if options.factory else None,
            [str(Path.cwd()), *sys.path],
        )

    def encode(self) -> bytes:
        return pickle.dumps(self)

    @staticmethod
    def decode(content: bytes) -> "Job":
        """Only for what `encode` gave in the process that started this one."""
        return pickle.loads(content)

    def load(self) -> Framework:
        gc.disable()  # an import makes many objects and no garbage
        try:
            framework, self.target = targets.load(self.target, self.keras_src, self.cache)
        finally:
            gc.enable()
        framework.likely, framework.own = likely_mistakes(self.rules), self.own
        if self.own:
            sys.path += [folder for folder in self.folders if folder not in sys.path]
            for suite in suites(own_cell=True).values():
                suite.subject.prepare(framework)
        gc.freeze()  # or each collection would walk the whole framework
        return framework

    def attempt(
        self, framework: Framework, case_id: str, check: str, cause: str
    ) -> tuple[Result, Symptom, str] | None:
        """Runs one check afresh. If it shows this cause, gives the symptom and its script."""
        for result, evidence in run_case(case_id, self.seed, framework, [check]):
            for found in causes(self.rules, result):
                if found.key == cause:
                    script = next(each.script for each in evidence if each.symptom is found.symptom)
                    return result, found.symptom, script()
        return None
