"""A subject is one case while it is being tested. Each suite has a subclass that builds its cases.

A check receives the subject. It runs the steps that it needs, and then states what it expects.
"""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Self, TypeVar

import numpy as np

from rnnconform.case.blame import OurTrouble, Raised
from rnnconform.case.compare import TOLERANCES
from rnnconform.case.expectations import Expectations
from rnnconform.case.imitation import Mistakes, References
from rnnconform.case.program import Program
from rnnconform.define import Case, Condition
from rnnconform.define.registry import every_suite
from rnnconform.options import UserCode
from rnnconform.reports.results import Sample
from rnnconform.targets.framework import Framework

C = TypeVar("C", bound=Case)
S = TypeVar("S", bound="Subject[Any]")


@dataclass(frozen=True)
class Setting:
    """What all the cases of a run share."""

    framework: Framework
    seed: int = 0
    likely: Sequence[tuple[str, Condition]] = field(default=())  # known mistakes, and where
    user_code: UserCode | None = None
    # What a suite works out once for all cases. A copy with other code starts afresh.
    memo: dict[str, Any] = field(default_factory=dict, init=False)


def once(step: Callable[[S], None]) -> Callable[[S], None]:
    """Marks a step that checks share. It runs once, and if it raised, it fails each of them."""

    @functools.wraps(step)
    def shared(self: S) -> None:
        if step not in self.steps_done:
            try:
                step(self)
                self.steps_done[step] = None
            except (Raised, OurTrouble) as failure:
                self.steps_done[step] = failure
        if earlier_failure := self.steps_done[step]:
            raise earlier_failure

    return shared


class Subject(Generic[C]):
    """A case, its program and its reference."""

    tolerance = TOLERANCES["float32"]
    expect: Expectations  # each check gets its own

    def __init__(self, case: C, seed: int, setting: Setting, reads: Collection[str] = ()) -> None:
        """`reads` says what the checks to come need of a call, such as "gradients"."""
        self.case, self.seed, self.setting, self.reads = case, seed, setting, reads
        self.keras, self.backend = setting.framework.keras, setting.framework.backend
        self.random = np.random.default_rng(seed)
        self.steps_done: dict[object, Exception | None] = {}
        imitations = every_suite()[case.suite].imitations if case.suite else []
        self.references = References(
            self.make_reference, case, imitations, setting.likely, self.make_in_float32
        )
        self.program = Program()
        self.backend.adopt(self.program.module, self.program.scope)
        self.do(f"{self.backend.header}\n{self.keras.header}", "import")
        self.do(self.backend.begin(case.mode), "import")

    @classmethod
    def prepare(cls, setting: Setting) -> None:
        """Runs once in a process, before any case. Raises BadInput if no case could run."""

    @classmethod
    def can_take(cls, case: C, setting: Setting) -> bool:
        """Whether the case means anything for the user's code, which a plan cannot know."""
        return True

    def isolate(self, case_id: str) -> None:
        """Gives the case's layers and functions the same names, whichever cases ran before."""
        self.backend.name_functions_after(case_id)
        self.value(self.keras.restart_names, "import")

    def parting(self) -> str:
        """A sentence on where Keras and the reference first differ, if the suite can tell."""
        return ""

    def control(self) -> Self | None:
        """The same case with Keras's own code in place of the user's, if there is any."""
        return None

    def remedies(self) -> Mapping[str, Self]:
        """For a random mistake that no reference can imitate, the same case with its cause off.

        A wrong value that such a twin does not show is that mistake, and nothing else.
        """
        return {}

    def make_reference(self, mistakes: Mistakes) -> Any:
        """What the case should give, or would give with these mistakes."""
        raise NotImplementedError

    def make_in_float32(self) -> Any:
        """Where float32 itself drifts, a reference that shows how far. Small cases need none."""
        return None

    @property
    def reference(self) -> Any:
        """The clean reference."""
        return self.references.making(())

    def begin_check(self) -> None:
        """Forgets what earlier checks compared."""
        self.notes: list[str] = []  # what the check does and does not cover
        self.sample: Sample | None = None
        self.expect = Expectations(
            self.program, self.references, self.tolerance, self.backend.numpy
        )

    def do(self, source: str, stage: str = "call") -> None:
        """Runs program text."""
        self.program.do(source, stage)

    def value(self, expression: str, stage: str = "call") -> Any:
        """Evaluates program text."""
        return self.program.value(expression, stage)

    def bind_tensors(self, name: str, arrays: Sequence[np.ndarray]) -> None:
        """Gives the program the list of tensors `name`, and their arrays as `name_arrays`."""
        self.program.bind(f"{name}_arrays", list(arrays))
        self.do(f"{name} = [{self.backend.tensor}(a) for a in {name}_arrays]")
