"""What `large` and `ranges` share: weights that a case can tune, and float32's own drift."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rnnconform.define import Goal
from rnnconform.define.axes import Condition
from rnnconform.reference_impl.oracle.arrays import split
from rnnconform.reference_impl.oracle.cells import Cell
from rnnconform.suites.layers.reference import Reference
from rnnconform.suites.layers.scenario import L
from rnnconform.suites.layers.subject import Network

BORROWED_CHECKS = ["outputs", "final_states", "gradients"]


class Drifting(Network[L]):
    """Where the reference itself drifts in float32, Keras may drift as far."""

    def make_in_float32(self) -> Reference:
        return self.reference.in_float32()

    def cells_with(self, weights: Sequence[np.ndarray]) -> list[tuple[Any, list[np.ndarray]]]:
        """Each cell that is no stack, with its share of the layer's weights."""
        every = [each for cell in self.layout.cells for each in cell.every_cell()]
        cells: list[Cell] = [cell for cell in every if not cell.inner_cells()]
        return list(zip(cells, split(weights, [cell.weight_count for cell in cells]), strict=True))


def pairs_with(axis: str, others: Sequence[str], among: Condition) -> list[Goal]:
    """Goals that pair one axis with each of the others, and not those with each other."""
    return [Goal(2, (axis, other), among) for other in others]
