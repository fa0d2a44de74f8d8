"""Checks of composite values: their types, their components and their gradients."""

from typing import Any

from rnnconform.case.reading import Reading
from rnnconform.define import conformance, when
from rnnconform.suites.composites.reference import CompositeReference
from rnnconform.suites.composites.subject import Composite
from rnnconform.suites.composites.suite import COMPOSITES

CALLED = when(entry=("call", None))


def expect_results(model: Composite, types: str, components: str, stage: str) -> None:
    """What the first call returned has the right types, and then the right components."""
    model.expect.equal("output", types, model.result_types, "type", stage)
    if model.expect.met:
        model.expect.each(
            Reading("components", components, lambda reference: reference.first, stage)
        )


@conformance(COMPOSITES, needs=CALLED, main=True)
def outputs(model: Composite) -> None:
    """A call returns values of the cell's own types, with the reference's components."""
    model.run()
    expect_results(model, "traced", "result['parts']", "call")


@conformance(COMPOSITES, needs=CALLED, reads=["gradients"])
def gradients(model: Composite) -> None:
    """The gradients by the values inside each argument, and by the weights, are the reference's."""

    def expected(reference: CompositeReference) -> list[Any]:
        by_values, by_weights = reference.gradients
        pairs = zip(model.given.by_place, by_values, strict=True)
        by_components = [
            model.components(place, gradient, argument.keep)[model.kinds[place].values_at]
            for (place, argument), gradient in pairs
        ]
        return by_components + by_weights

    model.run_with_gradients()
    every = Reading("gradients", "result['gradients']", expected, "gradients")
    model.expect.each(every, within=model.tolerance.gradients)


@conformance(COMPOSITES, needs=when(entry="call", stateful=True))
def carried_state(model: Composite) -> None:
    """The next call goes on from the stored state, and a reset restores the cell's initial one."""
    model.run()
    model.do("again = run(inputs)['parts']")
    model.expect.each(
        Reading("components", "again", lambda reference: reference.second, "next call")
    )
    model.rewind()
    model.do("afresh = run(inputs)['parts']")
    if model.expect.met:
        model.expect.each(
            Reading("components", "afresh", lambda reference: reference.first, "reset")
        )


@conformance(COMPOSITES, needs=when(entry="predict"), main=True)
def predict(model: Composite) -> None:
    """`predict` joins its batches into values of the same types, with the right components."""
    model.enter()
    expect_results(model, "[*map(describe, listed(got))]", "components(got)", "predict")


@conformance(COMPOSITES, needs=when(entry="evaluate"), main=True)
def evaluate(model: Composite) -> None:
    """`evaluate` gives the reference's loss."""
    model.enter()
    loss = Reading("loss", "np.ravel(got)[0]", lambda reference: reference.loss, "evaluate")
    model.expect.right(loss)


@conformance(COMPOSITES, needs=when(entry="fit"), main=True)
def fit(model: Composite) -> None:
    """`fit` moves each weight as gradient descent on the reference does."""
    model.enter()
    weights = Reading("weights", "rnn.get_weights()", lambda reference: reference.fitted, "fit")
    model.expect.each(weights, within=model.tolerance.gradients)


@conformance(COMPOSITES, needs=when(entry="export"), main=True)
def saved_model(model: Composite) -> None:
    """What `export` writes takes the input's components, and gives the reference's."""
    model.build()
    model.do("import tempfile\nfolder = scope.enter_context(tempfile.TemporaryDirectory())")
    model.do("model(arguments(inputs))")
    model.rewind()
    model.do("model.export(folder)\nloaded = tf.saved_model.load(folder)", "export")
    model.do("got = loaded.serve_components(*components(arguments(inputs)))", "export")
    model.expect.each(Reading("components", "got", lambda reference: reference.first, "export"))
