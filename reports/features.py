"""The rows of the compatibility table: features in users' words, and the cases that use them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from rnnconform.reports.conditions import Condition, layer_names
from rnnconform.reports.results import Value

MASKS = ["right", "left", "holes", "empty_row"]
MERGES = ["concat", "sum", "mul", "ave", "separate"]
CONVOLUTIONS = ["conv1d", "conv2d", "conv3d"]


@dataclass(eq=False)
class Feature:
    """One row of the table, and the cases that use it."""

    group: str
    name: str
    when: Condition

    @property
    def felt_through(self) -> Sequence[str]:
        """The axes of a reader of masks, which any fault in a mask that is handed on touches."""
        return [axis for axis in ("follows", "entry") if axis in self.when and "mask" in self.when]

    def implies(self, axis: str, values: Sequence[Value]) -> bool:
        """Whether every use of the feature has one of these values, so that they go unsaid."""
        if axis == "return_sequences" and self.felt_through:
            return True
        own = self.when.get(axis, ())
        if axis == "layer":  # a suite may have only one of the three ConvLSTMs
            own, values = layer_names(own), layer_names(values)
        return bool(own) and (set(own) <= set(values) or axis in ("bidirectional", "mask"))

    def conditions(self, needs: Condition) -> Condition:
        """What a fault needs, besides this feature."""
        left = {axis: values for axis, values in needs.items() if not self.implies(axis, values)}
        if "layer" in left and "layer" in self.when:
            left["layer"] = [value for value in left["layer"] if value in self.when["layer"]]
        return left


def _features(
    group: str, table: Mapping[str, Condition], **context: Sequence[Value]
) -> Iterator[Feature]:
    return (Feature(group, name, {**context, **when}) for name, when in table.items())


def _composites(rnn: str, group: str) -> Iterator[Feature]:
    words = {"extension_type": "ExtensionType", "convertible": "convertible object as"}
    for values in "nested", "ragged", "sparse", "extension_type", "convertible":
        for place in "input", "state", "output", "constants":
            if (values, place) != ("convertible", "output"):
                when = {"rnn": [rnn], "values": [values], "position": [place, "all"]}
                yield Feature(group, f"{words.get(values, values)} {place}", when)


STOCK = [
    *("layers", "time_distributed", "large", "ranges", "spelling", "history", "training"),
    *("derivatives", "assemblies", "dropout", "misuse"),
]
FEATURES = [
    *_features(
        "Layers",
        {
            "SimpleRNN": {"layer": ["simple"]},
            "GRU": {"layer": ["gru"]},
            "LSTM": {"layer": ["lstm"]},
            "ConvLSTM": {"layer": CONVOLUTIONS},
            "RNN of a stock cell": {"layer": ["simple_cell", "gru_cell", "lstm_cell"]},
            "stacked cells": {"layer": ["stack", "stack_of_one", "custom_stack"]},
            "custom cells": {"layer": ["minimal", "custom"]},
            "Bidirectional": {"bidirectional": MERGES},
            "TimeDistributed": {"layer": ["time_distributed"]},
        },
        suite=STOCK,
    ),
    *_features(
        "Masking",
        {
            "masking": {"mask": MASKS},
            "masking through stacked layers": {"mask": MASKS, "follows": ["rnn", "pooling"]},
            "masking in the loss": {"mask": MASKS, "entry": ["evaluate", "fit"]},
            "masking with infinite padding": {"mask_source": ["masking_inf"]},
            "zero_output_for_mask": {"zero_output_for_mask": [True]},
        },
        suite=STOCK,
    ),
    *_features(
        "Options",
        {
            "go_backwards": {"go_backwards": [True]},
            "unroll": {"unroll": [True]},
            "stateful": {"stateful": [True]},
            "initial_state": {"initial_state": [True]},
            "return_state": {"return_state": [True]},
            "a backward layer of your own": {"backward_layer": ["own", "wider"]},
            "time_major": {"time_major": [True]},
            "dropout": {"suite": ["dropout"]},
            "weight regularizers": {"regularizers": [True]},
            "activity regularizer": {"activity_regularizer": [True]},
            "frozen layers": {"trainable": [False]},
            "unknown batch size or length": {"unknown": ["batch", "time", "both"]},
            "float64": {"dtype": ["float64"]},
            "half and mixed precision": {"dtype": ["float16", "mixed_float16", "mixed_bfloat16"]},
        },
        suite=STOCK,
    ),
    *_features(
        "Around the layer",
        {
            "fit and evaluate": {"entry": ["fit", "evaluate"]},
            "predict": {"entry": ["predict"]},
            "configs": {"check": ["config"]},
            "saving and cloning": {"round_trip": ["config", "clone", "keras", "weights"]},
            "ExportArchive": {"entry": ["export"]},
            "large sizes": {"suite": ["large"]},
            "extreme numbers": {"suite": ["ranges"]},
            "other forms of arguments": {"suite": ["spelling"]},
            "one layer, used many times": {"suite": ["history"]},
            "feeds, weights and metrics": {"suite": ["training"]},
            "second and per-row derivatives": {"suite": ["derivatives"]},
            "nested models": {"nesting": ["sequential", "functional"]},
            "refusing invalid use": {"suite": ["misuse"]},
            "ops on symbolic tensors": {"suite": ["raw_ops"]},
            "tensor conversions and array-likes": {"suite": ["conversions"]},
        },
        suite=STOCK,
    ),
    *_features(
        "Exports",
        {
            "SavedModel": {"format": ["saved_model"]},
            "ONNX": {"format": ["onnx"]},
            "LiteRT": {"format": ["litert"]},
            "LiteRT, dynamic range": {"quantization": ["dynamic_range"]},
            "LiteRT, int8": {"quantization": ["int8"]},
        },
        suite=["exports"],
    ),
    *_features(
        "Stored files",
        {
            "from tf_keras": {"written_by": ["tf_keras"]},
            "from older Keras 3": {"written_by": ["3.6.0", "3.15.1"]},
            "from JAX": {"written_by": ["3.12.0_jax"]},
            "from torch": {"written_by": ["3.12.0_torch"]},
        },
        suite=["stored_models"],
    ),
    *_composites("stock", "Composite values in Keras's RNN"),
    *_composites("composite", "Composite values in CompositeRNN"),
    *_features(
        "Cell wrappers",
        {
            "TensorFlow's cell wrappers": {"rnn": ["stock"]},
            "rnnconform's cell wrappers": {"rnn": ["composite"]},
        },
        suite=["wrappers", "wrapper_dropout"],
    ),
    *_features("Your cell", {"your cell": {"suite": ["own_cell"]}}),
    *_features("Your model", {"your model": {"suite": ["own_model"]}}),
]
