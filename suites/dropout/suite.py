"""The axes of the `dropout` suite, how its cases are built, and what each tier covers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rnnconform.case.blueprint import Blueprint
from rnnconform.case.data import random_input
from rnnconform.case.imitation import Mistakes, with_mistakes
from rnnconform.define import Axis, Goal, Invalid, Space, Suite, flag, when
from rnnconform.define.modes import MODE_CONSTRAINTS, on_keras_2
from rnnconform.reference_impl.oracle.arrays import split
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
from rnnconform.suites.layers.reference import Reference
from rnnconform.suites.layers.scenario import L, Sizes
from rnnconform.suites.layers.subject import Network

ROWS = 1024
GRUS = ("gru", "gru_cell")


class DropoutCase(LayerCase):
    """A training call of a layer with one unit."""

    mode = LayerCase.mode
    model = LayerCase.model
    keras_tensors = LayerCase.keras_tensors
    values = LayerCase.values
    layer = Axis(
        ("simple", "gru", "lstm", *STOCK_CELLS, "stack_of_one", "conv1d", "time_distributed")
    )
    dropout = Axis(("input", "recurrent", "both"))
    return_sequences = Axis((True,))
    bidirectional = Axis(("no", "separate"), when(layer=layer.but("time_distributed")))
    unroll = flag(when(layer=layer.but("time_distributed")))
    reset_after = flag(when(layer=GRUS), default=True)
    implementation = Axis((2, 1), when(layer=(*GRUS, "lstm", "lstm_cell", "stack_of_one")))
    seed = flag()


CONSTRAINTS = [
    *MODE_CONSTRAINTS,
    Invalid(ONE_CHAIN, when(model="sequential", bidirectional="separate")),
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

    def choose_sizes(self) -> Sizes:
        features = 1 if self.case.layer == "conv1d" else 2
        return Sizes(ROWS, steps=4, features=features, units=1, space=(2,))

    def layer_under_test(self) -> Blueprint:
        if self.case.layer != "time_distributed":
            return super().layer_under_test()
        seed = {"seed": blueprints.DROPOUT_SEED} if self.case.seed else {}
        inner = Blueprint("layers.Dropout", {"rate": blueprints.DROPOUT, **seed})
        return Blueprint("layers.TimeDistributed", {"layer": inner})

    def make_data(self, rows: int, steps: int) -> Batch:
        self.row = random_input(self.random, 1, steps, *self.step_shape())
        return Batch(np.repeat(self.row, rows, axis=0))

    def bind_inputs(self) -> None:
        self.program.bind("row", self.row.astype("float32"))
        self.do(f"inputs, training = [{self.backend.tensor}(row.repeat({ROWS}, 0))], True")

    def make_reference(self, mistakes: Mistakes) -> DropoutReference:
        candidates = [with_mistakes(each, mistakes) for each in self.make_candidates()]
        inference = vars(super().make_reference(mistakes))
        return with_mistakes(DropoutReference(**inference, candidates=candidates), mistakes)

    def make_candidates(self) -> list[Candidates]:
        """One set for each direction."""
        if self.case.layer == "time_distributed":
            return [ElementwiseCandidates(self.row)]
        kinds = [kind for kind in RATES if self.case.dropout in (kind, "both")]
        cells: list[Any] = [getattr(cell, "cells", [cell])[0] for cell in self.layout.cells]
        shares = split(self.weights, [cell.weight_count for cell in cells])
        return [
            CellCandidates(cell, weights, self.row, kinds, backwards=direction == 1)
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
            Goal(1, ("dropout", "bidirectional", "unroll", "seed")),
        ],
        "gate": [Goal(2), Goal(3, ("layer", "dropout", "reset_after", "implementation"))],
        "full": [Goal(3)],
    },
    weak=[when(seed=True, mode=LayerCase.mode.but("eager"))],
    rare=[when(bidirectional="separate")],
)
DROPOUT.borrow(LAYERS)
