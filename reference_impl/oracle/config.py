"""Makes a layer of the oracle from the plain dict that Keras serializes a layer to."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from rnnconform.reference_impl.oracle import cells, neighbours
from rnnconform.reference_impl.oracle.cells import Cell
from rnnconform.reference_impl.oracle.layer import Layer
from rnnconform.reference_impl.oracle.recurrent import Recurrent
from rnnconform.reference_impl.oracle.settings import (
    CONVENTIONS,
    CannotDescribe,
    Conventions,
    Settings,
)
from rnnconform.reference_impl.oracle.wrappers import Bidirectional, TimeDistributed

# Makes a cell from its settings. If those hold an inner `cell`, it has been made already.
CellMaker = Callable[[Settings], Cell]

CELL_OF_LAYER: dict[str, CellMaker] = {
    "SimpleRNN": cells.SimpleRNNCell,
    "GRU": cells.GRUCell,
    "LSTM": cells.LSTMCell,
    **{f"ConvLSTM{rank}D": partial(cells.ConvLSTMCell, rank=rank) for rank in (1, 2, 3)},
}
STOCK_CELLS = {f"{name}Cell": CELL_OF_LAYER[name] for name in ("SimpleRNN", "GRU", "LSTM")}
NEIGHBOURS: dict[str, Callable[[Settings], Layer]] = {
    "Masking": neighbours.Masking,
    "Embedding": neighbours.Embedding,
    "Dense": neighbours.Dense,
    "Dropout": neighbours.Dropout,
    "Reshape": neighbours.Reshape,
    "GlobalAveragePooling1D": neighbours.GlobalAveragePooling1D,
}


def from_config(
    config: Mapping[str, Any],
    generation: int | None = None,
    custom_cells: Mapping[str, CellMaker] | None = None,
) -> Layer:
    """The reference for a layer, from what `keras.layers.serialize` gives for it.

    `generation` is 2 or 3, for the Keras that the config is meant for. By default the config
    itself tells. An argument that the config leaves out has its documented default.
    `custom_cells` gives the equations of other cells, by their class names.

    Raises CannotDescribe for a layer, a cell or an activation whose equations it does not know.
    """
    generation = generation or (2 if _mentions(config, "time_major") else 3)
    return _Reader(CONVENTIONS[generation], custom_cells or {}).layer(config)


def _mentions(config: Any, argument: str) -> bool:
    if not isinstance(config, Mapping):
        return False
    return argument in config or any(_mentions(value, argument) for value in config.values())


@dataclass
class _Reader:
    conventions: Conventions
    custom_cells: Mapping[str, CellMaker]

    def layer(self, config: Any) -> Layer:
        settings = self._settings(config)
        name = settings.class_name
        if name == "Bidirectional":
            return self._bidirectional(settings)
        if name == "TimeDistributed":
            return TimeDistributed(settings, self.layer(settings.required("layer")))
        if name in NEIGHBOURS:
            return NEIGHBOURS[name](settings)
        return self._recurrent(settings)

    def _recurrent(self, settings: Settings) -> Recurrent:
        if settings.class_name == "RNN":
            return Recurrent(settings, self._cell(settings.required("cell")))
        if settings.class_name not in CELL_OF_LAYER:
            known = ", ".join([*CELL_OF_LAYER, "RNN", "Bidirectional"])
            raise CannotDescribe(
                f"The oracle knows no layer {settings.class_name}. It knows {known}."
            )
        return Recurrent(settings, CELL_OF_LAYER[settings.class_name](settings))

    def _bidirectional(self, settings: Settings) -> Bidirectional:
        forward = self._settings(settings.required("layer"))
        if settings.get("backward_layer"):
            backward = self._settings(settings.get("backward_layer"))
        else:
            reversed_direction = {"go_backwards": not forward.get("go_backwards", False)}
            backward = replace(forward, arguments={**forward.arguments, **reversed_direction})
        return Bidirectional(settings, self._recurrent(forward), self._recurrent(backward))

    def _cell(self, config: Any) -> Cell:
        if isinstance(config, list | tuple):
            return cells.StackedCells([self._cell(each) for each in config])
        settings = self._settings(config)
        if settings.class_name == "StackedRNNCells":
            return self._cell(settings.required("cells"))
        makers = {**STOCK_CELLS, **self.custom_cells}
        if settings.class_name not in makers:
            raise CannotDescribe(
                f"The oracle knows no cell {settings.class_name}. It knows {', '.join(makers)} "
                "and stacks of them. Give the equations of another in custom_cells."
            )
        if inner := settings.get("cell"):
            arguments = {**settings.arguments, "cell": self._cell(inner)}
            settings = replace(settings, arguments=arguments)
        return makers[settings.class_name](settings)

    def _settings(self, config: Any) -> Settings:
        if not isinstance(config, Mapping) or not {"class_name", "config"} <= config.keys():
            raise CannotDescribe(
                "The oracle needs a dict with a class_name and a config, which is what "
                f"keras.layers.serialize(layer) gives. It was given a {type(config).__name__}."
            )
        # A user's class may have the name of a stock one, and other equations.
        name = config["class_name"]
        if config.get("registered_name") and name not in self.custom_cells:
            name = f"{config.get('module')}.{name}"
        return Settings(name, config["config"], self.conventions)
