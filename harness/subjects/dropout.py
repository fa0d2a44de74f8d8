"""The `dropout` suite: masks are recovered exactly, by trying every one in the oracle.

The layer is tiny, and each of many rows has the same input. A row's output sequence must be what
the oracle gives under some masks that hold across steps. The masks so found give the rate.
"""

import itertools
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from rnnconform.reference_impl.oracle import cells, loop
from rnnconform.space import Axis, Case, Goal, Invalid, Space, flag, when
from rnnconform.subjects import cell_recipes as recipes
from rnnconform.subjects.common import (
    DENSE,
    KERAS_TENSORS,
    MODE,
    MODE_CONSTRAINTS,
    MODEL,
    on_keras_2,
    random_input,
)
from rnnconform.subjects.layers import GRUS, LSTMS, ONE_CHAIN
from rnnconform.subjects.network import Network, Sizes
from rnnconform.subjects.network_reference import Data
from rnnconform.subjects.parts import Code, Part, spell, split
from rnnconform.subjects.recurrent import recurrent
from rnnconform.suite import Suite

ROWS = 1024
SPACE = (2,)
RATES = {"input": recipes.DROPOUT, "recurrent": recipes.RECURRENT_DROPOUT}
Candidates = tuple[np.ndarray, dict[str, np.ndarray]]


class Dropped(Network):
    call_options = ", training=training"

    def choose_sizes(self) -> Sizes:
        return Sizes(ROWS, 4, 1 if self.case["layer"] == "conv1d" else 2, 1)

    def step_shape(self) -> tuple[int, ...]:
        return (*SPACE, 1) if self.case["layer"] == "conv1d" else (2,)

    def core(self, case: Case) -> Part:
        if case["layer"] == "time_distributed":
            seed = {"seed": recipes.DROPOUT_SEED} if case["seed"] else {}
            inner = spell("layers.Dropout", {"rate": recipes.DROPOUT, **seed})
            code = spell("layers.TimeDistributed", {"layer": Code(inner)})
            return Part(code, lambda weights, flow, mistakes: flow)
        return recurrent(case, self.keras, self.sizes.features, self.sizes.units, SPACE)

    def make_data(self, rows: int, steps: int) -> Data:
        self.row = random_input(self.random, 1, steps, *self.step_shape())
        return Data(np.repeat(self.row, rows, axis=0), None, [])

    def bind_inputs(self) -> None:
        self.program.bind("row", self.row.astype("float32"))
        self.do(f"inputs, training = [{self.backend.tensor}(row.repeat({ROWS}, 0))], True")

    def wants_gradients(self) -> bool:
        return False

    @property
    def kinds(self) -> list[str]:
        return [kind for kind in RATES if self.case["dropout"] in (kind, "both")]

    @cached_property
    def candidates(self) -> list[Candidates]:
        """For each direction: every possible output, and what the masks behind each keep."""
        if self.case["layer"] == "time_distributed":
            keep = every_mask(self.row.size)
            return [(keep * self.row.ravel() / (1 - recipes.DROPOUT), {"input": keep})]
        directions = 1 + (self.case["bidirectional"] == "separate")
        shares = split(self.weights, [len(self.weights) // directions] * directions)
        return [self._candidates(share, bool(i)) for i, share in enumerate(shares)]

    def _candidates(self, weights: Sequence[np.ndarray], backwards: bool) -> Candidates:
        cell = recipes.cell_of(self.case, self.keras, self.sizes.features, 1, SPACE)
        gates = weights[0].shape[-1]  # there is one unit
        shapes = {"input": self.step_shape(), "recurrent": cell.state_shapes[0]}
        counts = [gates * int(np.prod(shapes[kind])) for kind in self.kinds]
        bits = every_mask(sum(counts))
        keep = {
            kind: part.reshape(len(bits), gates, *shapes[kind])
            for kind, part in zip(self.kinds, np.split(bits, counts[:-1], axis=1), strict=True)
        }

        def scale(found: list[cells.Gate]) -> None:
            for i, gate in enumerate(found):
                scales = {kind: keep[kind][:, i] / (1 - RATES[kind]) for kind in keep}
                gate.input_scale = scales.get("input", 1.0)
                gate.state_scale = scales.get("recurrent", 1.0)

        x = np.repeat(self.row, len(bits), axis=0)
        states = [np.zeros((len(bits), *shape)) for shape in cell.state_shapes]
        sequence = loop.scan(cell.step(weights, scale), x, states, go_backwards=backwards).sequence
        sequence = sequence[:, ::-1] if backwards else sequence
        # Another gate's mask can be without effect, and so unknowable. The candidate's never is.
        telling = {kind: masks[:, min(2, gates - 1)] for kind, masks in keep.items()}
        return sequence.reshape(len(bits), -1), telling

    def nearest(self, direction: int, got: np.ndarray) -> np.ndarray:
        """The candidate closest to each row."""
        outputs = self.candidates[direction][0]
        rows, back = np.unique(got.reshape(ROWS, -1), axis=0, return_inverse=True)
        distances = (outputs**2).sum(1) - 2 * rows.astype(float) @ outputs.T
        return distances.argmin(1)[back.ravel()]


def every_mask(bits: int) -> np.ndarray:
    return np.array(list(itertools.product([0.0, 1.0], repeat=bits)))


LAYER = Axis(
    "layer",
    (
        "simple", "gru", "lstm", "simple_cell", "gru_cell", "lstm_cell", "stack_of_one", "conv1d",
        "time_distributed",
    ),
)  # fmt: skip
RECURRENT = when(layer=LAYER.but("time_distributed"))
AXES = [
    MODE,
    MODEL,
    KERAS_TENSORS,
    DENSE,
    LAYER,
    Axis("dropout", ("input", "recurrent", "both")),
    Axis("return_sequences", (True,)),
    Axis("bidirectional", ("no", "separate"), RECURRENT),
    flag("unroll", RECURRENT),
    flag("reset_after", when(layer=GRUS), default=True),
    Axis("implementation", (2, 1), when(layer=(*GRUS, *LSTMS))),
    flag("seed"),
]
CONSTRAINTS = [
    *MODE_CONSTRAINTS,
    Invalid(ONE_CHAIN, when(model="sequential", bidirectional="separate")),
    Invalid("it has no state", when(layer="time_distributed", dropout=("recurrent", "both"))),
    Invalid("Keras 2's layers take no seed", when(seed=True), on_keras_2),
]
IN_SMOKE = LAYER.but("simple_cell", "lstm_cell")
CELL_OPTIONS = ("layer", "dropout", "reset_after", "implementation")

DROPOUT = Suite(
    Space("dropout", AXES, CONSTRAINTS),
    Dropped,
    goals={
        "smoke": [
            Goal(3, ("layer", "dropout", "seed"), when(layer=IN_SMOKE, dropout="both", seed=True)),
            Goal(2, CELL_OPTIONS[1:], when(dropout="both")),
            Goal(1, ("dropout", "bidirectional", "unroll", "seed")),
        ],
        "gate": [Goal(2), Goal(3, CELL_OPTIONS)],
        "full": [Goal(3)],
    },
    weak=[when(seed=True, mode=MODE.but("eager"))],
    rare=[when(bidirectional="separate")],
)
