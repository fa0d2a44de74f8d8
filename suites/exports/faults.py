"""The faults of exported files that the reference can imitate, besides those of `layers`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rnnconform.define import imitates, when
from rnnconform.reference_impl.oracle import Result
from rnnconform.reference_impl.oracle.arrays import Array
from rnnconform.reference_impl.oracle.network import Batch, Network
from rnnconform.suites.exports.suite import EXPORTS


@imitates("exported_state_is_constant", EXPORTS, when=when(stateful=True))
class ExportedStateIsConstant(Network):
    """Every call starts from the states that the model had when it was exported."""

    def carried_states(self, result: Result) -> list[Array]:
        return []


@imitates("export_advances_the_state", EXPORTS, when=when(stateful=True))
class ExportAdvancesTheState(Network):
    """Every call starts from the states that the export's own call on ones left behind."""

    def __call__(self, batch: Batch, weights: Sequence[Array]) -> Result:
        ones = Batch(np.ones_like(batch.x), None if batch.mask is None else batch.mask | True)
        left_behind = super().__call__(ones, weights).states
        return super().__call__(replace(batch, states=left_behind), weights)
