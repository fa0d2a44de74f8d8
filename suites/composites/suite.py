"""Which combinations of the `composites` suite each tier covers."""

from rnnconform.define import Goal, Space, Suite, when
from rnnconform.suites.composites.axes import BY_KERAS, CONSTRAINTS, MASKED, STOCK, CompositeCase
from rnnconform.suites.composites.subject import Composite

COMPOSITES = Suite(
    Space("composites", CompositeCase, CONSTRAINTS),
    Composite,
    goals={
        "smoke": [Goal(2, ("values", "rnn"))],
        "gate": [
            Goal(
                2,
                among=when(
                    entry=CompositeCase.entry.but("export"),
                    feed=("values", "dataset"),
                    round_trip=("none", "config", "keras"),
                ),
            ),
            *(Goal(2, ("values", axis)) for axis in ("entry", "feed", "round_trip")),
            Goal(2, ("entry", "feed", "model")),
            Goal(3, ("mode", "model", "values")),
            *(
                Goal(3, (form, "position", "rnn"))
                for form in ("values", "nest", "ragged", "fields")
            ),
        ],
        "full": [Goal(3)],
    },
    weak=[STOCK],
    rare=[when(stateful=True), MASKED, BY_KERAS],
)
