"""One step of each kind of cell: (input, states) -> (output, states)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import autograd.numpy as np

from rnnconform.reference_impl.oracle.activations import Activation, Array, sigmoid

States = Sequence[Array]
Step = Callable[[Array, States], tuple[Array, States]]
Product = Callable[[Array, Array], Array]


@dataclass
class Gate:
    """One gate's share of the weights. The scales are its dropout masks."""

    kernel: Array
    recurrent: Array
    bias: Array = 0.0
    recurrent_bias: Array = 0.0
    input_scale: Array = 1.0
    state_scale: Array = 1.0
    input_product: Product = np.dot
    state_product: Product = np.dot

    def of_input(self, x: Array) -> Array:
        return self.input_product(x * self.input_scale, self.kernel) + self.bias

    def of_state(self, h: Array) -> Array:
        return self.state_product(h * self.state_scale, self.recurrent) + self.recurrent_bias

    def __call__(self, x: Array, h: Array) -> Array:
        return self.of_input(x) + self.of_state(h)


def gates(count: int, kernel: Array, recurrent: Array, bias: Array | None = None) -> list[Gate]:
    """Splits weights that lie side by side. A bias of two rows has the input's first."""
    biases = [] if bias is None else [bias] if bias.ndim == 1 else [bias[0], bias[1]]
    width = kernel.shape[-1] // count
    return [
        Gate(*(w[..., i * width : (i + 1) * width] for w in [kernel, recurrent, *biases]))
        for i in range(count)
    ]


def simple(weights: Sequence[Gate], activation: Activation = np.tanh) -> Step:
    (gate,) = weights

    def step(x: Array, states: States) -> tuple[Array, States]:
        h = activation(gate(x, states[0]))
        return h, [h]

    return step


def gru(
    weights: Sequence[Gate],
    activation: Activation = np.tanh,
    squash: Activation = sigmoid,
    reset_after: bool = True,
) -> Step:
    update, reset, new = weights

    def step(x: Array, states: States) -> tuple[Array, States]:
        (h,) = states
        z = squash(update(x, h))
        r = squash(reset(x, h))
        recalled = r * new.of_state(h) if reset_after else new.of_state(r * h)
        h = z * h + (1 - z) * activation(new.of_input(x) + recalled)
        return h, [h]

    return step


def lstm(
    weights: Sequence[Gate], activation: Activation = np.tanh, squash: Activation = sigmoid
) -> Step:
    """Also the ConvLSTM, whose gates have convolutions as their products."""
    admit, forget, new, emit = weights

    def step(x: Array, states: States) -> tuple[Array, States]:
        h, c = states
        c = squash(forget(x, h)) * c + squash(admit(x, h)) * activation(new(x, h))
        h = squash(emit(x, h)) * activation(c)
        return h, [h, c]

    return step


def stack(steps: Sequence[Step], state_counts: Sequence[int]) -> Step:
    """Each cell reads the output of the one before. Their states lie in one flat list."""

    def step(x: Array, states: States) -> tuple[Array, States]:
        new: list[Array] = []
        for cell, count in zip(steps, state_counts, strict=True):
            x, own = cell(x, states[len(new) : len(new) + count])
            new += own
        return x, new

    return step
