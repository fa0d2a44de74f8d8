"""Checks of a user's model once it has left Keras, for `--export` and `--exported`."""

import tempfile
from typing import Any

from rnnconform.case.blame import blaming
from rnnconform.define import conformance, when
from rnnconform.reports.results import Value
from rnnconform.suites.exports import EXPORTS, formats
from rnnconform.suites.exports.formats import FORMATS, RUNTIMES
from rnnconform.suites.layers import LAYERS
from rnnconform.suites.own_model.checks import arrays_of, at_real_steps, effect
from rnnconform.suites.own_model.references import resembling
from rnnconform.suites.own_model.specimen import Specimen
from rnnconform.suites.own_model.suite import (
    OWN_MODEL,
    Examined,
    comparable_batch,
    first_difference,
)


@conformance(OWN_MODEL, needs=when(trial="export"), main=True)
def same_after_export(examined: Examined) -> None:
    """What `model.export` writes gives the model's outputs in its makers' runtime.

    If it fails: The stage says who failed: Keras in `export`, the converter in `convert`, or the
    runtime.
    """
    specimen, name = examined.specimen, examined.case.format
    arguments = formats.export_arguments(name, specimen.tools.generation)
    with (
        tempfile.TemporaryDirectory() as folder,
        examined.expect.resembling(_resembling_export(specimen, name)),
    ):
        path = f"{folder}/{FORMATS[name].file}"
        with specimen.from_rest(), formats.telling_the_converter_apart(), blaming("export"):
            specimen.model.export(path, **arguments)
        _expect_same_in_runtime(examined, path)


@conformance(OWN_MODEL, needs=when(trial="exported"), main=True)
def same_as_your_export(examined: Examined) -> None:
    """The file of `--exported` gives the model's outputs in its makers' runtime.

    If it fails: The file may come from other weights, be quantized, or have been exported wrongly.
    """
    code = examined.setting.user_code
    with examined.expect.resembling(_resembling_export(examined.specimen, examined.case.format)):
        _expect_same_in_runtime(examined, str(code and code.exported))


def _expect_same_in_runtime(examined: Examined, path: str) -> None:
    specimen, name = examined.specimen, examined.case.format
    batch, tolerance = comparable_batch(specimen) or [], specimen.tolerance_between_modes
    masks = specimen.actual.masks if batch is specimen.arrays else None
    examined.do(RUNTIMES(f"open_{name}"))
    with specimen.from_rest():
        expected = [arrays_of(specimen, specimen.call(batch)) for _ in range(2)]
    with blaming("runtime"):
        serve = examined.value(f"open_{name}")(path, [slot.name for slot in specimen.slots])
        got = [serve(batch) for _ in range(2)]
    if masks and len(got[0]) == len(masks):
        got, expected = ([at_real_steps(y, masks) for y in calls] for calls in (got, expected))
    for call, one, other in zip(["output", "second output"], got, expected, strict=True):
        if symptom := examined.expect_alike(f"{call} in {name}", one, other, tolerance, "runtime"):
            symptom.resembles = _resembling_export(specimen, name)
            symptom.effect = effect(one, other, None, None, tolerance)
            if not first_difference(one, expected[0], tolerance):
                symptom.like = "exported_state_is_constant"
            return


def _resembling_export(specimen: Specimen, name: str) -> str:
    """The case of `exports` that has the options of all the model's recurrent layers."""
    chosen: dict[str, Value] = {}
    layers: list[Any] = [each for each in specimen.layers if specimen.tools.is_recurrent(each)]
    for layer in layers:
        chosen |= LAYERS.space.parse_any(resembling(layer, specimen.tools)).chosen
    chosen["stateful"] = any(getattr(layer, "stateful", False) for layer in layers)
    chosen["bidirectional"] = "no" if chosen.get("bidirectional", "no") == "no" else "concat"
    fitting = {a.name: chosen[a.name] for a in EXPORTS.space.axes if chosen.get(a.name) in a.values}
    return EXPORTS.space.id_of(EXPORTS.space.case(fitting | {"format": name}))
