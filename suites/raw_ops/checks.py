"""Checks of operations on symbolic tensors."""

from rnnconform.case.reading import Reading
from rnnconform.define import conformance, when
from rnnconform.suites.raw_ops.suite import COMPOSITE_MODELS, RAW_OPS, RawOps


@conformance(RAW_OPS, needs=when(expects="numbers"), main=True)
def outputs(model: RawOps) -> None:
    """The model computes the operation, wherever it stands."""
    model.run()
    model.expect.right(Reading("output", "result['outputs'][0]", lambda reference: reference))


@conformance(RAW_OPS, needs=when(expects="numbers", api="tf"))
def ops_become_layers(model: RawOps) -> None:
    """Keras 2 wraps a TensorFlow operation in the kind of layer that its mode calls for."""
    model.build()
    name = "TensorFlowOpLayer" if model.case.mode == "session" else "TFOpLambda"
    names = "{type(layer).__name__ for layer in model.layers}"
    model.expect.true("model", f"{name!r} in {names}", f"has no {name}", "build")


@conformance(RAW_OPS, needs=when(expects="refusal"), main=True)
def op_is_refused(model: RawOps) -> None:
    """An operation that a model cannot hold is refused, with advice that names what to use."""
    if statement := COMPOSITE_MODELS.get(model.case.op):
        model.expect.refusal("op", statement, ["ValueError"], saying="Lambda")
    else:
        model.construct()
        model.expect.refusal("op", "op(symbol)", ["ValueError"], saying="KerasTensor")
