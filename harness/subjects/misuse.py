"""The `misuse` suite: wrong calls and wrong arguments, which must be refused."""

from rnnconform.space import Axis, Goal, Invalid, Space, flag, when
from rnnconform.subjects.common import DENSE, off_tensorflow
from rnnconform.subjects.layers import LAYER
from rnnconform.subjects.network import Network
from rnnconform.suite import Suite

WRONG_CALLS = (
    "low_rank", "high_rank", "features", "state_size", "state_count", "short_mask", "long_mask",
    "mask_rows", "one_row", "more_rows",
)  # fmt: skip

# A cell, less whatever the statement removes.
CELL = "type('Cell', (layers.Layer,), dict({}))()"
CALL = "call=lambda self, x, states: (x, states)"
BIDIRECTIONAL = "layers.Bidirectional(layers.GRU(2), backward_layer={})"
WRONG_ARGUMENTS = {
    "no_units_simple": "layers.SimpleRNN(0)",
    "no_units_gru": "layers.GRU(0)",
    "no_units_lstm": "layers.LSTM(0)",
    "cell_without_call": "layers.RNN(object())",
    "cell_without_size": f"layers.RNN({CELL.format(CALL)})",
    "stacked_without_call": "layers.StackedRNNCells([type('Cell', (), dict(state_size=2))()])",
    "stacked_without_size": f"layers.StackedRNNCells([{CELL.format(CALL)}])",
    "unrolled_unknown_time": "tf.function(layers.GRU(2, unroll=True))"
    ".get_concrete_function(tf.TensorSpec([2, None, 2]))",
    "stateful_unknown_batch": "layers.GRU(2, stateful=True)(keras.Input((3, 2)))",
    "merge_mode": "layers.Bidirectional(layers.GRU(2), merge_mode='max')",
    "bidirectional_of_no_layer": "layers.Bidirectional('gru')",
    "backward_no_layer": BIDIRECTIONAL.format("'gru'"),
    "backward_same_direction": BIDIRECTIONAL.format("layers.GRU(2)"),
    **{
        f"backward_other_{name}": BIDIRECTIONAL.format(
            f"layers.GRU(2, go_backwards=True, {name}=True)"
        )
        for name in ("return_sequences", "return_state", "stateful")
    },
    "distributed_no_layer": "layers.TimeDistributed('dense')",
    "distributed_without_time": "layers.TimeDistributed(layers.Dense(2))(keras.Input((3,)))",
    **{
        f"distributed_{name}": "layers.TimeDistributed(layers.Dense(2))"
        f"(np.ones((3, 4, 2), 'float32'), mask=np.ones({shape}, bool))"
        for name, shape in [("flat_mask", (3,)), ("long_mask", (3, 5)), ("mask_rows", (2, 4))]
    },
    "conv_strides_and_dilation": "layers.ConvLSTM1D(2, 2, 2, dilation_rate=2)"
    "(keras.Input((3, 9, 2)))",
    "dropout_wrapper_of_lstm": "tf.nn.RNNCellDropoutWrapper(layers.LSTMCell(2))",
    "conv_rank": "layers.ConvLSTM2D(2, 2)(keras.Input((3, 4, 2)))",
    "conv_unknown_channels": "layers.ConvLSTM1D(2, 2)(keras.Input((3, 4, None)))",
}

CALLED = when(misuse=WRONG_CALLS)
AXES = [
    Axis("mode", ("eager",)),
    DENSE,
    Axis("misuse", (*WRONG_CALLS, *WRONG_ARGUMENTS)),
    Axis("layer", ("simple", "gru", "lstm", "stack", "custom", "conv1d"), CALLED, LAYER.costs),
    Axis("bidirectional", ("no", "concat"), CALLED),
    flag("stateful", CALLED),
    flag("unroll", CALLED),
]
CONSTRAINTS = [
    Invalid("the wrapper is TensorFlow's", when(misuse="dropout_wrapper_of_lstm"), off_tensorflow),
    Invalid("only a stored state fixes the rows", when(misuse=WRONG_CALLS[-2:], stateful=False)),
    Invalid(
        "this backend always knows the steps", when(misuse="unrolled_unknown_time"), off_tensorflow
    ),
]

MISUSE = Suite(
    Space("misuse", AXES, CONSTRAINTS),
    Network,
    goals={"smoke": [Goal(1)], "gate": [Goal(2)], "full": [Goal(3)]},
)
