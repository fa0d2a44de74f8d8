"""Checks of operations on symbolic tensors."""

from rnnconform.space import when
from rnnconform.subjects.raw_ops import COMPOSITE_OPS, RAW_OPS, RawOps
from rnnconform.suite import conformance


@conformance(RAW_OPS, needs=when(expects="numbers"), main=True)
def outputs(s: RawOps) -> None:
    s.run()
    s.expect("output", "result['outputs'][0]", lambda r: r)


@conformance(RAW_OPS, needs=when(expects="numbers", api="tf"))
def ops_become_layers(s: RawOps) -> None:
    s.build()
    name = "TensorFlowOpLayer" if s.case["mode"] == "session" else "TFOpLambda"
    names = "{type(layer).__name__ for layer in model.layers}"
    s.expect_true("model", f"{name!r} in {names}", f"has no {name}", "build")


@conformance(RAW_OPS, needs=when(expects="refusal"), main=True)
def op_is_refused(s: RawOps) -> None:
    """With advice that names what to use."""
    if statement := COMPOSITE_OPS.get(str(s.case["op"])):
        s.expect_refusal("op", statement, ["ValueError"], "Lambda")
    else:
        s.construct()
        s.expect_refusal("op", "op(symbol)", ["ValueError"], "KerasTensor")
