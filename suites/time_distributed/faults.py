"""The faults of TimeDistributed that the reference can imitate, besides those of `layers`."""

from collections.abc import Sequence

import autograd.numpy as np

from rnnconform.define import imitates, when
from rnnconform.reference_impl.oracle import Result
from rnnconform.reference_impl.oracle.arrays import Array
from rnnconform.reference_impl.oracle.neighbours import GlobalAveragePooling1D
from rnnconform.reference_impl.oracle.network import Network
from rnnconform.reference_impl.oracle.wrappers import TimeDistributed
from rnnconform.suites.time_distributed.suite import TIME_DISTRIBUTED


@imitates("activity_loss_divided_by_steps", TIME_DISTRIBUTED, when=when(activity_regularizer=True))
class InnerActivityLossDividedBySteps(TimeDistributed):
    """The inner layer's activity loss is a mean over the steps too."""

    def inner_activity_loss(self, mean_over_steps: Array, steps: int) -> Array:
        return mean_over_steps


@imitates("inner_mask_lost", TIME_DISTRIBUTED, when=when(inner="masking"))
class InnerMaskLost(TimeDistributed):
    """The mask that the inner layer makes is not handed on."""

    def output_mask(self, inner_mask: Array | None) -> Array | None:
        return None


@imitates("time_axis_cut_to_batch_size", TIME_DISTRIBUTED, when=when(unknown=("time", "both")))
class TimeAxisCutToBatchSize(Network):
    """The layer runs only as many steps as the batch has rows."""

    def call_layer(
        self, x: Array, weights: Sequence[Array], mask: Array | None, states: Sequence[Array]
    ) -> Result:
        rows, steps = x.shape[:2]
        if rows == 1 and isinstance(self.after, GlobalAveragePooling1D):
            # Pooling broadcasts the one step that is left against the whole mask.
            return super().call_layer(np.repeat(x[:, :1], steps, 1), weights, mask, states)
        taken = np.minimum(np.arange(rows), steps - 1)  # past the end, XLA reads the last step
        mask = None if mask is None else mask[:, taken]
        return super().call_layer(x[:, taken], weights, mask, states)
