"""Checks that invalid use raises, and leaves the layer as it was."""

from rnnconform.define import conformance, when
from rnnconform.suites.layers.checks.against_oracle import first_outputs
from rnnconform.suites.layers.subject import Network
from rnnconform.suites.misuse.statements import WRONG_ARGUMENTS, wrong_call
from rnnconform.suites.misuse.suite import CALLED, MISUSE, MisuseCase


@conformance(MISUSE, needs=CALLED, main=True)
def wrong_call_is_refused(model: Network[MisuseCase]) -> None:
    """A call with a wrong shape raises an error about shapes, and the next call is still right."""
    misuse = model.case.misuse
    # Keras leaves most shapes for the backend's operations to check.
    refusals = ["ValueError", *model.backend.shape_errors]
    if misuse in ("low_rank", "short_mask"):  # an axis or a step is missing
        refusals.append("IndexError")
    model.build()
    model.expect.refusal(f"call with {misuse}", wrong_call(model, misuse), refusals)
    if model.expect.met:
        model.do("after = forward(inputs)['outputs']", "next call")
        model.expect.right(*model.outputs_in("after", first_outputs, "next call"))


@conformance(MISUSE, needs=when(misuse=tuple(WRONG_ARGUMENTS)), main=True)
def wrong_argument_is_refused(model: Network[MisuseCase]) -> None:
    """A wrong argument gets a ValueError from Keras itself, and not an accident further on."""
    misuse = model.case.misuse
    left_to_tensorflow = "mask" in misuse and model.keras.generation == 2
    exception = "InvalidArgumentError" if left_to_tensorflow else "ValueError"
    model.expect.refusal(misuse, WRONG_ARGUMENTS[misuse], [exception])
