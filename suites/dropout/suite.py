"""The axes of the `dropout` suite, how its cases are built, and what each tier covers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rnnconform.case.blueprint import Blueprint
from rnnconform.case.data import random_input
from rnnconform.case.imitation import Mistakes, with_mistakes
from rnnconform.define import Axis, Goal, Invalid, Space, Suite, flag, when
from rnnconform.define.modes import MODE_CONSTRAINTS, on_keras_2
from rnnconform.reference_impl.oracle.arrays import split
from rnnconform.reference_impl.oracle.cells import Cell
from rnnconform.reference_impl.oracle.network import Batch
from rnnconform.suites.dropout.masks import (
    RATES,
    Candidates,
    CellCandidates,
    ElementwiseCandidates,
)
from rnnconform.suites.layers import LAYERS, blueprints
from rnnconform.suites.layers.axes import STOCK_CELLS, LayerCase
from rnnconform.suites.layers.constraints import ONE_CHAIN
from rnnconform.suites.layers.layout import cells_of
from rnnconform.suites.layers.reference import Reference
from rnnconform.suites.layers.scenario import L, Sizes
from rnnconform.suites.layers.subject import Network

ROWS = 1024
GRUS = ("gru", "gru_cell")


class DropoutCase(LayerCase):
    """A training call of a tiny layer. `bare_stack` gives a stacked cell its state in no list."""

    mode = LayerCase.mode
    model = LayerCase.model
    keras_tensors = LayerCase.keras_tensors
    values = LayerCase.values
    layer = Axis(
        (
            "simple",
            "gru",
            "lstm",
            *STOCK_CELLS,
            "stack_of_one",
            "conv1d",
            "time_distributed",
            "bare_stack",
        )
    )
    dropout = Axis(("input", "recurrent", "both"))
    return_sequences = Axis((True,))
    bidirectional = Axis(
        ("no", "separate"), when(layer=layer.but("time_distributed", "bare_stack"))
    )
    unroll = flag(when(layer=layer.but("time_distributed")))
    reset_after = flag(when(layer=GRUS), default=True)
    implementation = Axis((2, 1), when(layer=(*GRUS, "lstm", "lstm_cell", "stack_of_one")))
    seed = flag()
    rate = Axis(tuple(RATES))
    units = Axis((1, 2), when(layer=("simple", "gru"), dropout="recurrent"))


CONSTRAINTS = [
    *MODE_CONSTRAINTS,
    Invalid(ONE_CHAIN, when(model="sequential", bidirectional="separate")),
    Invalid(ONE_CHAIN, when(model="sequential", layer="bare_stack")),
    Invalid("it has no state", when(layer="time_distributed", dropout=("recurrent", "both"))),
    Invalid("Keras 2's layers take no seed", when(seed=True), on_keras_2),
]


@dataclass(eq=False)
class DropoutReference(Reference):
    """Also knows what a training call could give, for each of the model's outputs."""

    candidates: list[Candidates]

    def can_give_in_training(self, index: int, rows: np.ndarray) -> bool:
        """Whether some masks explain each row of this output."""
        return self.candidates[index].explain(rows)

    def at_inference(self, index: int, got: np.ndarray) -> np.ndarray:
        """At inference nothing is dropped, so what Keras `got` plays no part."""
        return self.first.outputs[index]


class Dropped(Network[L]):
    """The program's `training` says whether a call trains."""

    call_options = ", training=training"

    @property
    def rates(self) -> dict[str, float]:
        """By the kind of dropout."""
        return RATES[str(self.case.chosen.get("rate", "low"))]

    def choose_sizes(self) -> Sizes:
        features = 1 if self.case.layer == "conv1d" else 2
        return Sizes(
            ROWS,
            steps=4,
            features=features,
            units=int(self.case.chosen.get("units", 1)),
            space=(2,),
        )

    def layer_under_test(self) -> Blueprint:
        case, rates = self.case, list(self.rates.values())
        if case.layer == "bare_stack":
            case = case.changed(layer="simple_cell")
            maker = blueprints.RecurrentMaker(case, self.keras.generation, lambda cell: [cell])
            return replace(maker, dropout_rates=rates).layer(self.sizes.units)
        if case.layer != "time_distributed":
            maker = blueprints.RecurrentMaker(case, self.keras.generation, dropout_rates=rates)
            return maker.layer(self.sizes.units)
        seed = {"seed": blueprints.DROPOUT_SEED} if self.case.seed else {}
        inner = Blueprint("layers.Dropout", {"rate": rates[0], **seed})
        return Blueprint("layers.TimeDistributed", {"layer": inner})

    def make_data(self, rows: int, steps: int) -> Batch:
        self.row = random_input(self.random, 1, steps, *self.step_shape())
        states = [np.zeros((rows, 1))] if self.case.layer == "bare_stack" else []
        return Batch(np.repeat(self.row, rows, axis=0), states=states)

    def nested(self, states: list[str]) -> str:
        return self.layout.nested_states(states, lists_a_lone_state=False)

    def bind_inputs(self) -> None:
        self.program.bind("row", self.row.astype("float32"))
        self.do(f"inputs, training = [{self.backend.tensor}(row.repeat({ROWS}, 0))], True")
        if self.data.states:
            self.do(f"inputs.append({self.backend.tensor}(np.zeros(({ROWS}, 1), 'float32')))")

    def make_reference(self, mistakes: Mistakes) -> DropoutReference:
        inference = super().make_reference(mistakes)
        cells = cells_of(inference.network.layer)
        candidates = [with_mistakes(each, mistakes) for each in self.make_candidates(cells)]
        return with_mistakes(DropoutReference(**vars(inference), candidates=candidates), mistakes)

    def make_candidates(self, outer_cells: Sequence[Cell]) -> list[Candidates]:
        """One set for each direction."""
        if self.case.layer == "time_distributed":
            return [ElementwiseCandidates(self.row, self.rates)]
        kinds = [kind for kind in self.rates if self.case.dropout in (kind, "both")]
        cells: list[Any] = [cell.every_cell()[-1] for cell in outer_cells]
        shares = split(self.weights, [cell.weight_count for cell in cells])
        return [
            CellCandidates(cell, weights, self.row, kinds, direction == 1, self.rates)
            for direction, (cell, weights) in enumerate(zip(cells, shares, strict=True))
        ]


IN_SMOKE = when(layer=DropoutCase.layer.but("simple_cell", "lstm_cell"), dropout="both", seed=True)

DROPOUT = Suite(
    Space("dropout", DropoutCase, CONSTRAINTS),
    Dropped,
    goals={
        "smoke": [
            Goal(3, ("layer", "dropout", "seed"), IN_SMOKE),
            Goal(2, ("dropout", "reset_after", "implementation"), when(dropout="both")),
            Goal(1, ("dropout", "bidirectional", "unroll", "seed", "rate", "units")),
        ],
        "gate": [Goal(2), Goal(3, ("layer", "dropout", "reset_after", "implementation"))],
        "full": [Goal(3)],
    },
    weak=[when(seed=True, mode=LayerCase.mode.but("eager"))],
    rare=[when(bidirectional="separate")],
)
DROPOUT.borrow(LAYERS)
