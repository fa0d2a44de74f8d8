"""The faults of a layer's memory that the reference can imitate, besides those of `layers`."""

from rnnconform.define import imitates, when
from rnnconform.reference_impl.oracle import Result
from rnnconform.reference_impl.oracle.network import Batch
from rnnconform.suites.history.reference import Remembering
from rnnconform.suites.history.suite import HISTORY
from rnnconform.suites.layers.faults import BackwardOutputFlipped

# Every history has a mask, and steps that do without it.
imitates("backward_output_flipped", HISTORY, when=when(layer="lstm", return_sequences=True))(
    BackwardOutputFlipped
)


@imitates("state_not_stored", HISTORY, when=when(stateful=True, history=("predict", "fit")))
class StateNotStoredByLoops(Remembering):
    """`predict` and `fit` leave the stored state as it was."""

    def predict(self, batch: Batch) -> Result:
        before = self.stored
        result = super().predict(batch)
        self.stored = before
        return result


@imitates("wide_input_accepted", HISTORY, when=when(stateful=True, history="raises"))
class WideInputAccepted(Remembering):
    """A call on too many features runs on as many as fit, and its states are stored."""

    def refuse(self, first_features: Batch) -> None:
        self.call(first_features)
