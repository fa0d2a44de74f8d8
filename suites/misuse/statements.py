"""The program text of each misuse."""

from rnnconform.suites.layers.subject import Network

WRONG_CALLS = (
    "low_rank",
    "high_rank",
    "features",
    "state_size",
    "state_count",
    "short_mask",
    "long_mask",
    "mask_rows",
    "one_row",
    "more_rows",
)


def wrong_call(model: Network, misuse: str) -> str:
    """A call of the built layer `rnn` in which one thing has the wrong shape or number."""

    def ones(*shape: int, dtype: str = "float32") -> str:
        return f"{model.backend.tensor}(np.ones({shape}, {dtype!r}))"

    rows, steps, *step = model.data.x.shape
    shapes = model.layout.state_shapes
    right_states = model.nested([ones(rows, *shape) for shape in shapes])
    wide_states = model.nested([ones(rows, *shape[:-1], shape[-1] + 1) for shape in shapes])
    arguments = {
        "low_rank": ones(rows, *step),
        "high_rank": ones(rows, steps, 2, *step),
        "features": ones(rows, steps, *step[:-1], step[-1] + 1),
        "state_size": f"inputs[0], initial_state={wide_states}",
        "state_count": f"inputs[0], initial_state=2 * {right_states}",
        "short_mask": f"inputs[0], mask={ones(rows, steps - 1, dtype='bool')}",
        "long_mask": f"inputs[0], mask={ones(rows, steps + 1, dtype='bool')}",
        "mask_rows": f"inputs[0], mask={ones(rows + 1, steps, dtype='bool')}",
        "one_row": ones(1, steps, *step),
        "more_rows": ones(rows + 1, steps, *step),
    }
    return f"rnn({arguments[misuse]})"


def _beside_a_gru(backward_layer: str) -> str:
    return f"layers.Bidirectional(layers.GRU(2), backward_layer={backward_layer})"


def _distributed_with_mask(*shape: int) -> str:
    x = "np.ones((3, 4, 2), 'float32')"
    return f"layers.TimeDistributed(layers.Dense(2))({x}, mask=np.ones({shape}, bool))"


_SIZELESS_CELL = "type('Cell', (layers.Layer,), dict(call=lambda self, x, states: (x, states)))()"
_UNKNOWN_TIME = "tf.TensorSpec([2, None, 2])"

WRONG_ARGUMENTS = {
    "no_units_simple": "layers.SimpleRNN(0)",
    "no_units_gru": "layers.GRU(0)",
    "no_units_lstm": "layers.LSTM(0)",
    "cell_without_call": "layers.RNN(object())",
    "cell_without_size": f"layers.RNN({_SIZELESS_CELL})",
    "stacked_without_call": "layers.StackedRNNCells([type('Cell', (), dict(state_size=2))()])",
    "stacked_without_size": f"layers.StackedRNNCells([{_SIZELESS_CELL}])",
    "unrolled_unknown_time": (
        f"tf.function(layers.GRU(2, unroll=True)).get_concrete_function({_UNKNOWN_TIME})"
    ),
    "stateful_unknown_batch": "layers.GRU(2, stateful=True)(keras.Input((3, 2)))",
    "merge_mode": "layers.Bidirectional(layers.GRU(2), merge_mode='max')",
    "bidirectional_of_no_layer": "layers.Bidirectional('gru')",
    "backward_no_layer": _beside_a_gru("'gru'"),
    "backward_same_direction": _beside_a_gru("layers.GRU(2)"),
    **{
        f"backward_other_{name}": _beside_a_gru(f"layers.GRU(2, go_backwards=True, {name}=True)")
        for name in ("return_sequences", "return_state", "stateful")
    },
    "distributed_no_layer": "layers.TimeDistributed('dense')",
    "distributed_without_time": "layers.TimeDistributed(layers.Dense(2))(keras.Input((3,)))",
    "distributed_flat_mask": _distributed_with_mask(3),
    "distributed_long_mask": _distributed_with_mask(3, 5),
    "distributed_mask_rows": _distributed_with_mask(2, 4),
    "conv_strides_and_dilation": (
        "layers.ConvLSTM1D(2, 2, 2, dilation_rate=2)(keras.Input((3, 9, 2)))"
    ),
    "dropout_wrapper_of_lstm": "tf.nn.RNNCellDropoutWrapper(layers.LSTMCell(2))",
    "conv_rank": "layers.ConvLSTM2D(2, 2)(keras.Input((3, 4, 2)))",
    "conv_unknown_channels": "layers.ConvLSTM1D(2, 2)(keras.Input((3, 4, None)))",
}
