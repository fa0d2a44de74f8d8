"""Checks of a user's model. A finding shows the paragraph "If it fails" as advice."""

import hashlib
import tempfile
from typing import Any
from unittest import mock

import numpy as np

from rnnconform.case.blame import blaming
from rnnconform.case.proof import proving_mode
from rnnconform.define import conformance, when
from rnnconform.reports.results import Sample, Symptom
from rnnconform.suites.own_model.inputs import Arrays
from rnnconform.suites.own_model.losses import is_float
from rnnconform.suites.own_model.references import resembling
from rnnconform.suites.own_model.specimen import Outcome, Specimen
from rnnconform.suites.own_model.suite import (
    OWN_MODEL,
    SHORT,
    Examined,
    comparable_batch,
    first_difference,
)
from rnnconform.suites.own_model.tools import label
from rnnconform.targets.generations import is_built_in

SAMPLE_SIZE = 4096
MASKED_LOSS = "layers,entry=evaluate,return_sequences,mask=right,loss=per_sequence"


def at_real_steps(outputs: Arrays, masks: list[Any]) -> Arrays:
    """What a model gives at a padded step means nothing, so that is set to zero."""
    kept = []
    for output, mask in zip(outputs, masks, strict=True):
        output = output.copy()
        if mask is not None and mask.shape == output.shape[: mask.ndim]:
            output[~mask] = 0
        kept.append(output)
    return kept


def effect(
    got: Arrays, right: Arrays, loss: float | None, right_loss: float | None, tolerance: float
) -> str:
    """A sentence on how far the model moves, or nothing if it does not."""
    moves = []
    if symptom := first_difference(got, right, tolerance):
        moves.append("its outputs change their shape")
        if symptom.kind in ("values", "nan"):
            pairs = zip(got, right, strict=True)
            largest = max(
                np.abs(a.astype(float) - b.astype(float)).max() for a, b in pairs if b.size
            )
            moves[0] = f"its outputs move by up to {largest:.2g}"
    if loss is not None and right_loss and not abs(loss / right_loss - 1) <= tolerance:
        moves.append(f"its loss is {loss:.4g} in place of {right_loss:.4g}")
    return " and ".join(moves)


def effect_of(outcome: Outcome, right: Outcome, tolerance: float) -> str:
    """The same, for two runs on one batch."""
    got, expected = (at_real_steps(each.outputs, right.masks) for each in (outcome, right))
    return effect(got, expected, outcome.loss, right.loss, tolerance)


@conformance(OWN_MODEL, needs=when(trial="layers"), main=True)
def layers_match_the_reference(examined: Examined) -> None:
    """Each recurrent layer gives the oracle's outputs, states and mask for what it receives.

    If it fails: No rule knows this fault. Try another release with --on, and report it to Keras.
    """
    specimen = examined.specimen
    survey, right = specimen.surveyed
    examined.expect.comparisons += 1
    for layer, symptom in survey.symptoms:
        wrong = specimen.actual
        if len(survey.symptoms) > 1:
            wrong = specimen.run(specimen.arrays, specimen.new_survey((layer, symptom.output)))
        symptom.effect = effect_of(wrong, right, specimen.tolerance_between_modes)
        # A known fault that cannot touch this model is no concern of its owner.
        if symptom.effect or not symptom.like:
            examined.expect.record(symptom)
    if error := specimen.actual.loss_error:  # it gave none without the outputs' masks
        error.symptom.resembles = MASKED_LOSS
        examined.expect.record(error.symptom)
    examined.notes = [*_what_was_compared(specimen), *specimen.notes]
    examined.sample = _sample(specimen)


def _what_was_compared(specimen: Specimen) -> list[str]:
    tools, compared = specimen.tools, specimen.surveyed[0].compared
    covered = {id(part) for layer in compared.values() for part in tools.directions(layer)}
    covered |= {id(layer.layer) for layer in compared.values() if not tools.is_recurrent(layer)}
    recurrent = [layer for layer in specimen.layers if hasattr(layer, "return_sequences")]
    done = [label(layer) for layer in recurrent if id(layer) in compared]
    left = [label(layer) for layer in recurrent if id(layer) not in covered | compared.keys()]
    shapes = ", ".join(str(array.shape) for array in specimen.arrays)
    notes = [
        f"Compared with the reference, on inputs of shape {shapes}: {', '.join(done) or 'none'}."
    ]
    if left:
        notes.append(
            f"Not compared, for lack of a reference or of a plain call: {', '.join(left)}."
        )
    if specimen.is_chaotic:
        how = (
            f"compared on the first {SHORT} steps" if comparable_batch(specimen) else "not compared"
        )
        notes.append(f"This model amplifies rounding, so modes and targets are {how}.")
    return notes


def _sample(specimen: Specimen) -> Sample | None:
    """What `--on` compares between targets."""
    batch = comparable_batch(specimen)
    if batch is None:
        return None
    outcome, loss = specimen.actual, specimen.actual.loss
    outputs = at_real_steps(outcome.outputs, specimen.surveyed[1].masks)
    if batch is not specimen.arrays:
        outputs, loss = _eagerly(specimen, batch), None
    own_loss = bool(specimen.scorer and specimen.scorer.is_own)
    digest = hashlib.sha256()
    for array in [*specimen.model.get_weights(), *batch]:
        digest.update(repr(array.tolist()).encode() if array.dtype == object else array.tobytes())
    spread = [y.ravel()[:: -(-y.size // SAMPLE_SIZE) or 1] for y in outputs if is_float(y)]
    values = [np.nan_to_num(y.astype(float)).tolist() for y in spread]
    return Sample(digest.hexdigest()[:16], values, specimen.tolerance_between_modes, loss, own_loss)


def arrays_of(specimen: Specimen, outputs: Any) -> Arrays:
    """A model's outputs as a flat list of arrays."""
    return [specimen.tools.numpy(each) for each in specimen.tools.flatten(outputs)]


def _eagerly(specimen: Specimen, batch: Arrays) -> Arrays:
    if batch is specimen.arrays:
        return specimen.actual.outputs
    with specimen.from_rest():
        return arrays_of(specimen, specimen.call(batch))


def _predicted(specimen: Specimen, batch: Arrays) -> Arrays:
    # The model keeps the function that predict makes, and it may be the user's live one.
    with blaming("predict"), mock.patch.dict(vars(specimen.model), predict_function=None):
        given = specimen.packed(batch, as_tensors=any(array.dtype == object for array in batch))
        return arrays_of(specimen, specimen.model.predict(given, len(batch[0]), verbose=0))


@conformance(OWN_MODEL, needs=when(trial="rows"), main=True)
def rows_are_independent(examined: Examined) -> None:
    """The first row gives the same whatever the other rows of its batch hold.

    If it fails: The fault is the model's own. Usually a mean, a norm or a softmax runs over axis 0,
    or a layer such as Dropout is called with training=True.
    """
    specimen = examined.specimen
    rows = len(specimen.arrays[0])
    alone = _eagerly(specimen, [array[[0] * rows] for array in specimen.arrays])
    pairs = zip(alone, specimen.actual.outputs, strict=True)
    first_rows = [(a[:1], b[:1]) for a, b in pairs if b.shape[:1] == (rows,)]
    got, expected = [a for a, _ in first_rows], [b for _, b in first_rows]
    examined.expect_alike("first row among other rows", got, expected, specimen.tolerance)


@conformance(OWN_MODEL, needs=when(trial="compiled"), main=True)
def compiled_equals_eager(examined: Examined) -> None:
    """Traced or compiled, the model gives what it gives eagerly.

    If it fails: Usually a layer of your own uses NumPy or a Python `if` on a tensor, or draws
    random numbers at inference. If the model has no such layer, the fault is Keras's.
    """
    specimen, mode = examined.specimen, examined.case.mode
    tools, batch = specimen.tools, comparable_batch(specimen) or []
    expected = _eagerly(specimen, batch)

    def forward(inputs: Any) -> dict[str, Any]:
        given = (
            inputs[0] if specimen.structure is None else tools.rebuilt(specimen.structure, inputs)
        )
        return {"outputs": tools.flatten(specimen.model(given, training=False))}

    examined.program.names.update(model=specimen.model, weights=[], forward=forward)
    examined.bind_tensors("inputs", batch)
    examined.do(examined.backend.runner(mode, None, None))
    witness = next(iter(specimen.surveyed[0].compared.values()), specimen.model)
    with specimen.from_rest(), proving_mode(witness, examined.backend, mode):
        got = arrays_of(specimen, examined.value("run(inputs)['outputs']"))
    examined.expect_alike(f"output in {mode} mode", got, expected, specimen.tolerance_between_modes)


@conformance(OWN_MODEL, needs=when(trial="predict"), main=True)
def predict_equals_call(examined: Examined) -> None:
    """`predict` gives what a call gives."""
    specimen = examined.specimen
    batch = comparable_batch(specimen) or []
    expected = _eagerly(specimen, batch)
    with specimen.from_rest():
        got = _predicted(specimen, batch)
    examined.expect_alike("prediction", got, expected, specimen.tolerance_between_modes, "predict")


@conformance(OWN_MODEL, needs=when(trial="stateful"), main=True)
def carried_state(examined: Examined) -> None:
    """A second call or `predict` goes on from the stored states, and a reset undoes them."""
    specimen = examined.specimen
    tools, batch = specimen.tools, comparable_batch(specimen)
    stateful = [
        layer
        for layer in specimen.layers
        if getattr(layer, "stateful", False) and tools.is_recurrent(layer)
    ]
    survey, tolerance = specimen.new_survey(), specimen.tolerance_between_modes
    with specimen.from_rest():
        first = arrays_of(specimen, specimen.call(batch or specimen.arrays))
        specimen.call(batch or specimen.arrays, survey)
        for _, found in survey.symptoms:
            if not found.like:  # the first call has shown what a known fault does
                found.stage = "next call"
                examined.expect.record(found)
        for layer in stateful:
            with examined.expect.resembling(resembling(layer, tools)), blaming("reset"):
                layer.reset_states()
        afresh = arrays_of(specimen, specimen.call(batch or specimen.arrays))
        examined.expect_alike("output after a reset", afresh, first, specimen.tolerance, "reset")
        second = arrays_of(specimen, specimen.call(batch or specimen.arrays))
    if batch:
        with specimen.from_rest():
            _predicted(specimen, batch)
            again = _predicted(specimen, batch)
        if symptom := examined.expect_alike(
            "second prediction", again, second, tolerance, "predict"
        ):
            _blame_forgetting(
                symptom, specimen, stateful[0], not first_difference(again, first, tolerance)
            )
            symptom.effect = effect(again, second, None, None, tolerance)


def _blame_forgetting(
    symptom: Symptom, specimen: Specimen, layer: Any, starts_afresh: bool
) -> None:
    symptom.layer, symptom.like = label(layer), "state_not_stored" if starts_afresh else ""
    symptom.resembles = resembling(layer, specimen.tools, entry="predict")


@conformance(OWN_MODEL, needs=when(trial="saved"), main=True)
def same_after_saving(examined: Examined) -> None:
    """A copy that was saved and loaded gives the same outputs.

    If it fails: Usually the get_config of a layer of your own lacks an argument, or it makes a
    weight outside build. If the model has no such layer, the fault is Keras's.
    """
    specimen = examined.specimen
    keras, expected = specimen.tools.keras, specimen.actual.outputs
    classes = {type(layer).__name__: type(layer) for layer in specimen.layers}
    own = {name: kind for name, kind in classes.items() if not is_built_in(kind)}
    with tempfile.TemporaryDirectory() as folder, blaming("round_trip"):
        specimen.model.save(f"{folder}/model.keras")
        # This file was written just now, from code that is already running.
        copy = keras.models.load_model(
            f"{folder}/model.keras", specimen.own_objects | own, compile=False, safe_mode=False
        )
        for state in specimen.tools.stored_states(copy):
            specimen.tools.assign(state, np.zeros_like(specimen.tools.numpy(state)))
        got = arrays_of(specimen, copy(specimen.packed(specimen.arrays), training=False))
    examined.expect_alike(
        "output of the loaded copy", got, expected, specimen.tolerance, "round_trip"
    )
