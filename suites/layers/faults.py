"""The faults of Keras that the reference can imitate. Each replaces one step of the oracle.

A rule's `like` names one of these, so the names must stay as they are.
"""

from collections.abc import Sequence

import autograd.numpy as np

from rnnconform.define import imitates, when
from rnnconform.reference_impl.oracle import Result
from rnnconform.reference_impl.oracle.arrays import Array, select
from rnnconform.reference_impl.oracle.cells import ConvLSTMCell, States, Step
from rnnconform.reference_impl.oracle.layer import Layer
from rnnconform.reference_impl.oracle.neighbours import Masking
from rnnconform.reference_impl.oracle.network import Network
from rnnconform.reference_impl.oracle.recurrent import Recurrent
from rnnconform.reference_impl.oracle.scan import Scan
from rnnconform.reference_impl.oracle.wrappers import Bidirectional
from rnnconform.suites.layers.axes import CONV, MASKED
from rnnconform.suites.layers.suite import LAYERS

PENALIZES_ACTIVITY = when(activity_regularizer=True)


@imitates("output_mask_lost", LAYERS, when=MASKED)
class OutputMaskLost(Network):
    """Later layers and the loss receive no mask."""

    def masks_from_layer(self, masks: list[Array | None]) -> list[Array | None]:
        return [None] * len(masks)


@imitates("input_mask_ignored", LAYERS, when=when(MASKED, initial_state=True))
class InputMaskIgnored(Recurrent):
    """The cell runs on the padding too, though the mask is still handed on."""

    def scan(self, step: Step, x: Array, states: States, mask: Array | None) -> Scan:
        return super().scan(step, x, states, None)


@imitates("mask_lost_in_cast", LAYERS, when=when(MASKED, dtype_scope="layer"))
class MaskLostInCast(Network):
    """The mask that is attached to the layer's input does not reach the layer."""

    def mask_from_before(self, mask: Array | None) -> Array | None:
        return None


@imitates(
    "output_mask_not_reversed", LAYERS, when=when(MASKED, go_backwards=True, return_sequences=True)
)
class OutputMaskNotReversed(Recurrent):
    """A reversed sequence keeps the mask of the input."""

    def output_mask(self, mask: Array) -> Array:
        return mask


@imitates("unrolled_zeroing_not_reversed", LAYERS, when=when(MASKED, return_sequences=True))
class UnrolledZeroingNotReversed(Recurrent):
    """Unrolled, a reversed sequence is zeroed where the input, and not the sequence, is masked."""

    def sequence(self, run: Scan) -> Array:
        if self.settings.get("unroll") and self.go_backwards and run.mask is not None:
            run = Scan(run.sequence, run.mask[:, ::-1], run.states)
        return super().sequence(run)


@imitates("last_output_zeroed", LAYERS, when=when(MASKED, zero_output_for_mask=True))
class LastOutputZeroed(Recurrent):
    """The last output is zero in a row whose last step is masked."""

    def last_output(self, run: Scan) -> Array:
        return run.zeroed[:, -1] if self.zeroes_masked_steps() else run.last


@imitates("zeroing_ignored", LAYERS, when=MASKED)
class ZeroingIgnored(Recurrent):
    """An unrolled or a convolutional layer never zeroes a masked step."""

    def zeroes_masked_steps(self) -> bool:
        ignores = self.settings.get("unroll") or isinstance(self.cell, ConvLSTMCell)
        return not ignores and super().zeroes_masked_steps()


def _is_spared(layer: Recurrent) -> bool:
    """The next two faults belong to JAX's loop, and show only where it does not zero."""
    return layer.settings.get("unroll") or layer.zeroes_masked_steps()


@imitates("masked_step_emits_state", LAYERS, when=MASKED)
class MaskedStepEmitsState(Recurrent):
    """In a loop, a masked step gives the first state, which in a stack is that of the last cell."""

    def masked_output(self, previous_output: Array, states: States) -> Array:
        state = states[-1] if len(states) > 2 else states[0]
        if _is_spared(self) or state.shape != previous_output.shape:
            return super().masked_output(previous_output, states)
        return state


@imitates("masked_step_emits_first_row", LAYERS, when=when(MASKED, layer="custom_stack"))
class MaskedStepEmitsFirstRow(Recurrent):
    """A masked step of any row gives the last state of the first row."""

    def masked_output(self, previous_output: Array, states: States) -> Array:
        if _is_spared(self):
            return previous_output
        return np.repeat(states[-1][:1], len(previous_output), 0)


@imitates("state_not_stored", LAYERS, when=when(stateful=True))
class StateNotStored(Network):
    """A stateful layer still holds zeros after a call."""

    def stored_states(self, result: Result) -> list[Array]:
        return [np.zeros(state.shape) for state in result.states]


@imitates(
    "backward_output_flipped", LAYERS, when=when(layer="lstm", return_sequences=True, mask="none")
)
class BackwardOutputFlipped(Recurrent):
    """Under go_backwards and with no mask, the sequence comes out in the order of the input."""

    def sequence(self, run: Scan) -> Array:
        sequence = super().sequence(run)
        return sequence[:, ::-1] if self.go_backwards and run.mask is None else sequence


@imitates(
    "directions_ignored", LAYERS, when=when(go_backwards=True, backward_layer="own", mask="none")
)
class DirectionsIgnored(Bidirectional):
    """The first layer goes forwards and the second backwards, whatever their go_backwards says."""

    def call(
        self, x: Array, weights: Sequence[Array], mask: Array | None, states: Sequence[Array]
    ) -> Result:
        self.forward.go_backwards, self.backward.go_backwards = False, True
        return super().call(x, weights, mask, states)


@imitates(
    "frozen_layer_trains",
    LAYERS,
    when=when(trainable=False),
    # These hand the flag to their cell. If one trains while frozen, that is another mistake.
    unless=[when(layer=("simple", "gru", "lstm"), bidirectional="no")],
)
class FrozenLayerTrains(Layer):
    """The weights train in spite of trainable=False."""

    def trains(self) -> bool:
        return True


@imitates("activity_regularizer_ignored", LAYERS, when=PENALIZES_ACTIVITY)
class ActivityRegularizerIgnored(Layer):
    """The activity regularizer adds nothing to the loss."""

    def activity_loss(self, output: Array, rows: int) -> Array:
        return 0.0


@imitates("activity_loss_not_averaged", LAYERS, when=PENALIZES_ACTIVITY)
class ActivityLossNotAveraged(Recurrent):
    """The activity loss is a sum over the rows, and not a mean."""

    def activity_loss(self, output: Array, rows: int) -> Array:
        return super().activity_loss(output, 1)


@imitates("activity_loss_divided_by_steps", LAYERS, when=when(PENALIZES_ACTIVITY, time_major=True))
class ActivityLossDividedBySteps(Recurrent):
    """The activity loss is divided by the size of axis 0, even where that is time."""

    def activity_loss(self, output: Array, rows: int) -> Array:
        return super().activity_loss(output, len(output))


@imitates("step_mask_weighs_sequence_loss", LAYERS, when=when(MASKED, loss="per_sequence"))
class StepMaskWeighsSequenceLoss(Network):
    """A loss for each row is multiplied by the mask over steps, wherever the shapes broadcast."""

    def sequence_loss(self, errors: Array, mask: Array) -> Array:
        return self.step_loss(errors, mask[:, 0] if mask.shape[1] == 1 else mask)


@imitates("loss_counts_padding", LAYERS, when=when(MASKED, entry=("evaluate", "fit")))
class LossCountsPadding(Network):
    """The loss is a mean over all the steps, though later layers do receive the mask."""

    def step_loss(self, errors: Array, mask: Array) -> Array:
        return np.mean(errors)


@imitates("loss_divided_by_no_steps", LAYERS, when=when(mask="empty_row", last_batch="smaller"))
class LossDividedByNoSteps(Network):
    """The loss of a batch with no real step is zero divided by zero."""

    def step_loss(self, errors: Array, mask: Array) -> Array:
        return np.sum(errors * mask) / np.sum(mask * 1.0)


@imitates("padding_multiplied_by_zero", LAYERS, when=when(mask_source="masking_inf"))
class PaddingMultipliedByZero(Masking):
    """Masking multiplies a masked step by zero, which turns infinity into NaN."""

    def zeroed(self, x: Array, keep: Array) -> Array:
        return x * keep[..., None]


@imitates("mask_meets_the_last_axes", LAYERS, when=when(MASKED, layer=CONV))
class MaskMeetsTheLastAxes(Recurrent):
    """In a loop, each step's mask of shape (batch, 1) is broadcast against a state's last axes."""

    def scan(self, step: Step, x: Array, states: States, mask: Array | None) -> Scan:
        if mask is None or self.settings.get("unroll"):
            return super().scan(step, x, states, mask)
        outputs = []
        for t in range(x.shape[1])[:: -1 if self.go_backwards else 1]:
            output, new_states = step(x[:, t], states)
            keep = np.broadcast_to(mask[:, t, None], output.shape)
            outputs.append(select(keep, output, 0.0 if self.zero_output_for_mask else states[0]))
            states = [select(keep, new, old) for new, old in zip(new_states, states, strict=True)]
        return Scan(np.stack(outputs, axis=1), None, states)
