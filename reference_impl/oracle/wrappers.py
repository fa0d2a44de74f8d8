"""The layers that wrap another: Bidirectional and TimeDistributed."""

from collections.abc import Sequence

import autograd.numpy as np

from rnnconform.reference_impl.oracle.arrays import Array, Shape, split
from rnnconform.reference_impl.oracle.layer import Layer, Result
from rnnconform.reference_impl.oracle.recurrent import Recurrent
from rnnconform.reference_impl.oracle.settings import CannotDescribe, Settings
from rnnconform.reference_impl.oracle.weights import Weight


class Bidirectional(Layer):
    """Runs one layer in each direction. Weights and states go forward first, then backward."""

    def __init__(self, settings: Settings, forward: Recurrent, backward: Recurrent) -> None:
        super().__init__(settings)
        self.forward, self.backward = forward, backward
        self.merge_mode = settings.get("merge_mode", "concat")
        for layer in forward, backward:
            # Repeated outputs would differ between the directions, so a sequence is always zeroed.
            layer.zero_output_for_mask = layer.return_sequences

    def inner_layers(self) -> Sequence[Recurrent]:
        return self.forward, self.backward

    def weights(self, input_shape: Shape) -> list[Weight]:
        return self.forward.weights(input_shape) + self.backward.weights(input_shape)

    def state_shapes(self, input_shape: Shape) -> list[Shape]:
        return self.forward.state_shapes(input_shape) + self.backward.state_shapes(input_shape)

    def call(
        self, x: Array, weights: Sequence[Array], mask: Array | None, states: Sequence[Array]
    ) -> Result:
        cells = [layer.cell for layer in self.inner_layers()]
        weights = split(weights, [cell.weight_count for cell in cells])
        states = split(states, [cell.state_count for cell in cells])
        ahead = self.forward.call(x, weights[0], mask, states[0])
        behind = self.backward.call(x, weights[1], mask, states[1])
        merged = self.merge(ahead.outputs[0], self.aligned(behind.outputs[0]))
        return Result(
            outputs=[*merged, *ahead.outputs[1:], *behind.outputs[1:]],
            masks=[*[ahead.mask] * len(merged), *ahead.masks[1:], *behind.masks[1:]],
            states=ahead.states + behind.states,
            penalty=ahead.penalty + behind.penalty,
        )

    def aligned(self, backward_output: Array) -> Array:
        """A backward sequence is reversed, so that its steps line up with the forward ones."""
        if not self.backward.return_sequences:
            return backward_output
        return backward_output[:, ::-1] if self.backward.time_axis else backward_output[::-1]

    def merge(self, forward: Array, backward: Array) -> list[Array]:
        """The one output of a merge mode, or both where there is none."""
        match self.merge_mode:
            case "concat":
                return [np.concatenate([forward, backward], axis=-1)]
            case "sum":
                return [forward + backward]
            case "mul":
                return [forward * backward]
            case "ave":
                return [(forward + backward) / 2]
            case None:
                return [forward, backward]
        raise CannotDescribe(f"The oracle knows no merge_mode {self.merge_mode!r}.")


class TimeDistributed(Layer):
    """Applies one layer to each step, as if each step of each row were a row of its own."""

    def __init__(self, settings: Settings, layer: Layer) -> None:
        super().__init__(settings)
        self.layer = layer

    def inner_layers(self) -> Sequence[Layer]:
        return (self.layer,)

    def weights(self, input_shape: Shape) -> list[Weight]:
        return self.layer.weights((input_shape[0], *input_shape[2:]))

    def call(
        self, x: Array, weights: Sequence[Array], mask: Array | None, states: Sequence[Array]
    ) -> Result:
        rows, steps = x.shape[:2]

        def fold(array: Array) -> Array:
            return None if array is None else np.reshape(array, (rows * steps, *array.shape[2:]))

        def unfold(array: Array) -> Array:
            return None if array is None else np.reshape(array, (rows, steps, *array.shape[1:]))

        inner = self.layer.call(fold(x), weights, fold(mask), ())
        return Result(
            outputs=[unfold(inner.outputs[0])],
            masks=[self.output_mask(unfold(inner.mask))],
            penalty=self.inner_activity_loss(inner.penalty, steps),
        )

    def output_mask(self, inner_mask: Array | None) -> Array | None:
        """The mask is whatever the inner layer makes or hands on."""
        return inner_mask

    def inner_activity_loss(self, mean_over_steps: Array, steps: int) -> Array:
        """Each step adds its own penalty, as it would if the layer were called on that step."""
        return mean_over_steps * steps
