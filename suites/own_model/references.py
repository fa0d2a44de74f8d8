"""The oracle's account of a user's layer, and the case of the matrix that it resembles."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from rnnconform.reference_impl import oracle
from rnnconform.reference_impl.oracle.arrays import Array
from rnnconform.reference_impl.oracle.cells import Cell, States, Step
from rnnconform.reference_impl.oracle.layer import Layer
from rnnconform.reference_impl.oracle.recurrent import Recurrent
from rnnconform.reference_impl.oracle.scan import Scan
from rnnconform.reference_impl.oracle.settings import CONVENTIONS, Settings
from rnnconform.reference_impl.oracle.wrappers import Bidirectional
from rnnconform.reports.results import Value
from rnnconform.suites.layers import LAYERS
from rnnconform.suites.layers.blueprints import LOOP_ARGUMENTS, STOCK_NAMES
from rnnconform.suites.own_cell.stepping import Stepper
from rnnconform.suites.own_model.tools import Tools
from rnnconform.suites.time_distributed import TIME_DISTRIBUTED

LAYER_VALUES = {
    **{name: value for value, name in STOCK_NAMES.items()},
    **{f"{name}Cell": f"{value}_cell" for value, name in STOCK_NAMES.items()},
    **{f"ConvLSTM{rank}D": f"conv{rank}d" for rank in (1, 2, 3)},
    "StackedRNNCells": "stack",
}


class ByHand(Cell):
    """A cell whose equations only its own code knows."""

    weight_count = 0

    def __init__(self, cell: Any, rows: int, tools: Tools) -> None:
        self.stepper = Stepper(tools.scratch, cell, is_composite=False)
        self.initial = self.stepper.initial_state(rows)
        self.initial_arrays = [tools.numpy(state) for state in tools.flatten(self.initial)]
        self.state_count = len(self.initial_arrays)

    def step_function(self, weights: Sequence[Array]) -> Step:
        def step(x: Array, states: States) -> tuple[Array, States]:
            (output,), states = self.stepper.step(x, states, like=self.initial)
            return output, states

        return step


class SteppedByHand(Recurrent):
    """The oracle's loop around such a cell."""

    cell: ByHand

    def start(self, x: Array) -> list[Array]:
        return self.cell.initial_arrays


def described(layer: Any, stored: Mapping[str, Any], rows: int, tools: Tools) -> Layer | None:
    """The layer's equations, from the file's config if there is one. None if nobody knows them."""
    with suppress(oracle.CannotDescribe, NotImplementedError):  # a cell may have no get_config
        if config := stored.get(layer.name):
            return oracle.from_config(config)
        return oracle.from_config(tools.keras.layers.serialize(layer), tools.generation)
    directions = tools.directions(layer)
    if not tools.is_recurrent(layer) or not all(map(_has_stock_call, [layer, *directions])):
        return None
    conventions = CONVENTIONS[tools.generation]
    loops = []
    for each in directions:
        options = {axis.name: getattr(each, axis.name, False) for axis in LOOP_ARGUMENTS}
        settings = Settings("RNN", options, conventions)
        loops.append(SteppedByHand(settings, ByHand(each.cell, rows, tools)))
    if len(loops) == 1:
        return loops[0]
    merging = Settings("Bidirectional", {"merge_mode": layer.merge_mode}, conventions)
    return Bidirectional(merging, *loops)


def _has_stock_call(layer: Any) -> bool:
    return type(layer).call.__module__.startswith(("keras.", "tf_keras."))


def follow(loop: Recurrent, outputs: np.ndarray) -> None:
    """Makes each step of the loop start from the output that Keras gave at the step before.

    A trained layer can amplify rounding without bound. Guided so, the oracle judges one step at a
    time. An LSTM's memory needs no guide, since its forget gate lets no error grow.
    """
    scan = loop.scan

    def guided_scan(step: Step, x: Array, states: States, mask: Array | None) -> Scan:
        given = iter(np.moveaxis(outputs, 1, 0).astype(x.dtype))

        def guided(x: Array, states: States) -> tuple[Array, States]:
            output, states = step(x, states)
            by_keras = next(given)
            return output, [by_keras if state is output else state for state in states]

        return scan(guided, x, states, mask)

    vars(loop)["scan"] = guided_scan


def resembling(layer: Any, tools: Tools, **how_it_is_used: Value) -> str:
    """The id of the case whose rules and imitated faults apply to this layer."""
    chosen: dict[str, Value] = dict(how_it_is_used)
    if layer.dtype_policy.name != tools.keras.mixed_precision.global_policy().name:
        chosen["dtype"] = layer.dtype_policy.name.partition("_from_")[0]
    if not tools.is_recurrent(layer):
        space = TIME_DISTRIBUTED.space
        return space.id_of(space.case(chosen))
    first, *others = tools.directions(layer)
    cell = type(getattr(first, "cell", None)).__name__
    chosen["layer"] = LAYER_VALUES.get(type(first).__name__) or LAYER_VALUES.get(cell, "custom")
    chosen |= {axis.name: True for axis in LOOP_ARGUMENTS if getattr(first, axis.name, False)}
    if others:
        chosen["bidirectional"] = layer.merge_mode or "separate"
    if chosen.get("dtype") == "bfloat16":
        chosen["dtype"] = "mixed_bfloat16"
    return LAYERS.space.id_of(LAYERS.space.case(chosen))
