"""A recurrent layer in one direction: SimpleRNN, GRU, LSTM, ConvLSTM, or RNN of a cell.

Each rule of Keras's documentation is one small method, so that it can be reviewed alone.
"""

from collections.abc import Sequence

import autograd.numpy as np

from rnnconform.reference_impl.oracle.arrays import Array, Shape
from rnnconform.reference_impl.oracle.cells import Cell, States, Step
from rnnconform.reference_impl.oracle.layer import Layer, Result
from rnnconform.reference_impl.oracle.scan import Scan, repeat_output, scan
from rnnconform.reference_impl.oracle.settings import Settings
from rnnconform.reference_impl.oracle.weights import Weight


class Recurrent(Layer):
    """Runs a cell over time. `unroll` and `stateful` change nothing about one call."""

    def __init__(self, settings: Settings, cell: Cell) -> None:
        super().__init__(settings)
        self.cell = cell
        self.return_sequences = settings.get("return_sequences", False)
        self.return_state = settings.get("return_state", False)
        self.go_backwards = settings.get("go_backwards", False)
        self.zero_output_for_mask = settings.get("zero_output_for_mask", False)
        self.time_axis = 0 if settings.get("time_major") else 1

    def weights(self, input_shape: Shape) -> list[Weight]:
        return self.cell.weights(input_shape[2:])

    def state_shapes(self, input_shape: Shape) -> list[Shape]:
        rows = input_shape[1 - self.time_axis]
        return [(rows, *shape) for shape in self.cell.state_shapes(input_shape[2:])]

    def call(
        self, x: Array, weights: Sequence[Array], mask: Array | None, states: Sequence[Array]
    ) -> Result:
        states = states or self.start(x)
        x, mask = self._swap_if_time_major(x), self._swap_if_time_major(mask)
        run = self.scan(self.cell.step_function(weights), x, states, mask)
        if self.return_sequences:
            output = self._swap_if_time_major(self.sequence(run))
            mask = None if mask is None else self._swap_if_time_major(self.output_mask(mask))
        else:
            output, mask = self.last_output(run), None
        returned_states = list(run.states) if self.return_state else []
        outputs = [output, *returned_states]
        return Result(
            outputs,
            masks=[mask, *[None] * len(returned_states)],
            states=list(run.states),
            penalty=sum(self.activity_loss(each, len(x)) for each in outputs),
        )

    def start(self, x: Array) -> list[Array]:
        """Unless it is given states, the layer starts from those that its cell chooses."""
        dtype = np.result_type(x.dtype, "float32")
        pairs = zip(self.state_shapes(x.shape), self.cell.start(), strict=True)
        return [np.full(shape, value, dtype) for shape, value in pairs]

    def scan(self, step: Step, x: Array, states: States, mask: Array | None) -> Scan:
        """The cell skips masked steps, and under `go_backwards` it begins with the last step."""
        return scan(step, x, states, mask, self.go_backwards, self.masked_output)

    def masked_output(self, previous_output: Array, states: States) -> Array:
        """What a masked step gives, before any zeroing."""
        return repeat_output(previous_output, states)

    def zeroes_masked_steps(self) -> bool:
        """Whether a sequence has zeros at its masked steps."""
        return self.zero_output_for_mask

    def sequence(self, run: Scan) -> Array:
        """The sequence stays in the order of processing, so `go_backwards` reverses it."""
        return run.zeroed if self.zeroes_masked_steps() else run.sequence

    def last_output(self, run: Scan) -> Array:
        """The output of the last real step. `zero_output_for_mask` is only for sequences."""
        return run.last

    def output_mask(self, mask: Array) -> Array:
        """The mask lines up with the sequence."""
        return mask[:, ::-1] if self.go_backwards else mask

    def _swap_if_time_major(self, array: Array | None) -> Array:
        return array if array is None or self.time_axis == 1 else np.swapaxes(array, 0, 1)
