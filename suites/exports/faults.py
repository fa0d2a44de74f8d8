"""The faults of exported files that the reference can imitate, besides those of `layers`."""

from rnnconform.define import imitates, when
from rnnconform.reference_impl.oracle import Result
from rnnconform.reference_impl.oracle.arrays import Array
from rnnconform.reference_impl.oracle.network import Network
from rnnconform.suites.exports.suite import EXPORTS


@imitates("exported_state_is_constant", EXPORTS, when=when(stateful=True))
class ExportedStateIsConstant(Network):
    """Every call starts from the states that the model had when it was exported."""

    def carried_states(self, result: Result) -> list[Array]:
        return []
