"""Checks of composite values: their types, their components and their gradients."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from rnnconform.space import when
from rnnconform.subjects.composite_reference import CompositeReference
from rnnconform.subjects.composites import COMPOSITES, Composite
from rnnconform.suite import conformance

CALLED = when(entry=("call", None))
Arrays = Callable[[CompositeReference], Sequence[Any]]


def expect_each(
    s: Composite, name: str, got: str, expected: Arrays, stage: str, tolerance: float | None = None
) -> None:
    count = len(expected(s.reference()))
    s.expect_equal(name, f"len({got})", count, "structure", stage)
    for i in range(0 if s.evidence else count):
        s.expect(name, f"{got}[{i}]", partial(lambda i, r: expected(r)[i], i), stage, tolerance)


def expect_results(s: Composite, types: str, parts: str, expected: Arrays, stage: str) -> None:
    s.expect_equal("output", types, s.described, "type", stage)
    if not s.evidence:
        expect_each(s, "components", parts, expected, stage)


@conformance(COMPOSITES, needs=CALLED, main=True)
def outputs(s: Composite) -> None:
    s.run()
    expect_results(s, "traced", "result['parts']", lambda r: r.first, "call")


@conformance(COMPOSITES, needs=CALLED)
def gradients(s: Composite) -> None:
    def by_component(r: CompositeReference) -> list[Any]:
        own = [
            s.components(place, gradient, keep)[s.kinds[place].values_at]
            for (place, (_, keep)), gradient in zip(s.pairs, r.gradients, strict=False)
        ]
        return own + r.gradients[len(own) :]

    s.run_with_gradients()
    expect_each(
        s, "gradients", "result['gradients']", by_component, "gradients", s.tolerance.gradients
    )


@conformance(COMPOSITES, needs=when(entry="call", stateful=True))
def carried_state(s: Composite) -> None:
    s.run()
    s.do("again = run(inputs)['parts']")
    expect_each(s, "components", "again", lambda r: r.second, "next call")
    s.rewind()
    s.do("afresh = run(inputs)['parts']")
    expect_each(s, "components", "afresh", lambda r: r.first, "reset")


@conformance(COMPOSITES, needs=when(entry="predict"), main=True)
def predict(s: Composite) -> None:
    s.enter()
    types = "[*map(describe, listed(got))]"
    expect_results(s, types, "components(got)", lambda r: r.first, "predict")


@conformance(COMPOSITES, needs=when(entry="evaluate"), main=True)
def evaluate(s: Composite) -> None:
    s.enter()
    s.expect("loss", "np.ravel(got)[0]", lambda r: r.loss(r.weights), "evaluate")


@conformance(COMPOSITES, needs=when(entry="fit"), main=True)
def fit(s: Composite) -> None:
    s.enter()
    expect_each(s, "weights", "rnn.get_weights()", lambda r: r.fitted, "fit", s.tolerance.gradients)
