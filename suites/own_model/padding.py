"""The check that a user's model does not read its padding, and which layer does."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from rnnconform.case.blame import Raised
from rnnconform.define import conformance, when
from rnnconform.reports.results import Symptom
from rnnconform.suites.own_model.checks import at_real_steps, effect, effect_of
from rnnconform.suites.own_model.inputs import Arrays
from rnnconform.suites.own_model.specimen import Outcome, Specimen
from rnnconform.suites.own_model.suite import OWN_MODEL, Examined, makes_a_mask
from rnnconform.suites.own_model.survey import MASK
from rnnconform.suites.own_model.tools import label
from rnnconform.suites.own_model.watching import Call, Watcher

MORE_STEPS = 5
# Runs the model with other padding under a watcher, and says how it differs from a plain run.
Trial = Callable[[Watcher, Outcome], str]


def plainly(call: Call) -> Any:
    """The watcher that changes nothing."""
    return call.proceed()


@conformance(OWN_MODEL, needs=when(trial="padding"), main=True)
def padding_changes_nothing(examined: Examined) -> None:
    """More padding, or other values under the mask, change neither the outputs nor the loss.

    If it fails: The fault is the model's own. Give that layer `supports_masking = True` if it keeps
    the steps apart, or else pass `mask=` to the layers that follow it.
    """
    specimen = examined.specimen
    survey, right = specimen.surveyed
    for trial in _trials(specimen):
        try:
            change = trial(plainly, specimen.actual)
        except Raised:
            continue  # the model takes only one length, and the last trial needs no other
        examined.expect.comparisons += 1
        if not change:
            continue
        symptom = Symptom("call", "values", "padding", message="is read", effect=change)
        if not survey.symptoms or trial(specimen.new_survey(), right):
            symptom.layer = _first_to_drop_a_mask(specimen)
            if symptom.layer:
                symptom.output, symptom.message = "mask", "is dropped, so padding is read"
        else:  # it is mended with the layers
            cause = max((each for _, each in survey.symptoms), key=lambda each: each.output == MASK)
            symptom.like, symptom.resembles = cause.like, cause.resembles
        examined.expect.record(symptom)
        return


def _trials(specimen: Specimen) -> Iterator[Trial]:
    for number, slot in enumerate(specimen.slots):
        if slot.padding is not None and specimen.arrays[number].ndim > 1:
            yield lambda watcher, plain, n=number: _with_more_padding(specimen, n, watcher, plain)  # type: ignore[misc]
    yield lambda watcher, plain: _with_noise(specimen, watcher, plain)


def _with_more_padding(specimen: Specimen, number: int, watcher: Watcher, plain: Outcome) -> str:
    slot, arrays = specimen.slots[number], list(specimen.arrays)
    real = slot.real_steps(arrays[number])
    in_front = bool(real[:, -1].all() and not real[:, 0].all())
    widths = [(0, 0)] * arrays[number].ndim
    widths[1] = (MORE_STEPS, 0) if in_front else (0, MORE_STEPS)
    arrays[number] = np.pad(arrays[number], widths, constant_values=slot.padding or 0)
    padded = specimen.run(arrays, watcher, in_front)
    changes = []
    for is_reversed in False, True:  # under go_backwards, the new steps come out at the other end
        got, masks = [], []
        for longer, before, mask in zip(padded.outputs, plain.outputs, plain.masks, strict=True):
            from_end = in_front != is_reversed
            got.append(
                longer[tuple(slice(-n, None) if from_end else slice(n) for n in before.shape)]
            )
            has_grown = longer.shape[1:2] != before.shape[1:2]
            masks.append(real[:, :: -1 if is_reversed else 1] if has_grown else mask)
        pair: list[Arrays] = [at_real_steps(each, masks) for each in (got, plain.outputs)]
        loss = None if is_reversed else padded.loss
        changes.append(effect(pair[0], pair[1], loss, plain.loss, specimen.tolerance))
        if not any(
            getattr(layer, "go_backwards", 0) for layer in specimen.surveyed[0].compared.values()
        ):
            break
    return f"with {MORE_STEPS} more padded steps, {changes[0]}" if all(changes) else ""


def _with_noise(specimen: Specimen, watcher: Watcher, plain: Outcome) -> str:
    tools = specimen.tools

    def disturb(call: Call) -> Any:
        given = watcher(call)
        if not makes_a_mask(call.layer) or (mask := tools.mask_of(given)) is None:
            return given
        values = tools.numpy(given).astype(float)
        values[~mask] += np.random.default_rng(0).normal(size=values[~mask].shape)
        return tools.like(given, values, mask)

    disturbed = specimen.run(specimen.arrays, disturb)
    # Where a mask has been dropped, it is still known which steps of the input were real.
    right = Outcome(plain.outputs, specimen.surveyed[1].masks, plain.loss)
    change = effect_of(disturbed, right, specimen.tolerance)
    return change and f"with other values under the mask, {change}"


def _first_to_drop_a_mask(specimen: Specimen) -> str:
    """A layer that receives a mask and hands none on. One that keeps the steps comes first."""
    tools, survey = specimen.tools, specimen.new_survey()
    dropping: list[tuple[bool, str]] = []

    def note(call: Call) -> Any:
        masks = [mask for mask in map(tools.mask_of, call.tensors(tools)) if mask is not None]
        given = survey(call)
        first = tools.flatten(given)[0]
        if masks and hasattr(first, "shape") and tools.mask_of(first) is None:
            keeps_steps = tuple(first.shape[:2]) == masks[0].shape[:2] and len(first.shape) > 2
            if not tools.is_recurrent(call.layer) and (
                keeps_steps or not call.layer.supports_masking
            ):
                dropping.append((not keeps_steps, label(call.layer)))
        return given

    specimen.run(specimen.arrays, note)
    return min(dropping, key=lambda each: each[0])[1] if dropping else ""
