"""Recovers dropout masks from a layer's outputs, by trying every possible mask in the oracle.

That is feasible because the layer is tiny. Each of many rows has the same input, so a row's
output depends only on its masks, and the masks of all the rows give the rate.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from rnnconform.case.compare import TOLERANCES, difference
from rnnconform.reference_impl.oracle.cells import Step, StockCell
from rnnconform.reference_impl.oracle.scan import scan
from rnnconform.suites.layers.blueprints import DROPOUT, RECURRENT_DROPOUT

# By the value of the axis `rate`, and then by the kind of dropout.
RATES = {
    "low": {"input": DROPOUT, "recurrent": RECURRENT_DROPOUT},
    "high": {"input": 0.75, "recurrent": 0.625},
}
TOLERANCE = TOLERANCES["float32"].values


def every_mask(bits: int) -> np.ndarray:
    """All the ways to keep or drop so many values, one in each row."""
    return np.array(list(itertools.product([0.0, 1.0], repeat=bits)))


class Candidates:
    """Every output sequence that one row could have, and the masks behind each."""

    outputs: np.ndarray  # (candidates, the sequence flattened)
    kept: dict[str, np.ndarray]  # by the kind of dropout, what each candidate's mask keeps
    rates: Mapping[str, float] = RATES["low"]

    def draws(self, by_gate: bool) -> tuple[np.ndarray, np.ndarray]:
        """What each candidate keeps, by independent draws, and each candidate's probability.

        Unless `by_gate`, all the gates of a cell share one mask.
        """
        return _with_chances(self.kept, self.rates)

    def fitting(self, rows: np.ndarray) -> np.ndarray:
        """For each row, which candidates give it. Masks with no effect make that several."""
        rows = rows.reshape(len(rows), -1).astype(float)
        squares = (rows**2).sum(1)[:, None] + (self.outputs**2).sum(1) - 2 * rows @ self.outputs.T
        return squares < rows.shape[1] * (TOLERANCE * (1 + np.abs(rows).max())) ** 2

    def nearest(self, rows: np.ndarray) -> np.ndarray:
        """The number of the candidate that is closest to each row."""
        distinct, back = np.unique(rows.reshape(len(rows), -1), axis=0, return_inverse=True)
        distances = (self.outputs**2).sum(1) - 2 * distinct.astype(float) @ self.outputs.T
        return distances.argmin(1)[back.ravel()]

    def explain(self, rows: np.ndarray) -> bool:
        """Whether each row is one of the candidates. Which one is a matter of chance."""
        flat = rows.reshape(len(rows), -1)
        if flat.shape[1] != self.outputs.shape[1]:
            return False
        return not difference(flat, self.outputs[self.nearest(rows)], TOLERANCE)


def _with_chances(
    masks: Mapping[str, np.ndarray], rates: Mapping[str, float]
) -> tuple[np.ndarray, np.ndarray]:
    flat = {kind: each.reshape(len(each), -1) for kind, each in masks.items()}
    chances = [np.where(each, 1 - rates[kind], rates[kind]).prod(1) for kind, each in flat.items()]
    return np.concatenate(list(flat.values()), axis=1), np.prod(chances, axis=0)


class ElementwiseCandidates(Candidates):
    """For TimeDistributed around Dropout, which drops each value of each step by itself."""

    def __init__(self, row: np.ndarray, rates: Mapping[str, float]) -> None:
        keep = every_mask(row.size)
        self.outputs = keep * row.ravel() / (1 - rates["input"])
        self.kept, self.rates = {"input": keep}, rates


@dataclass(eq=False)
class CellCandidates(Candidates):
    """For a cell of one or two units. Each gate may have its own masks, for all the steps."""

    cell: StockCell
    weights: Sequence[np.ndarray]
    row: np.ndarray  # (1, steps, ...)
    kinds: Sequence[str]
    backwards: bool
    rates: Mapping[str, float] = field()

    @cached_property
    def masks(self) -> dict[str, np.ndarray]:
        """By the kind of dropout, an array of (candidates, gates, ...)."""
        step_shape, gates = self.row.shape[2:], self.cell.gate_count
        shapes = {"input": step_shape, "recurrent": self.cell.state_shapes(step_shape)[0]}
        counts = [gates * int(np.prod(shapes[kind])) for kind in self.kinds]
        bits = every_mask(sum(counts))
        parts = zip(self.kinds, np.split(bits, counts[:-1], axis=1), strict=True)
        return {kind: part.reshape(len(bits), gates, *shapes[kind]) for kind, part in parts}

    def draws(self, by_gate: bool) -> tuple[np.ndarray, np.ndarray]:
        if by_gate:
            return _with_chances(self.masks, self.rates)
        bits, chances = super().draws(by_gate)
        shared = [(m == m[:, :1]).reshape(len(m), -1).all(1) for m in self.masks.values()]
        return bits, chances * np.all(shared, axis=0)

    def step_with(self, masks: dict[str, np.ndarray]) -> Step:
        """The cell's step on a batch in which each row has one candidate's masks."""
        gates = self.cell.gates(self.weights)
        for i, gate in enumerate(gates):
            scales = {kind: masks[kind][:, i] / (1 - self.rates[kind]) for kind in masks}
            gate.input_dropout = scales.get("input", 1.0)
            gate.state_dropout = scales.get("recurrent", 1.0)
        return self.cell.step_through(gates)

    @cached_property
    def outputs(self) -> np.ndarray:  # type: ignore[override]
        """Each candidate's sequence, in the order of the input."""
        count = len(self.masks[self.kinds[0]])
        states = [np.zeros((count, *shape)) for shape in self.cell.state_shapes(self.row.shape[2:])]
        x = np.repeat(self.row, count, axis=0)
        sequence = scan(self.step_with(self.masks), x, states, None, self.backwards).sequence
        return (sequence[:, ::-1] if self.backwards else sequence).reshape(count, -1)

    @cached_property
    def kept(self) -> dict[str, np.ndarray]:  # type: ignore[override]
        """The masks of one gate, from which the rate is measured."""
        # Another gate's mask can have no effect, and so be unknowable. This gate's always shows.
        telling_gate = min(2, self.cell.gate_count - 1)
        return {kind: masks[:, telling_gate] for kind, masks in self.masks.items()}
