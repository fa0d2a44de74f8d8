"""Checks of an exported file. Its stage says who failed: `export`, `convert` or `runtime`."""

from rnnconform.define import conformance, when
from rnnconform.suites.exports.suite import EXPORTS, ExportCase, Exported
from rnnconform.suites.layers.checks.against_oracle import first_outputs


@conformance(EXPORTS, main=True)
def exported_outputs(model: Exported) -> None:
    """The file gives the reference's outputs in its own runtime."""
    model.export()
    model.expect.right(*model.outputs_in("first", first_outputs, "runtime"))


@conformance(EXPORTS)
def exported_second_call(model: Exported) -> None:
    """A second call gives the same, or for a stateful model goes on from the first."""
    model.export()
    expected = (
        (lambda reference: reference.second.outputs) if model.case.stateful else first_outputs
    )
    model.expect.right(
        *(y.named("second output") for y in model.served("second", model.data, expected))
    )


@conformance(EXPORTS, needs=when(unknown=ExportCase.unknown.but("none"), stateful=False))
def exported_other_shape(model: Exported) -> None:
    """A file that leaves the batch size or the length unknown is right on another."""
    model.export()
    rows = model.sizes.rows + 2 * (model.case.unknown in ("batch", "both"))
    steps = model.sizes.steps + 2 * (model.case.unknown in ("time", "both"))
    data = model.make_data(rows, steps)
    if model.case.quantization == "int8":
        # The file clips what lies outside its calibration, so it gets a part of that batch.
        data = model.data.rows(slice(None if rows == model.sizes.rows else -1))
        data = data.steps(slice(None if steps == model.sizes.steps else -1))
    model.expect.right(*model.served("other", data, lambda reference: reference.call(data).outputs))


# LiteRT's signature runner resizes any input, whatever the file declares.
@conformance(EXPORTS, needs=when(stateful=True), unless=[when(format="litert")])
def exported_keeps_its_batch_size(model: Exported) -> None:
    """A stateful file refuses a batch of one row, since its states have more."""
    model.export()
    model.expect.refusal("lone row", "serve([a[:1] for a in inputs_arrays])")
