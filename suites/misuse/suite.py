"""The axes of the `misuse` suite, and what each tier covers."""

from rnnconform.define import Axis, Goal, Invalid, Space, Suite, flag, when
from rnnconform.define.modes import off_tensorflow
from rnnconform.suites.layers import LAYERS
from rnnconform.suites.layers.axes import LayerCase
from rnnconform.suites.layers.subject import Network
from rnnconform.suites.misuse.statements import WRONG_ARGUMENTS, WRONG_CALLS

CALLED = when(misuse=WRONG_CALLS)


class MisuseCase(LayerCase):
    """One wrong call of a layer, or one wrong argument of a constructor."""

    mode = Axis(("eager",))
    values = LayerCase.values
    misuse = Axis((*WRONG_CALLS, *WRONG_ARGUMENTS))
    layer = Axis(
        ("simple", "gru", "lstm", "stack", "custom", "conv1d"), CALLED, LayerCase.layer.costs
    )
    bidirectional = Axis(("no", "concat"), CALLED)
    stateful = flag(CALLED)
    unroll = flag(CALLED)


CONSTRAINTS = [
    Invalid("the wrapper is TensorFlow's", when(misuse="dropout_wrapper_of_lstm"), off_tensorflow),
    Invalid(
        "only a stored state fixes the rows", when(misuse=("one_row", "more_rows"), stateful=False)
    ),
    Invalid(
        "this backend always knows the steps", when(misuse="unrolled_unknown_time"), off_tensorflow
    ),
]

MISUSE = Suite(
    Space("misuse", MisuseCase, CONSTRAINTS),
    Network,
    goals={"smoke": [Goal(1)], "gate": [Goal(2)], "full": [Goal(3)]},
)
MISUSE.borrow(LAYERS)
