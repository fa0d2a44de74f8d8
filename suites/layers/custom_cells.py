"""The equations of the cells in `snippets/cells.py`, for the oracle."""

from collections.abc import Sequence

import autograd.numpy as np

from rnnconform.reference_impl.oracle.arrays import Array, Shape
from rnnconform.reference_impl.oracle.cells import Cell, States, Step
from rnnconform.reference_impl.oracle.config import CellMaker
from rnnconform.reference_impl.oracle.settings import Settings
from rnnconform.reference_impl.oracle.weights import Weight


class MinimalCell(Cell):
    """In Keras it declares no more than a cell must."""

    weight_count = 2
    state_count = 1

    def __init__(self, settings: Settings) -> None:
        self.units = settings.required("units")

    def weights(self, input_shape: Shape) -> list[Weight]:
        return _numbered([(input_shape[-1], self.units), (self.units, self.units)])

    def state_shapes(self, input_shape: Shape) -> list[Shape]:
        return [(self.units,)]

    def step_function(self, weights: Sequence[Array]) -> Step:
        def step(x: Array, states: States) -> tuple[Array, States]:
            h = np.tanh(np.dot(x, weights[0]) + np.dot(states[0], weights[1]))
            return h, [h]

        return step


class TwoStateCell(Cell):
    """Its two states differ in width, and its output is neither of them."""

    weight_count = 4
    state_count = 2

    def __init__(self, settings: Settings) -> None:
        self.units, self.outputs = settings.required("units"), settings.required("outputs")

    def weights(self, input_shape: Shape) -> list[Weight]:
        n = self.units
        return _numbered([(input_shape[-1], n), (n + 1, n), (n, n + 1), (n, self.outputs)])

    def state_shapes(self, input_shape: Shape) -> list[Shape]:
        return [(self.units,), (self.units + 1,)]

    def output_shape(self, input_shape: Shape) -> Shape:
        return (self.outputs,)

    def step_function(self, weights: Sequence[Array]) -> Step:
        def step(x: Array, states: States) -> tuple[Array, States]:
            h = np.tanh(np.dot(x, weights[0]) + np.dot(states[1], weights[1]) + states[0] / 2)
            return np.dot(h, weights[3]), [h, np.tanh(np.dot(h, weights[2]) - states[1])]

        return step


def _numbered(shapes: Sequence[Shape]) -> list[Weight]:
    return [Weight(f"w{i}", shape) for i, shape in enumerate(shapes)]


CUSTOM_CELLS: dict[str, CellMaker] = {"MinimalCell": MinimalCell, "TwoStateCell": TwoStateCell}
