"""Which combinations of the `history` suite each tier covers."""

from rnnconform.define import Goal, Space, Suite, when
from rnnconform.suites.history.axes import EACH_CALL_TWICE, LONGER_STORIES, TOUR, HistoryCase
from rnnconform.suites.history.subject import History
from rnnconform.suites.layers import LAYERS

ON_TOUR = when(history=TOUR)
SOME_STORY = when(history=HistoryCase.history.values[1:])
CAN_RESIZE = when(stateful=False)  # a stateful layer keeps its batch size
OPTIONS = ("bidirectional", "return_sequences", "return_state", "go_backwards", "unroll")

HISTORY = Suite(
    Space("history", HistoryCase),
    History,
    goals={
        "smoke": [
            Goal(3, ("history", "layer", "stateful"), when(ON_TOUR, layer=("gru", "lstm"))),
            Goal(
                3, ("history", "stateful", "dropout"), when(ON_TOUR, stateful=True, dropout="none")
            ),
            *(Goal(2, ("history", option), ON_TOUR) for option in (*OPTIONS, "dropout")),
            Goal(
                3, ("history", "stateful", "dropout"), when(ON_TOUR, stateful=False, dropout="both")
            ),
            Goal(2, ("history", "dropout"), when(history=LONGER_STORIES, dropout="none")),
            Goal(3, ("history", "stateful", "dropout"), when(CAN_RESIZE, history=EACH_CALL_TWICE)),
        ],
        "gate": [
            Goal(
                3,
                ("history", "stateful", "dropout"),
                when(SOME_STORY, stateful=True, dropout="none"),
            ),
            *(
                Goal(2, ("history", axis), when(SOME_STORY, layer=("gru", "lstm")))
                for axis in ("layer", "stateful", "dropout", "return_sequences")
            ),
            *(Goal(3, ("history", "layer", axis), ON_TOUR) for axis in ("stateful", "dropout")),
            *(Goal(3, ("history", "stateful", option), ON_TOUR) for option in OPTIONS),
        ],
        "full": [Goal(2), Goal(3, ("history", "layer", "stateful", "dropout", "bidirectional"))],
    },
)
HISTORY.borrow(LAYERS)
