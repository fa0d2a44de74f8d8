"""The cells: each turns one step's input and the states into an output and the next states."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import autograd.numpy as np

from rnnconform.reference_impl.oracle.activations import activation_of
from rnnconform.reference_impl.oracle.arrays import Array, Shape, split
from rnnconform.reference_impl.oracle.convolution import Convolution
from rnnconform.reference_impl.oracle.settings import Settings
from rnnconform.reference_impl.oracle.weights import Weight, weight_of

States = Sequence[Array]
Step = Callable[[Array, States], tuple[Array, States]]
Product = Callable[[Array, Array], Array]


class Cell:
    """What a recurrent layer needs of a cell. Every shape here leaves out the batch."""

    weight_count: int
    state_count: int

    def weights(self, input_shape: Shape) -> list[Weight]:
        """Describes the weights, in the order of `get_weights()`."""
        raise NotImplementedError

    def state_shapes(self, input_shape: Shape) -> list[Shape]:
        """The shapes of the states, in one flat list."""
        raise NotImplementedError

    def output_shape(self, input_shape: Shape) -> Shape:
        """Unless a cell says otherwise, its output is its first state."""
        return self.state_shapes(input_shape)[0]

    def inner_cells(self) -> Sequence["Cell"]:
        """The cells that this one stacks or wraps."""
        return ()

    def every_cell(self) -> list["Cell"]:
        """This cell, and those inside it at any depth."""
        return [self, *(cell for inner in self.inner_cells() for cell in inner.every_cell())]

    def start(self) -> list[float]:
        """The number that fills each state before the first step."""
        return [0.0] * self.state_count

    def step_function(self, weights: Sequence[Array]) -> Step:
        """The cell's step, with these weights."""
        raise NotImplementedError


@dataclass
class Gate:
    """One gate's share of a cell's weights."""

    kernel: Array
    recurrent_kernel: Array
    bias: Array = 0.0
    recurrent_bias: Array = 0.0
    input_dropout: Array = 1.0  # a mask, already divided by the share that it keeps
    state_dropout: Array = 1.0
    input_product: Product = np.matmul  # which, unlike dot, need not copy a slice of a kernel
    state_product: Product = np.matmul

    def of_input(self, x: Array) -> Array:
        """What the input adds to the gate."""
        return self.input_product(x * self.input_dropout, self.kernel) + self.bias

    def of_state(self, h: Array) -> Array:
        """What the state adds to the gate."""
        recalled = self.state_product(h * self.state_dropout, self.recurrent_kernel)
        return recalled + self.recurrent_bias

    def __call__(self, x: Array, h: Array) -> Array:
        return self.of_input(x) + self.of_state(h)


class StockCell(Cell):
    """A cell of Keras. Its gates lie side by side in a kernel, a recurrent kernel and a bias."""

    gate_count: int
    state_count = 1
    width_argument = "units"

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.units: int = settings.required(self.width_argument)
        self.activation = activation_of(settings, "activation", "tanh")
        self.squash = activation_of(settings, "recurrent_activation", "sigmoid")
        self.weight_count = 3 if settings.get("use_bias", True) else 2

    def equations(self, gates: Sequence[Gate], x: Array, states: States) -> States:
        """The next states. The first of them is also the output."""
        raise NotImplementedError

    def weight_shapes(self, input_shape: Shape) -> list[Shape]:
        """The shapes of the kernel, the recurrent kernel and the bias."""
        wide = self.gate_count * self.units
        return [(input_shape[-1], wide), (self.units, wide), (wide,)]

    def weights(self, input_shape: Shape) -> list[Weight]:
        names = ["kernel", "recurrent_kernel", "bias"][: self.weight_count]
        shapes = zip(names, self.weight_shapes(input_shape), strict=False)
        return [weight_of(self.settings, name, shape) for name, shape in shapes]

    def state_shapes(self, input_shape: Shape) -> list[Shape]:
        return [(self.units,)] * self.state_count

    def gates(self, weights: Sequence[Array]) -> list[Gate]:
        """Cuts the weights into gates. A bias of two rows has the input's row first."""
        if len(weights) == 3 and weights[2].ndim == 2:
            weights = [weights[0], weights[1], weights[2][0], weights[2][1]]
        starts = range(0, self.gate_count * self.units, self.units)
        return [Gate(*(w[..., start : start + self.units] for w in weights)) for start in starts]

    def step_function(self, weights: Sequence[Array]) -> Step:
        return self.step_through(self.gates(weights))

    def step_through(self, gates: Sequence[Gate]) -> Step:
        """The cell's step with these gates, which the caller may have given dropout masks."""

        def step(x: Array, states: States) -> tuple[Array, States]:
            states = self.equations(gates, x, states)
            return states[0], states

        return step


class SimpleRNNCell(StockCell):
    """One gate, whose value is the state."""

    gate_count = 1

    def equations(self, gates: Sequence[Gate], x: Array, states: States) -> States:
        return [self.activation(gates[0](x, states[0]))]


class GRUCell(StockCell):
    """The gates are update, reset and candidate."""

    gate_count = 3

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.reset_after = settings.get("reset_after", True)

    def weight_shapes(self, input_shape: Shape) -> list[Shape]:
        kernel, recurrent_kernel, bias = super().weight_shapes(input_shape)
        return [kernel, recurrent_kernel, (2, *bias) if self.reset_after else bias]

    def equations(self, gates: Sequence[Gate], x: Array, states: States) -> States:
        update, reset, candidate = gates
        (h,) = states
        z = self.squash(update(x, h))
        r = self.squash(reset(x, h))
        recalled = r * candidate.of_state(h) if self.reset_after else candidate.of_state(r * h)
        return [z * h + (1 - z) * self.activation(candidate.of_input(x) + recalled)]


class LSTMCell(StockCell):
    """The gates are input, forget, candidate and output. The states are h and the memory c."""

    gate_count = 4
    state_count = 2

    def weights(self, input_shape: Shape) -> list[Weight]:
        weights = super().weights(input_shape)
        if self.settings.get("unit_forget_bias", True):
            for bias in weights[2:]:
                if bias.initial is not None:
                    bias.initial[self.units : 2 * self.units] = 1
        return weights

    def equations(self, gates: Sequence[Gate], x: Array, states: States) -> States:
        admit, forget, candidate, emit = gates
        h, c = states
        admitted = self.squash(admit(x, h)) * self.activation(candidate(x, h))
        c = self.squash(forget(x, h)) * c + admitted
        return [self.squash(emit(x, h)) * self.activation(c), c]


class ConvLSTMCell(LSTMCell):
    """An LSTM whose gates convolve. The state's convolution always keeps the state's size."""

    width_argument = "filters"

    def __init__(self, settings: Settings, rank: int) -> None:
        def per_axis(value: int | Sequence[int]) -> Shape:
            return (value,) * rank if isinstance(value, int) else tuple(value)

        super().__init__(settings)
        default_gate = settings.conventions.convolution_gate
        self.squash = activation_of(settings, "recurrent_activation", default_gate)
        self.window = per_axis(settings.required("kernel_size"))
        self.channels_first = settings.get("data_format") == "channels_first"
        self.of_input = Convolution(
            strides=per_axis(settings.get("strides", 1)),
            dilations=per_axis(settings.get("dilation_rate", 1)),
            padding=settings.get("padding", "valid").lower(),
            channels_first=self.channels_first,
        )
        self.of_state = Convolution(per_axis(1), per_axis(1), "same", self.channels_first)

    def weight_shapes(self, input_shape: Shape) -> list[Shape]:
        channels, wide = input_shape[0 if self.channels_first else -1], 4 * self.units
        return [(*self.window, channels, wide), (*self.window, self.units, wide), (wide,)]

    def state_shapes(self, input_shape: Shape) -> list[Shape]:
        space = input_shape[1:] if self.channels_first else input_shape[:-1]
        space = self.of_input.output_space(space, self.window)
        return [(self.units, *space) if self.channels_first else (*space, self.units)] * 2

    def gates(self, weights: Sequence[Array]) -> list[Gate]:
        gates = super().gates(weights)
        for gate in gates:
            gate.input_product, gate.state_product = self.of_input, self.of_state
            if self.channels_first:
                gate.bias = np.reshape(gate.bias, (-1, *[1] * len(self.window)))
        return gates


class StackedCells(Cell):
    """Each cell reads the output of the one before it."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self.cells = cells
        self.weight_count = sum(cell.weight_count for cell in cells)
        self.state_count = sum(cell.state_count for cell in cells)

    def inner_cells(self) -> Sequence[Cell]:
        return self.cells

    def _with_inputs(self, input_shape: Shape) -> list[tuple[Cell, Shape]]:
        pairs = []
        for cell in self.cells:
            pairs.append((cell, input_shape))
            input_shape = cell.output_shape(input_shape)
        return pairs

    def weights(self, input_shape: Shape) -> list[Weight]:
        pairs = self._with_inputs(input_shape)
        return [weight for cell, shape in pairs for weight in cell.weights(shape)]

    def state_shapes(self, input_shape: Shape) -> list[Shape]:
        pairs = self._with_inputs(input_shape)
        return [state for cell, shape in pairs for state in cell.state_shapes(shape)]

    def output_shape(self, input_shape: Shape) -> Shape:
        last, shape = self._with_inputs(input_shape)[-1]
        return last.output_shape(shape)

    def start(self) -> list[float]:
        return [value for cell in self.cells for value in cell.start()]

    def step_function(self, weights: Sequence[Array]) -> Step:
        shares = split(weights, [cell.weight_count for cell in self.cells])
        steps = [cell.step_function(own) for cell, own in zip(self.cells, shares, strict=True)]
        state_counts = [cell.state_count for cell in self.cells]

        def step(x: Array, states: States) -> tuple[Array, States]:
            new_states: list[Array] = []
            for cell_step, own_states in zip(steps, split(states, state_counts), strict=True):
                x, next_states = cell_step(x, own_states)
                new_states += next_states
            return x, new_states

        return step
