"""The axis values that a fault needs, in a reader's words, and whether they are usual ones."""

from collections.abc import Mapping, Sequence

from rnnconform.reports.results import Extent, Value

Condition = Mapping[str, Sequence[Value]]
ANY_DROPOUT = ("input", "recurrent", "both")
# What most models in Keras's own guides are made of. To need anything else is to lie in a corner.
PLAIN_USE: dict[str, Sequence[Value]] = {
    "mode": ["eager", "graph"],
    "model": ["functional", "sequential", "subclass"],
    "entry": ["call", "predict", "evaluate", "fit"],
    "layer": ["simple", "gru", "lstm", "time_distributed", "conv2d"],
    "bidirectional": ["no", "concat"],
    "mask": ["right", "left"],
    "mask_source": ["masking", "embedding"],
    "follows": ["nothing", "rnn", "pooling"],
    "format": ["saved_model", "onnx", "litert"],
    "file": ["keras", "weights_h5"],
    "round_trip": ["keras"],
    "unroll": [False],
    "dropout": ANY_DROPOUT,
    "signature": ["default"],
    **dict.fromkeys(
        ["return_sequences", "return_state", "initial_state", "stateful"], (True, False)
    ),
}
NO_CONDITION = ("suite", "rnn", "values", "position", "written_by")  # these say what is under test
MOST_LISTED = 4
LAYER_NAMES = {
    **{"simple": "SimpleRNN", "gru": "GRU", "lstm": "LSTM", "time_distributed": "TimeDistributed"},
    **dict.fromkeys(["conv1d", "conv2d", "conv3d"], "ConvLSTM"),
    **dict.fromkeys(["simple_cell", "gru_cell", "lstm_cell"], "RNN of a stock cell"),
    **dict.fromkeys(["stack", "custom_stack"], "stacked cells"),
    **dict.fromkeys(["stack_of_one", "bare_stack"], "a stack of one cell"),
    **dict.fromkeys(["minimal", "custom"], "a custom cell"),
}


def needs_of(extent: Extent) -> Condition:
    """What was measured, and what every case of its suite has, which no measurement can vary."""
    if extent.axes.get("suite") == "dropout":
        return {"dropout": ANY_DROPOUT, **extent.needs}
    return extent.needs


def is_corner(needs: Condition) -> bool:
    """Whether the fault needs something that few models have."""
    return not all(
        axis in NO_CONDITION or set(values) & set(PLAIN_USE.get(axis, ()))
        for axis, values in needs.items()
    )


def in_words(needs: Condition) -> str:
    """Such as "a mask, return_sequences and implementation=1". Empty if it needs nothing."""
    phrases = [_phrase(axis, values) for axis, values in needs.items() if axis not in NO_CONDITION]
    if any(phrase.startswith("a mask from") for phrase in phrases):
        phrases = [phrase for phrase in phrases if phrase != "a mask"]
    return _listed(list(dict.fromkeys(phrases)), "and")


def layer_names(values: Sequence[Value]) -> list[str]:
    """What users call these values of `layer`."""
    return list(dict.fromkeys(LAYER_NAMES.get(str(value), str(value)) for value in values))


def _phrase(axis: str, values: Sequence[Value]) -> str:
    if len(values) == 1 and values[0] is True:
        return axis
    if axis == "dropout" and set(values) == set(ANY_DROPOUT):
        return axis
    if axis == "mask" and "none" not in values and len(values) > 1:
        return "a mask"
    if axis == "bidirectional":
        return "one direction" if "no" in values else "Bidirectional"
    if axis == "mask_source" and "argument" not in values and len(values) > MOST_LISTED:
        return "a mask from an earlier layer"
    if axis == "layer":
        names = layer_names(values)
        return _listed(names, "or") if len(names) <= MOST_LISTED else "most layers"
    return f"{axis}={'/'.join(map(str, values))}"


def _listed(words: Sequence[str], joiner: str) -> str:
    return f" {joiner} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
