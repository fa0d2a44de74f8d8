"""Checks that each step of a history gives what the reference gives at that point."""

from functools import partial

from rnnconform.case.reading import Reading
from rnnconform.define import conformance
from rnnconform.reference_impl.oracle.arrays import Array
from rnnconform.suites.history.reference import Remembering
from rnnconform.suites.history.subject import History
from rnnconform.suites.history.suite import HISTORY


def outputs_of_step(number: int, layer: Remembering) -> list[Array]:
    """What the reference gave at this step."""
    return layer.results[number].outputs


def masks_of_step(number: int, layer: Remembering) -> list[Array]:
    """The masks of what the reference gave at this step."""
    return layer.results[number].masks


@conformance(HISTORY, main=True)
def outputs_in_turn(model: History) -> None:
    """Each call gives the reference's outputs, whatever was done with the layer before."""
    model.live()
    for number, name in enumerate(model.names):
        if model.reference.results[number]:
            expected = partial(outputs_of_step, number)
            model.expect.each(Reading(f"output of the {name} step", f"y_{number}", expected))


@conformance(HISTORY)
def masks_in_turn(model: History) -> None:
    """Each call's outputs carry that call's mask, and never an earlier one."""
    model.live()
    for number, name in enumerate(model.names):
        if model.steps[number].has_masks:
            expected = partial(masks_of_step, number)
            masks = Reading(f"mask of the {name} step", f"masks_{number}", expected)
            model.expect.each(masks, within=0)
