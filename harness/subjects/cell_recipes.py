"""The cells of the matrix: their arguments, their weights and their equations."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import autograd.numpy as np

from rnnconform.adapters.generations import Keras2, Keras3
from rnnconform.reference_impl.oracle import activations, cells
from rnnconform.reference_impl.oracle.activations import Array
from rnnconform.reference_impl.oracle.convolution import convolve
from rnnconform.space import Case
from rnnconform.subjects.parts import Arguments, Code, Weight, spell, split

GATES = {"SimpleRNN": 1, "GRU": 3, "LSTM": 4}
WINDOW, SPACE = (2, 1, 2), (5, 2, 3)  # of a convolution, cut to its rank
RANKS = {"conv1d": 1, "conv2d": 2, "conv3d": 3}
DROPOUT, RECURRENT_DROPOUT, DROPOUT_SEED = 0.25, 0.375, 7

# Each weight gets another value, so that an argument given to the wrong one is seen.
WEIGHTS = ("kernel", "recurrent", "bias")
INITIAL = dict(zip(WEIGHTS, (0.125, -0.25, 0.375), strict=True))
L2 = dict(zip(WEIGHTS, (0.125, 0.25, 0.5), strict=True))
MAX_NORM = dict(zip(WEIGHTS, (0.25, 0.375, 0.5), strict=True))

Scale = Callable[[list[cells.Gate]], None]  # gives the gates their dropout masks


@dataclass
class Cell:
    name: str  # of the class, without "Cell"
    arguments: Arguments
    weights: Sequence[Weight]
    state_shapes: Sequence[tuple[int, ...]]
    state_nest: str
    width: int
    step: Callable[..., cells.Step]  # from the weights
    code: str
    settings: Mapping[str, Arguments] = field(default_factory=dict)
    definitions: str = ""


def dtype_argument(case: Case) -> Arguments:
    return {"dtype": case["dtype"]} if case["dtype_scope"] == "layer" else {}


def _arguments(name: str, case: Case, keras: Keras2 | Keras3) -> dict[str, Any]:
    """Only those that differ from Keras's defaults, so that the defaults are tested too."""
    defaults: dict[str, Any] = {"activation": "tanh", "use_bias": True}
    if name != "SimpleRNN":
        defaults["recurrent_activation"] = "sigmoid" if name in GATES else keras.convolution_gate
    if name == "GRU":
        defaults["reset_after"] = True
    elif name != "SimpleRNN":
        defaults["unit_forget_bias"] = True
    if name in ("GRU", "LSTM"):
        defaults["implementation"] = 2
    else:
        defaults |= {"padding": "valid", "strides": 1, "dilation_rate": 1}
        defaults["data_format"] = "channels_last"
    given: dict[str, Any] = {k: case[k] for k, v in defaults.items() if case[k] not in (v, None)}
    if case["dropout"] in ("input", "both"):
        given["dropout"] = DROPOUT
    if case["dropout"] in ("recurrent", "both"):
        given["recurrent_dropout"] = RECURRENT_DROPOUT
    if case["seed"]:
        given["seed"] = DROPOUT_SEED
    for axis, argument, constructor, values in [
        ("initializers", "initializer", "Constant", INITIAL),
        ("regularizers", "regularizer", "L2", L2),
        ("constraints", "constraint", "MaxNorm", MAX_NORM),
    ]:
        for weight in WEIGHTS if case[axis] else ():
            given[f"{weight}_{argument}"] = Code(f"keras.{axis}.{constructor}({values[weight]})")
    return given | dict(dtype_argument(case))


def _weights(case: Case, shapes: Sequence[tuple[int, ...]], forgets: bool) -> list[Weight]:
    def describe(name: str, shape: tuple[int, ...]) -> Weight:
        weight = Weight(name, shape)
        if case["initializers"] or name == "bias":
            weight.initial = np.full(shape, INITIAL[name] if case["initializers"] else 0.0)
            if name == "bias" and forgets and case["unit_forget_bias"] is not False:
                weight.initial[shape[0] // 4 : shape[0] // 2] = 1
        if case["regularizers"]:
            weight.penalty = lambda w: L2[name] * np.sum(w**2)
        if case["constraints"]:
            weight.constraint = lambda w: _within_norm(w, MAX_NORM[name])
        return weight

    used = shapes[:2] if case["use_bias"] is False else shapes
    return [describe(*each) for each in zip(WEIGHTS, used, strict=False)]


def _within_norm(weight: Array, limit: float) -> Array:
    norms = np.sqrt(np.sum(weight**2, axis=0, keepdims=True))
    return weight * np.minimum(norms, limit) / (norms + 1e-7)  # MaxNorm adds Keras's epsilon


def _functions(case: Case, keras: Keras2 | Keras3) -> list[activations.Activation]:
    gate = keras.convolution_gate if case["layer"] in RANKS else "sigmoid"
    names = case["activation"] or "tanh", case["recurrent_activation"] or gate
    return [activations.named(str(name), keras.hard_sigmoid_slope) for name in names]


def stock(name: str, case: Case, keras: Keras2 | Keras3, features: int, units: int) -> Cell:
    count, (activation, squash) = GATES[name], _functions(case, keras)
    reset_after = name == "GRU" and case["reset_after"] is not False
    wide = count * units
    shapes = [(features, wide), (units, wide), (2, wide) if reset_after else (wide,)]

    def step(weights: Sequence[Array], scale: Scale = lambda gates: None) -> cells.Step:
        scale(gates := cells.gates(count, *weights))
        if name == "GRU":
            return cells.gru(gates, activation, squash, reset_after)
        return (
            cells.lstm(gates, activation, squash) if count == 4 else cells.simple(gates, activation)
        )

    arguments = {"units": units, **_arguments(name, case, keras)}
    states = 2 if name == "LSTM" else 1
    return Cell(
        name, arguments, _weights(case, shapes, name == "LSTM"), [(units,)] * states,
        "[{}, {}]" if states == 2 else keras.lone_state, units, step,
        spell(f"layers.{name}Cell", arguments), {"": arguments},
    )  # fmt: skip


def convolutional(
    case: Case, keras: Keras2 | Keras3, features: int, filters: int, space: Sequence[int]
) -> Cell:
    rank, (activation, squash) = len(space), _functions(case, keras)
    window = tuple(min(pair) for pair in zip(WINDOW, space, strict=False))
    of_input = functools.partial(
        convolve,
        stride=int(case["strides"] or 1),
        dilation=int(case["dilation_rate"] or 1),
        padding=str(case["padding"] or "valid"),
    )
    state = of_input(np.zeros((1, *space, 1)), np.zeros((*window, 1, filters))).shape[1:]
    first = case["data_format"] == "channels_first"

    def step(weights: Sequence[Array], scale: Scale = lambda gates: None) -> cells.Step:
        scale(gates := cells.gates(4, *weights))
        for gate in gates:
            gate.input_product, gate.state_product = of_input, convolve
        channels_last = cells.lstm(gates, activation, squash)

        def channels_first(x: Array, states: cells.States) -> tuple[Array, cells.States]:
            _, new = channels_last(np.moveaxis(x, 1, -1), [np.moveaxis(s, 1, -1) for s in states])
            new = [np.moveaxis(s, -1, 1) for s in new]
            return new[0], new

        return channels_first if first else channels_last

    name = f"ConvLSTM{rank}D"
    arguments = {"filters": filters, "kernel_size": window, **_arguments(name, case, keras)}
    for each in {"strides", "dilation_rate"} & arguments.keys():
        arguments[each] = (arguments[each],) * rank
    shapes = [(*window, features, 4 * filters), (*window, filters, 4 * filters), (4 * filters,)]
    state = (filters, *state[:-1]) if first else state
    weights = _weights(case, shapes, forgets=True)
    return Cell(name, arguments, weights, [state] * 2, "[{}, {}]", filters, step, "")


def stacked(members: Sequence[Cell], case: Case) -> Cell:
    def step(weights: Sequence[Array], *scales: Scale) -> cells.Step:
        shares = split(weights, [len(cell.weights) for cell in members])
        steps = [
            cell.step(share, *scales[i : i + 1])
            for i, (cell, share) in enumerate(zip(members, shares, strict=True))
        ]
        return cells.stack(steps, [len(cell.state_shapes) for cell in members])

    listed = Code(f"[{', '.join(cell.code for cell in members)}]")
    if dtype := dtype_argument(case):
        listed = spell("layers.StackedRNNCells", {"cells": listed, **dtype})
    return Cell(
        "", {}, [weight for cell in members for weight in cell.weights],
        [shape for cell in members for shape in cell.state_shapes],
        f"[{', '.join(cell.state_nest for cell in members)}]", members[-1].width, step, listed,
        {f".cells[{i}]": cell.arguments for i, cell in enumerate(members)},
        "".join(cell.definitions for cell in members),
    )  # fmt: skip


CUSTOM = """\
@keras.utils.register_keras_serializable()
class {name}(layers.Layer):
    def __init__(self, units, **kwargs):
        super().__init__(**kwargs)
        self.units = units
        {sizes}
    def build(self, shape):
        features, units = shape[-1], self.units
        self.w = [self.add_weight(name=f"w{{i}}", shape=s) for i, s in enumerate({shapes})]
        self.built = True
    def call(self, x, states):
        w, tanh = [{cast}(w, x.dtype) for w in self.w], keras.activations.tanh
        {step}
    def get_config(self):
        return dict(super().get_config(), units=self.units)
"""


def custom(case: Case, keras: Keras2 | Keras3, features: int, units: int) -> Cell:
    """`minimal` declares no more than it must. `custom` has an output that is no state."""

    def minimal(w: Sequence[Array]) -> cells.Step:
        return cells.simple(cells.gates(1, *w))

    def two_states(w: Sequence[Array]) -> cells.Step:
        def step(x: Array, states: cells.States) -> tuple[Array, cells.States]:
            h = np.tanh(np.dot(x, w[0]) + np.dot(states[1], w[1]) + states[0] / 2)
            return np.dot(h, w[3]), [h, np.tanh(np.dot(h, w[2]) - states[1])]

        return step

    if case["layer"] == "minimal":
        name, step, widths, width = "MinimalCell", minimal, [units], units
        shapes = [(features, units), (units, units)]
        text = {
            "sizes": "self.state_size = units",
            "shapes": "[(features, units), (units, units)]",
            "step": "h = tanh(x @ w[0] + states[0] @ w[1])\n        return h, [h]",
        }
    else:
        # With equal sizes the output has the shape of the first state, and can be taken for it.
        extra = 0 if case["sizes"] in ("equal", "smallest") else 2
        name, step, widths, width = "TwoStateCell", two_states, [units, units + 1], units + extra
        shapes = [(features, units), (units + 1, units), (units, units + 1), (units, width)]
        text = {
            "sizes": f"self.state_size, self.output_size = [units, units + 1], units + {extra}",
            "shapes": "[(features, units), (units + 1, units), (units, units + 1), "
            "(units, self.output_size)]",
            "step": "h = tanh(x @ w[0] + states[1] @ w[1] + states[0] / 2)\n"
            "        return h @ w[3], [h, tanh(h @ w[2] - states[1])]",
        }
    arguments = {"units": units, **dtype_argument(case)}
    return Cell(
        "", arguments, [Weight(f"w{i}", shape) for i, shape in enumerate(shapes)],
        [(size,) for size in widths], f"[{', '.join('{}' for _ in widths)}]", width, step,
        spell(name, arguments), {"": arguments}, CUSTOM.format(name=name, cast=keras.cast, **text),
    )  # fmt: skip


def cell_of(
    case: Case, keras: Keras2 | Keras3, features: int, units: int, space: Sequence[int] = SPACE
) -> Cell:
    kind = str(case["layer"] or "simple")
    if kind in RANKS:
        return convolutional(case, keras, features, units, space[: RANKS[kind]])
    if kind in ("minimal", "custom"):
        return custom(case, keras, features, units)
    if kind == "custom_stack":
        first = custom(Case(case, layer="custom"), keras, features, units)
        last = custom(Case(case, layer="minimal"), keras, first.width, units)
        return stacked([first, replace(last, state_nest=keras.lone_state)], case)
    if kind.startswith("stack"):
        members = [stock("LSTM", case, keras, features, units)]
        if kind == "stack":
            members.append(stock("GRU", case, keras, units, units + (case["sizes"] != "equal")))
        return stacked(members, case)
    name = {"lstm": "LSTM", "gru": "GRU", "simple": "SimpleRNN"}[kind.removesuffix("_cell")]
    return stock(name, case, keras, features, units)
