"""Features in users' words, and how each stands on a target."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from rnnconform.reports.results import Finding, Result, Run, Value

Condition = Mapping[str, Sequence[Value]]
STATES = {
    "wrong": ("✗", "wrong result"),
    "crash": ("☠", "crashes"),
    "error": ("!", "raises"),
    "accepts": ("○", "missing refusal"),
    "unsupported": ("⊘", "unsupported"),
    "unpromised": ("~", "not promised"),
    "pass": ("✓", "works"),
    "untested": ("?", "not tested"),
}  # the worst first
MASKS = ["right", "left", "holes", "empty_row"]
MERGES = ["concat", "sum", "mul", "ave", "separate"]
CONVOLUTIONS = ["conv1d", "conv2d", "conv3d"]


@dataclass(eq=False)
class Feature:
    """One row of the table, and the cases that use it."""

    group: str
    name: str
    when: Condition
    # A finding is blamed on the feature if it needs the feature's value on each of these axes.
    blamed_on: Sequence[str]


def _features(
    group: str, table: Mapping[str, Condition], **context: Sequence[Value]
) -> Iterator[Feature]:
    return (Feature(group, name, {**context, **when}, list(when)) for name, when in table.items())


def _composites(rnn: str, group: str) -> Iterator[Feature]:
    words = {"extension_type": "ExtensionType", "convertible": "convertible object as"}
    for values in "nested", "ragged", "sparse", "extension_type", "convertible":
        for place in "input", "state", "output", "constants":
            if (values, place) != ("convertible", "output"):
                when = {"rnn": [rnn], "values": [values], "position": [place, "all"]}
                yield Feature(group, f"{words.get(values, values)} {place}", when, ["rnn"])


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
            "a backward layer of your own": {"backward_layer": ["own", "wider"]},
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


@dataclass
class Standing:
    """Of one feature on one target. The grid counts states by mode, model type and flag."""

    grid: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    findings: dict[str, None] = field(default_factory=dict)

    @property
    def state(self) -> str:
        """The worst state that any of its cases has."""
        seen = {state for counts in self.grid.values() for state in counts}
        return next(state for state in STATES if state in seen | {"untested"})

    @property
    def partly(self) -> bool:
        """Whether the feature fails in some cases and works in others."""
        return self.state != "pass" and any("pass" in counts for counts in self.grid.values())


Table = dict[Feature, Standing]


def state_of(finding: Finding) -> str:
    """The key in STATES under which a finding is shown."""
    renamed = {"timeout": "crash", "missing refusal": "accepts", "not promised": "unpromised"}
    return renamed.get(finding.label, finding.label)


def _blamed(finding: Finding, feature: Feature) -> bool:
    """A value that the finding merely shared a case with is not to blame."""

    smallest = finding.case.split(",")[1:] if finding.shrunk else []
    # A smallest case must have some layer and some entry point, whichever would do.
    needed = {word.partition("=")[0] for word in smallest} - {"layer", "entry"} | {*finding.needs}

    def needs(axis: str) -> bool:
        if axis in ("suite", "rnn"):  # these say what is under test
            return True
        if axis == "check":
            return all(check in feature.when[axis] for _, check in finding.results)
        if axis == "mask_source":  # to need any of several sources is to need a mask
            return finding.needs.get(axis) == feature.when[axis]
        return axis in needed or (axis == "mask" and "mask_source" in needed)

    # What the layer hands on is felt by whatever reads it.
    downstream = len(feature.blamed_on) > 1 and "mask" in feature.blamed_on
    return needs("mask") if downstream else all(map(needs, feature.blamed_on))


def standings(run: Run) -> Table:
    """How each feature stands in this run."""
    causes: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in run.findings:
        for key in finding.results:
            causes[key].append(finding)
    blame = {
        finding.id: {f for f in range(len(FEATURES)) if _blamed(finding, FEATURES[f])}
        for finding in run.findings
    }
    cases: dict[str, list[Result]] = defaultdict(list)
    for result in run.results:
        if result.outcome != "not_run":
            cases[result.id].append(result)
    found = [Standing() for _ in FEATURES]
    for results in cases.values():
        axes = results[0].axes
        cell = "/".join(str(axes.get(a, "")).lower() for a in ("mode", "model", "keras_tensors"))
        shown = [finding for result in results for finding in causes.get(result.key, ())]
        numbers = _features_of(axes)
        # A fault that needs no feature of the case goes to its first, which is the layer.
        owners = {f.id: blame[f.id].intersection(numbers) or numbers[:1] for f in shown}
        for number in numbers:
            standing, checks = found[number], FEATURES[number].when.get("check")
            own = [result for result in results if result.check in checks] if checks else results
            blamed = {f.id: f for f in shown if number in owners[f.id]}
            standing.findings |= dict.fromkeys(blamed)
            counts = standing.grid[cell]
            for state in {state_of(f) for f in blamed.values()}:
                counts[state] += 1
            # A case that another fault spoilt shows nothing about this feature.
            if own and all(result.outcome == "pass" for result in own):
                counts["pass"] += 1
    return dict(zip(FEATURES, found, strict=True))


def _features_of(axes: Mapping[str, Value]) -> tuple[int, ...]:
    """The numbers of the features that a case uses."""
    ruled_out = frozenset[int]().union(*(_ruled_out(name, axes.get(name)) for name in _AXES))
    return tuple(number for number in range(len(FEATURES)) if number not in ruled_out)


_AXES = {axis for feature in FEATURES for axis in feature.when} - {"check"}


@functools.cache  # a report may hold a hundred thousand cases
def _ruled_out(axis: str, value: Value | None) -> frozenset[int]:
    """The numbers of the features that need another value on this axis."""
    numbered = enumerate(FEATURES)
    return frozenset(n for n, feature in numbered if value not in feature.when.get(axis, [value]))
