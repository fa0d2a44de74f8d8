"""The layers of a case's network, and the oracle's account of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rnnconform.case.blueprint import Blueprint
from rnnconform.case.imitation import Mistakes, with_mistakes
from rnnconform.reference_impl import oracle
from rnnconform.reference_impl.oracle.arrays import Shape
from rnnconform.reference_impl.oracle.cells import Cell, StackedCells
from rnnconform.reference_impl.oracle.config import CellMaker
from rnnconform.reference_impl.oracle.layer import Layer
from rnnconform.reference_impl.oracle.neighbours import Chain, Merged
from rnnconform.reference_impl.oracle.network import Network
from rnnconform.reference_impl.oracle.recurrent import Recurrent
from rnnconform.reference_impl.oracle.weights import Weight


def cells_of(layer: Layer) -> list[Cell]:
    """The cell of each direction of a layer of the oracle."""
    return [each.cell for each in layer.every_layer() if isinstance(each, Recurrent)]


@dataclass
class Layout:
    """The blueprints by their names in the program, in order. `rnn` is the layer under test."""

    blueprints: Mapping[str, Blueprint]
    step_shape: Shape  # of one step of one row, as `rnn` receives it
    generation: int
    custom_cells: Mapping[str, CellMaker]

    def layer(self, name: str = "rnn") -> Layer:
        """A new layer of the oracle, which the caller may give mistakes."""
        blueprint = self.blueprints[name]
        if blueprint.class_name != "Sequential":
            return self._from(blueprint)
        _input, *layers = blueprint.arguments["layers"]
        chained = [self._from(each) for each in layers]
        return Chain(chained[0].settings, chained)

    def _from(self, blueprint: Blueprint) -> Layer:
        return oracle.from_config(blueprint.config, self.generation, self.custom_cells)

    @cached_property
    def weights(self) -> dict[str, list[Weight]]:
        """Describes the weights of each layer."""
        shape = (1, 1, *self.step_shape)
        described: dict[str, list[Weight]] = {}
        for name in self.blueprints:
            if name == "follower":  # which reads the output, so one step is run to find its shape
                zeros = [np.zeros(weight.shape) for weight in described["rnn"]]
                shape = self.layer()(np.zeros(shape), zeros).outputs[0].shape
            described[name] = [] if name == "merge" else self.layer(name).weights(shape)
        return described

    @cached_property
    def state_shapes(self) -> list[Shape]:
        """The shapes of the states of `rnn`, without the batch."""
        return [shape[1:] for shape in self.layer().state_shapes((1, 1, *self.step_shape))]

    @cached_property
    def cells(self) -> list[Cell]:
        """The cell of each direction."""
        return cells_of(self.layer())

    def nested_states(self, states: list[str], lists_a_lone_state: bool) -> str:
        """Program text that arranges a flat list of states as Keras wants them."""
        remaining, parts = iter(states), []
        for cell in self.cells:
            if not isinstance(cell, StackedCells):
                parts += [next(remaining) for _ in range(cell.state_count)]
                continue
            for member in cell.cells:
                own = ", ".join(next(remaining) for _ in range(member.state_count))
                parts.append(f"[{own}]" if member.state_count > 1 or lists_a_lone_state else own)
        return f"[{', '.join(parts)}]"

    def network(self, mistakes: Mistakes, loss_per_sequence: bool) -> Network:
        """The oracle's network. The layer that follows the one under test never errs."""
        layer = self.layer()
        cells = [each for cell in cells_of(layer) for each in cell.every_cell()]
        for each in [*layer.every_layer(), *cells]:
            with_mistakes(each, mistakes)
        before = None
        if "source" in self.blueprints:
            before = with_mistakes(self.layer("source"), mistakes)
        if "merge" in self.blueprints:
            before = Merged(
                self.blueprints["merge"].class_name, [self.layer("left"), self.layer("right")]
            )
        after = self.layer("follower") if "follower" in self.blueprints else None
        described = [
            [weight for name in names for weight in self.weights.get(name, [])]
            for names in (["source", "left", "right"], ["rnn"], ["follower"])
        ]
        return with_mistakes(Network(before, layer, after, described, loss_per_sequence), mistakes)
