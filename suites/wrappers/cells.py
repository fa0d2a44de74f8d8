"""The equations of the cell wrappers at inference, for the oracle."""

from collections.abc import Sequence

from rnnconform.reference_impl.oracle.arrays import Array, Shape
from rnnconform.reference_impl.oracle.cells import Cell, States, Step
from rnnconform.reference_impl.oracle.config import CellMaker
from rnnconform.reference_impl.oracle.settings import Settings
from rnnconform.reference_impl.oracle.weights import Weight


class ResidualWrapper(Cell):
    """Adds the input to the inner cell's output."""

    def __init__(self, settings: Settings) -> None:
        self.cell: Cell = settings.required("cell")
        self.weight_count, self.state_count = self.cell.weight_count, self.cell.state_count

    def inner_cells(self) -> Sequence[Cell]:
        return (self.cell,)

    def weights(self, input_shape: Shape) -> list[Weight]:
        return self.cell.weights(input_shape)

    def state_shapes(self, input_shape: Shape) -> list[Shape]:
        return self.cell.state_shapes(input_shape)

    def step_function(self, weights: Sequence[Array]) -> Step:
        inner_step = self.cell.step_function(weights)

        def step(x: Array, states: States) -> tuple[Array, States]:
            output, states = inner_step(x, states)
            return x + output, states

        return step


def _inner_cell(settings: Settings) -> Cell:
    return settings.required("cell")


WRAPPER_CELLS: dict[str, CellMaker] = {
    "ResidualWrapper": ResidualWrapper,
    "DropoutWrapper": _inner_cell,
    "DeviceWrapper": _inner_cell,
}
