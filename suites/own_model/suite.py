"""The cases of the `own_model` suite, and the subject that its checks receive."""

from collections.abc import Collection

import numpy as np

from rnnconform.case.blame import Raised
from rnnconform.case.compare import difference
from rnnconform.case.imitation import Mistakes
from rnnconform.case.subject import Setting, Subject
from rnnconform.define import Axis, Case, Goal, Invalid, Space, Suite, when
from rnnconform.define.modes import MODE_CONSTRAINTS, on_torch
from rnnconform.options import UserCode
from rnnconform.reports.results import Symptom
from rnnconform.suites.exports.formats import FORMATS, format_constraints
from rnnconform.suites.own_model.inputs import Arrays
from rnnconform.suites.own_model.losses import is_float
from rnnconform.suites.own_model.specimen import Specimen, specimen_of

EXPORTS = ("export", "exported")
SHORT = 8  # steps, over which no layer amplifies rounding far


class ModelCase(Case):
    """One thing that is tried with the user's model."""

    mode = Axis(Case.mode.but("session"), costs=Case.mode.costs)
    trial = Axis(
        ("layers", "padding", "rows", "compiled", "predict", "stateful", "saved", *EXPORTS)
    )
    format = Axis(tuple(FORMATS), when(trial=EXPORTS))


CONSTRAINTS = [
    *(each for each in MODE_CONSTRAINTS if "keras_tensors" not in each.when),
    Invalid(
        "only this trial compiles",
        when(mode=("graph", "xla"), trial=ModelCase.trial.but("compiled")),
    ),
    *format_constraints(),
    Invalid("an eager call is not compiled", when(mode="eager", trial="compiled")),
    Invalid(
        "torch.compile unrolls the loop, which takes hours at a real length",
        when(mode="graph"),
        on_torch,
    ),
]


class Examined(Subject[ModelCase]):
    """A case of the user's model. All the cases of one process share the model."""

    def __init__(
        self, case: ModelCase, seed: int, setting: Setting, reads: Collection[str] = ()
    ) -> None:
        super().__init__(case, seed, setting, reads)
        specimen = specimen_of(setting)
        assert specimen  # or `can_take` would have refused the case
        self.specimen: Specimen = specimen

    @classmethod
    def prepare(cls, setting: Setting) -> None:
        specimen_of(setting)

    @classmethod
    def can_take(cls, case: ModelCase, setting: Setting) -> bool:
        specimen = specimen_of(setting)
        if not specimen:
            return False
        try:
            return _applies(case.trial, specimen)
        except Raised:
            return case.trial == "layers"  # which reports it once

    def isolate(self, case_id: str) -> None:
        """The process may be the user's own, so its counters stay as they are."""

    def make_reference(self, mistakes: Mistakes) -> None:
        return None

    def expect_alike(
        self, name: str, got: Arrays, expected: Arrays, tolerance: float, stage: str = "call"
    ) -> Symptom | None:
        """Two runs give the same outputs. If they do not, the caller may add to the symptom."""
        self.expect.comparisons += 1
        if symptom := first_difference(got, expected, tolerance):
            symptom.stage, symptom.output = stage, name
            self.expect.record(symptom)
        return symptom


def first_difference(got: Arrays, expected: Arrays, tolerance: float) -> Symptom | None:
    """The tolerance is a share of each output's largest element, since outputs have any scale."""
    if len(got) != len(expected):
        return Symptom("", "structure", message="has the wrong structure")
    for one, other in zip(got, expected, strict=True):
        if is_float(other) or other.dtype.kind in "biu":
            scale = float(np.abs(np.nan_to_num(other.astype(float))).max(initial=0))
            if symptom := difference(one, other, 0, tolerance * scale):
                return symptom
    return None


def comparable_batch(specimen: Specimen) -> Arrays | None:
    """A batch on which two modes must agree. None if the model amplifies rounding on every one."""
    if not specimen.is_chaotic:
        return specimen.arrays
    if all(slot.shape[1:2] != (None,) for slot in specimen.slots):
        return None
    pairs = zip(specimen.slots, specimen.arrays, strict=True)
    return [array[:, :SHORT] if slot.shape[1:2] == (None,) else array for slot, array in pairs]


def _applies(trial: str, specimen: Specimen) -> bool:
    survey, _ = specimen.surveyed
    match trial:
        case "padding":
            return any(map(makes_a_mask, specimen.layers))
        case "rows":
            return len(specimen.arrays[0]) > 1
        case "compiled" | "predict" | "export" | "exported":
            return comparable_batch(specimen) is not None
        case "stateful":
            return bool(survey.tools.stored_states(specimen.model))
    return True


def makes_a_mask(layer: object) -> bool:
    """Whether it is a Masking layer, or an Embedding with `mask_zero`."""
    return hasattr(layer, "mask_value") or getattr(layer, "mask_zero", False)


def _is_asked_for(case: Case, code: UserCode) -> bool:
    asked = {"export": code.exports, "exported": [code.exported_format]}
    return case.chosen.get("format") in asked.get(str(case.chosen["trial"]), [None])


OWN_MODEL = Suite(
    Space("own_model", ModelCase, CONSTRAINTS),
    Examined,
    goals={tier: [Goal(2)] for tier in ("smoke", "gate", "full")},
    for_users=True,
    for_models=True,
    is_asked_for=_is_asked_for,
)
