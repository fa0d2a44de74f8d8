"""The `wrappers` suites: stock cells, bare or wrapped, in CompositeRNN and in Keras's RNN."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from rnnconform.adapters.generations import Keras2, Keras3
from rnnconform.reference_impl.oracle import cells
from rnnconform.reference_impl.oracle.activations import Array
from rnnconform.space import Axis, Case, Goal, Invalid, Space, flag, when
from rnnconform.subjects import cell_recipes, common, layers
from rnnconform.subjects.cell_recipes import DROPOUT, Cell
from rnnconform.subjects.dropout import Candidates, Dropped, every_mask
from rnnconform.subjects.network import Network, Sizes
from rnnconform.subjects.parts import Code, Part, spell
from rnnconform.subjects.recurrent import recurrent
from rnnconform.suite import Suite

DROPPED = ("input", "output", "state")


def wrapped_cell(
    case: Case, keras: Keras2 | Keras3, features: int, units: int, _: Any = ()
) -> Cell:
    cell = cell_recipes.cell_of(case, keras, features, units)
    wrapper, ours = case["wrapper"], case["rnn"] == "composite"
    keep = {f"{at}_keep_prob": 1 - DROPOUT for at in DROPPED if case["dropped"] in (at, None)}
    if case["variational"]:
        keep["variational_recurrent"] = True
        keep |= {} if ours else {"input_size": features, "dtype": Code("tf.float32")}  # type: ignore[dict-item]
    options: dict[str, Any] = {"Dropout": keep, "Residual": {}, "Device": {"device": "/cpu:0"}}
    for name, arguments in options.items():
        if wrapper in (name.lower(), "nested"):
            maker = f"own.{name}Wrapper" if ours else f"tf.nn.RNNCell{name}Wrapper"
            inner = {f".cell{path}": given for path, given in cell.settings.items()}
            code = spell(maker, {"cell": Code(cell.code), **arguments})
            cell = replace(cell, code=code, settings={"": arguments, **inner})

    def with_residual(weights: Sequence[Array]) -> cells.Step:
        def step(x: Array, states: cells.States) -> tuple[Array, cells.States]:
            output, states = bare(weights)(x, states)
            return x + output, states

        return step

    bare = cell.step
    cell.definitions += f"\n{common.OWN_LAYERS}" * ours
    return replace(cell, step=with_residual) if wrapper in ("residual", "nested") else cell


class Wrapped(Network):
    def choose_sizes(self) -> Sizes:
        return Sizes(3, 4, 5 if self.case["wrapper"] in ("residual", "nested") else 2, 5)

    def core(self, case: Case) -> Part:
        return recurrent(case, self.keras, self.sizes.features, self.sizes.units, (), wrapped_cell)

    def rewind(self) -> None:
        if self.case["stateful"]:
            self.reset()


class WrappedDropped(Dropped):
    core = Wrapped.core

    @cached_property
    def keep(self) -> np.ndarray:
        """Each candidate's masks, by step."""
        width = self.sizes.features if self.case["dropped"] == "input" else 1
        drawn = 1 if self.case["variational"] else self.sizes.steps
        masks = every_mask(drawn * width).reshape(-1, drawn, width)
        return np.broadcast_to(masks, (len(masks), self.sizes.steps, width))

    @cached_property
    def candidates(self) -> list[Candidates]:
        where, steps, keep = self.case["dropped"], self.sizes.steps, self.keep
        scales = keep / (1 - DROPOUT)
        cell = cell_recipes.cell_of(self.case, self.keras, self.sizes.features, 1)
        step, outputs = cell.step(self.weights), []
        states: cells.States = [np.zeros((len(keep), 1)) for _ in cell.state_shapes]
        for t in range(steps):
            scale = {at: scales[:, t] if at == where else 1 for at in DROPPED}
            output, (h, *memory) = step(self.row[:, t] * scale["input"], states)
            states = [h * scale["state"], *memory]
            outputs.append(output * scale["output"])
        # TensorFlow's variational mask is one for all rows, so one call shows no rate.
        shared = self.case["variational"] and self.case["rnn"] == "stock"
        return [(np.concatenate(outputs, 1), {} if shared else {"input": keep[:, 0]})]


OURS = when(rnn="composite")
RNN = Axis("rnn", ("composite", "stock"))
CELLS = ("simple_cell", "gru_cell", "lstm_cell")
SHARED_CONSTRAINTS = [
    *common.MODE_CONSTRAINTS,
    Invalid("these layers are TensorFlow's", when(rnn=RNN.values), common.off_tensorflow),
    Invalid(
        "TensorFlow's dropout wrapper is meant to refuse an LSTMCell",
        when(rnn="stock", layer="lstm_cell", wrapper=("dropout", "nested")),
    ),
]
AXES = [
    common.MODE,
    common.MODEL,
    common.KERAS_TENSORS,
    common.DENSE,
    RNN,
    Axis("entry", ("call", "fit")),
    Axis("wrapper", ("none", "dropout", "residual", "device", "nested")),
    Axis("layer", (*CELLS, "stack", "custom"), costs=layers.LAYER.costs),
    Axis("bidirectional", ("no", "concat", "ave"), OURS, {"concat": 2.3, "ave": 2.3}),
    flag("return_sequences", OURS),
    flag("return_state", OURS),
    flag("go_backwards", when(bidirectional="no")),
    flag("unroll", OURS),
    flag("stateful", OURS),
    flag("initial_state"),
    Axis("mask", ("none", "holes", "empty_row"), OURS),
    Axis("mask_source", ("masking", "argument"), common.MASKED),
    flag("zero_output_for_mask", common.MASKED),
    Axis("follows", ("nothing", "rnn"), when(return_sequences=True), {"rnn": 1.3}),
    flag("trainable", when(entry="fit", rnn="composite"), default=True),
    Axis("unknown", ("none", "both"), OURS, {"both": 1.7}),
    Axis("dtype", ("float32", "mixed_float16"), OURS),
    Axis("dtype_scope", ("layer", "global"), when(dtype="mixed_float16")),
    Axis("round_trip", ("none", "keras"), when(entry="call")),
]
CONSTRAINTS = [
    *SHARED_CONSTRAINTS,
    *layers.CONSTRAINTS,
    Invalid("the layers suite has these", when(rnn="stock", wrapper="none")),
    Invalid("the layers suite has these", when(rnn="stock", layer=("stack", "custom"))),
    Invalid("training drops at random", when(entry="fit", wrapper=("dropout", "nested"))),
    Invalid(
        "a residual needs an output as wide as the input",
        when(layer=("stack", "custom"), wrapper=("residual", "nested")),
    ),
    Invalid("a v1 model trains only Keras's own layers", when(mode="session", entry="fit")),
]
STOCK = [when(rnn="stock")]

WRAPPERS = Suite(
    Space("wrappers", AXES, CONSTRAINTS),
    Wrapped,
    goals={
        "smoke": [Goal(1, ("wrapper",))],
        # The composites suite crosses CompositeRNN's own options with the modes.
        "gate": [
            Goal(2, [axis.name for axis in AXES if axis.name != "mode"]),
            Goal(2, ("mode", "rnn", "wrapper")),
        ],
        "full": [Goal(3)],
    },
    weak=[*STOCK, when(dtype="mixed_float16")],
    rare=[when(stateful=True), when(entry="fit"), when(round_trip="keras")],
)

WRAPPER_DROPOUT = Suite(
    Space(
        "wrapper_dropout",
        [
            common.MODE,
            common.DENSE,
            RNN,
            flag("keras_tensors", default=True),
            Axis("wrapper", ("dropout",)),
            Axis("return_sequences", (True,)),
            Axis("layer", ("simple_cell", "lstm_cell")),
            Axis("dropped", DROPPED),
            flag("variational"),
        ],
        SHARED_CONSTRAINTS,
    ),
    WrappedDropped,
    goals={
        "smoke": [Goal(1, ("dropped",))],
        "gate": [Goal(2), Goal(3, ("layer", "dropped", "variational"))],
        "full": [Goal(3)],
    },
    weak=STOCK,
)
