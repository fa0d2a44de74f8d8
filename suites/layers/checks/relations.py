"""Checks that compare Keras with itself, and so would hold even if the oracle were wrong.

They call the layers on other shapes than the model's, so they apply only to eager cases.
"""

import numpy as np

from rnnconform.define import conformance, when
from rnnconform.reference_impl.oracle.network import Batch
from rnnconform.suites.layers.axes import MASKED
from rnnconform.suites.layers.checks.against_oracle import first_outputs
from rnnconform.suites.layers.subject import Network
from rnnconform.suites.layers.suite import LAYERS

EAGER = when(entry="call", mode="eager", time_major=(False, None))


def with_one_more_padded_step(data: Batch, padding: float) -> Batch:
    """The same data, with a step at the end that is masked in every row."""
    x = np.concatenate([data.x, data.x[:, :1]], axis=1)
    if data.mask is None:
        x[:, -1] = padding
        return Batch(x, None, data.states)
    mask = np.concatenate([data.mask, np.zeros_like(data.mask[:, :1])], axis=1)
    return Batch(x, mask, data.states)


@conformance(LAYERS, needs=when(EAGER, MASKED), is_relation=True)
def padding_changes_nothing(model: Network) -> None:
    """One more padded step leaves the outputs at the other steps as they were."""
    plain = model.first_call()
    model.rewind()
    padded = model.call_layers("padded", with_one_more_padded_step(model.data, model.padding))
    old_steps = np.s_[:, 1:] if model.case.go_backwards else np.s_[:, : model.sizes.steps]
    for i, output in enumerate(padded):
        output = output[old_steps] if model.has_time(i) else output
        model.expect.same(output.named("padded output"), plain[i])


@conformance(
    LAYERS,
    needs=when(EAGER, stateful=(False, None)),
    unless=[when(sizes="one_row")],
    is_relation=True,
)
def rows_are_independent(model: Network) -> None:
    """A row gives the same outputs alone as it does in a batch."""
    together = model.first_call()
    alone = model.call_layers("alone", model.data.rows(slice(1)))
    for of_one, of_all in zip(alone, together, strict=True):
        model.expect.same(of_one.named("lone row"), of_all[:1])


@conformance(
    LAYERS,
    needs=when(
        EAGER,
        stateful=True,
        initial_state=False,
        bidirectional="no",
        go_backwards=False,
        mask="none",
        follows=("nothing", None),
    ),
    unless=[when(sizes="one_step")],
    is_relation=True,
)
def split_equals_whole(model: Network) -> None:
    """A stateful layer ends on the same output whether a sequence comes in one call or in two."""
    whole = model.first_call()
    model.rewind()
    model.call_layers("head", model.data.steps(slice(1)))
    tail = model.call_layers("tail", model.data.steps(slice(1, None)), first_outputs)
    for i, output in enumerate(tail):
        end = np.s_[:, -1] if model.has_time(i) else np.s_[:]
        model.expect.same(output[end].named("continued output"), whole[i][end])


@conformance(LAYERS, needs=when(EAGER, unroll=True), is_relation=True)
def unrolled_equals_looped(model: Network) -> None:
    """The same layer without `unroll` gives the same outputs."""
    unrolled = model.first_call()
    twin = model.twin_layer(unroll=False)
    model.do(f"unrolled, rnn = rnn, {twin}", "construct")
    try:
        model.do(f"wire({model.packed('inputs')})\nrnn.set_weights(unrolled.get_weights())")
        model.rewind()
        looped = model.call_layers(
            "looped", model.data, lambda reference: first_outputs(model.with_layer(reference, twin))
        )
    finally:
        model.program.names["rnn"] = model.value("unrolled")
    for one, other in zip(unrolled, looped, strict=True):
        model.expect.same(one.named("unrolled output"), other)
