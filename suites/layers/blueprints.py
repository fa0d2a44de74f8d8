"""Turns a case into the constructor calls of its layers.

Only arguments that differ from Keras's defaults are passed, so that the defaults are tested too.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rnnconform.case.blueprint import Blueprint, Code
from rnnconform.reference_impl.oracle.settings import CONVENTIONS
from rnnconform.suites.layers.axes import CELL_OPTIONS, CONV, NAMED_LAYERS, LayerCase

Arguments = dict[str, Any]

STOCK_NAMES = {"simple": "SimpleRNN", "gru": "GRU", "lstm": "LSTM"}
LOOP_ARGUMENTS = (
    LayerCase.return_sequences,
    LayerCase.return_state,
    LayerCase.go_backwards,
    LayerCase.stateful,
    LayerCase.unroll,
    LayerCase.zero_output_for_mask,
    LayerCase.time_major,
)
WINDOW = (2, 1, 2)  # of a convolution, cut to its rank
DROPOUT, RECURRENT_DROPOUT, DROPOUT_SEED = 0.25, 0.375, 7
ACTIVITY_REGULARIZER = Blueprint("keras.regularizers.L2", {"l2": 0.0625})
# Each weight gets another value, so that an argument given to the wrong one is seen.
INITIAL_VALUES = {"kernel": 0.125, "recurrent": -0.25, "bias": 0.375}
L2_FACTORS = {"kernel": 0.125, "recurrent": 0.25, "bias": 0.5}
MAX_NORMS = {"kernel": 0.25, "recurrent": 0.375, "bias": 0.5}


def dtype_argument(case: LayerCase) -> Arguments:
    """The `dtype` of each layer and cell under test, unless the case sets it globally."""
    return {"dtype": case.dtype} if case.dtype_scope == "layer" else {}


def outermost_arguments(case: LayerCase) -> Arguments:
    """What only the outermost layer under test is given."""
    return {"trainable": False} if case.trainable is False else {}


@dataclass
class RecurrentMaker:
    """Makes the blueprint of a case's recurrent layer."""

    case: LayerCase
    generation: int
    wrap_cell: Callable[[Any], Any] = lambda cell: cell
    uses_our_layers: bool = False  # CompositeRNN and its Bidirectional, in place of Keras's
    window: Sequence[int] = WINDOW
    dropout_rates: Sequence[float] = (DROPOUT, RECURRENT_DROPOUT)
    stack_repeats: int = 1  # how many times a stack has its two cells

    def layer(self, units: int) -> Blueprint:
        """The layer under test, in one direction or two."""
        case = self.case
        if not case.is_bidirectional:
            return self._one_direction(units).having(**outermost_arguments(case))
        arguments: Arguments = {"layer": self._one_direction(units)}
        if case.backward_layer in ("own", "wider"):
            backward = self._one_direction(units + 1 if case.backward_layer == "wider" else units)
            arguments["backward_layer"] = reversed_layer(backward)
        if case.backward_layer == "different":
            other = replace(self, case=case.changed(activation="softplus"))
            arguments["backward_layer"] = reversed_layer(other._one_direction(units))
        if case.bidirectional != "concat":
            arguments["merge_mode"] = (
                None if case.bidirectional == "separate" else case.bidirectional
            )
        arguments |= dtype_argument(case) | outermost_arguments(case)
        return Blueprint(f"{'own' if self.uses_our_layers else 'layers'}.Bidirectional", arguments)

    def _one_direction(self, units: int) -> Blueprint:
        case, layer = self.case, self.case.layer or "simple"
        arguments: Arguments = {axis.name: True for axis in LOOP_ARGUMENTS if case[axis]}
        arguments |= dtype_argument(case)
        if case.activity_regularizer:
            arguments["activity_regularizer"] = ACTIVITY_REGULARIZER
        if case.use_cudnn not in ("auto", None):
            arguments["use_cudnn"] = case.use_cudnn
        if layer in CONV:
            return self._convolutional(rank_of(case), units).having(**arguments)
        if layer in NAMED_LAYERS:
            name = STOCK_NAMES[layer]
            return Blueprint(f"layers.{name}", {"units": units, **self._options(name), **arguments})
        constructor = "own.CompositeRNN" if self.uses_our_layers else "layers.RNN"
        cell = self.wrap_cell(self._cell(layer, units))
        return Blueprint(constructor, {"cell": cell, **arguments}, behaves_like="RNN")

    def _convolutional(self, rank: int, filters: int) -> Blueprint:
        arguments = {
            "filters": filters,
            "kernel_size": tuple(self.window[:rank]),
            **self._options("ConvLSTM"),
        }
        return Blueprint(f"layers.ConvLSTM{rank}D", arguments)

    def _cell(self, layer: str, units: int) -> Blueprint | list[Blueprint]:
        dtype = dtype_argument(self.case)
        # With equal sizes, an output can be mistaken for a state of the same shape.
        sizes_are_equal = self.case.sizes in ("equal", "smallest")
        outputs = units if sizes_are_equal else units + 2
        minimal = Blueprint("MinimalCell", {"units": units, **dtype})
        two_states = Blueprint("TwoStateCell", {"units": units, "outputs": outputs, **dtype})
        match layer:
            case "minimal":
                return minimal
            case "custom":
                return two_states
            case "custom_stack":
                cells = [two_states, minimal]
            case "stack_of_one":
                cells = [self._stock_cell("LSTM", units)]
            case "stack":
                last_units = units if self.case.sizes == "equal" else units + 1
                cells = [self._stock_cell("LSTM", units), self._stock_cell("GRU", last_units)]
                cells *= self.stack_repeats
            case _:
                return self._stock_cell(STOCK_NAMES[layer.removesuffix("_cell")], units)
        return Blueprint("layers.StackedRNNCells", {"cells": cells, **dtype}) if dtype else cells

    def _stock_cell(self, name: str, units: int) -> Blueprint:
        arguments = {"units": units, **self._options(name), **dtype_argument(self.case)}
        return Blueprint(f"layers.{name}Cell", arguments)

    def _options(self, kind: str) -> Arguments:
        """The arguments that a stock layer shares with its cell."""
        case, given = self.case, {}
        for option in CELL_OPTIONS:
            default = option.default
            if kind == "ConvLSTM" and option is LayerCase.recurrent_activation:
                default = CONVENTIONS[self.generation].convolution_gate
            if kind in option.cells and case[option] not in (default, None):
                value = case[option]
                given[option.name] = (value,) * rank_of(case) if option.per_axis else value
        if case.dropout in ("input", "both"):
            given["dropout"] = self.dropout_rates[0]
        if case.dropout in ("recurrent", "both"):
            given["recurrent_dropout"] = self.dropout_rates[1]
        if case.seed:
            given["seed"] = DROPOUT_SEED
        if case.initializers:
            given |= _for_each_weight("initializer", "Constant", "value", INITIAL_VALUES)
        if case.regularizers:
            given |= _for_each_weight("regularizer", "L2", "l2", L2_FACTORS)
        if case.constraints:
            given |= _for_each_weight("constraint", "MaxNorm", "max_value", MAX_NORMS)
        return given


def reversed_layer(layer: Blueprint) -> Blueprint:
    """The same layer, running in the other direction."""
    return layer.having(go_backwards=not layer.arguments.get("go_backwards"))


def _for_each_weight(role: str, name: str, argument: str, values: Mapping[str, float]) -> Arguments:
    return {
        f"{weight}_{role}": Blueprint(f"keras.{role}s.{name}", {argument: value})
        for weight, value in values.items()
    }


def rank_of(case: LayerCase) -> int:
    """The number of spatial axes of the layer's input."""
    return CONV.index(case.layer) + 1 if case.layer in CONV else 0


def padding_of(case: LayerCase) -> float:
    """The value that marks a step as padding. No random input has it."""
    return {"masking_inf": float("inf"), "masking_value": -2.0}.get(case.mask_source, 0)


def sources(
    case: LayerCase, features: int, step_shape: Sequence[int], vocabulary: int
) -> dict[str, Blueprint]:
    """The layers that make the mask, by their names in the program."""
    table = {"input_dim": vocabulary, "output_dim": features, "mask_zero": True}
    embedding = Blueprint("layers.Embedding", table)
    match case.mask_source:
        case "masking":
            return {"source": Blueprint("layers.Masking")}
        case "masking_inf" | "masking_value":
            return {"source": Blueprint("layers.Masking", {"mask_value": padding_of(case)})}
        case "nested":
            dense = Blueprint("layers.Dense", {"units": features})
            chain = [Blueprint("layers.Masking"), dense, Blueprint("layers.Dropout", {"rate": 0.0})]
            any_input = Code(f"keras.Input({(None, *step_shape)})")
            return {"source": Blueprint("keras.Sequential", {"layers": [any_input, *chain]})}
        case "embedding":
            return {"source": embedding}
        case "merge" | "concatenate":
            merge = Blueprint("layers.Add" if case.mask_source == "merge" else "layers.Concatenate")
            return {"left": embedding, "right": embedding, "merge": merge}
    return {}


def follower(case: LayerCase, units: int) -> dict[str, Blueprint]:
    """The layer that reads the output and its mask, by its name in the program."""
    match case.follows:
        case "rnn":
            return {"follower": Blueprint("layers.SimpleRNN", {"units": units})}
        case "pooling":
            return {"follower": Blueprint("layers.GlobalAveragePooling1D")}
    return {}


def given_arguments(made: Blueprint | Sequence[Blueprint]) -> Iterator[tuple[str, Arguments]]:
    """What a layer and each one inside it were given, by the attributes that lead there."""
    if isinstance(made, Sequence):
        for i, cell in enumerate(made):
            yield from _under(f".cells[{i}]", cell)
        return
    own = dict(made.arguments)
    if made.class_name == "StackedRNNCells":
        yield from given_arguments(own["cells"])
        return
    cell, layer, backward = (own.pop(name, None) for name in ("cell", "layer", "backward_layer"))
    yield "", own
    if cell:
        yield from _under(".cell", cell)
    elif made.class_name == "Bidirectional":
        backward = backward or reversed_layer(layer)
        for path, arguments in [
            *_under(".forward_layer", layer),
            *_under(".backward_layer", backward),
        ]:
            arguments.pop("zero_output_for_mask", None)  # the wrapper decides this for itself
            yield path, arguments
    elif made.class_name in STOCK_NAMES.values() or made.class_name.startswith("ConvLSTM"):
        of_layer = [axis.name for axis in LOOP_ARGUMENTS]
        of_layer += ["activity_regularizer", "use_cudnn", "trainable"]
        yield (
            ".cell",
            {name: value for name, value in made.arguments.items() if name not in of_layer},
        )


def _under(path: str, made: Any) -> list[tuple[str, Arguments]]:
    return [(path + rest, arguments) for rest, arguments in given_arguments(made)]
