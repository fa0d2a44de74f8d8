"""Which combinations of the `own_cell` suite each tier covers."""

from rnnconform.define import Case, Goal, Space, Suite, when
from rnnconform.define.modes import MISSION
from rnnconform.options import UserCode
from rnnconform.suites.own_cell.axes import CONSTRAINTS, POLICIES, TRAINING, OwnCase
from rnnconform.suites.own_cell.subject import Own


def _is_asked_for(case: Case, code: UserCode) -> bool:
    return not code.is_model and (bool(code.step) or case.chosen["trial"] != "oracle")


OWN_CELL = Suite(
    Space("own_cell", OwnCase, CONSTRAINTS),
    Own,
    goals={
        "smoke": [Goal(1), Goal(2, ("mode", "trial"), when(trial=TRAINING))],
        "gate": [Goal(2, ("mode", "trial")), Goal(2, MISSION)],
        "full": [Goal(3)],
    },
    # An eager call knows every size, and lets a state change its dtype.
    weak=[when(trial=("unknown", *POLICIES), mode="eager")],
    for_users=True,
    is_asked_for=_is_asked_for,
)
