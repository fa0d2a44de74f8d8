"""The axes of the `derivatives` suite, what each tier covers, and its two checks."""

from collections.abc import Sequence
from dataclasses import replace

import autograd
import autograd.numpy as np

from rnnconform.case.reading import Reading
from rnnconform.define import Axis, Goal, Invalid, Space, Suite, conformance, flag, when
from rnnconform.define.modes import on_torch
from rnnconform.reference_impl.oracle.arrays import Array
from rnnconform.reference_impl.oracle.network import Batch
from rnnconform.suites.layers import LAYERS
from rnnconform.suites.layers.axes import LayerCase
from rnnconform.suites.layers.constraints import CONSTRAINTS
from rnnconform.suites.layers.reference import Reference
from rnnconform.suites.layers.subject import Arrays, Network


class DerivativeCase(LayerCase):
    """A derivative of sum(sin(outputs)) that is not its plain gradient."""

    mode = LayerCase.mode.having("eager", "graph", "xla")
    model = LayerCase.model.having()
    keras_tensors = LayerCase.keras_tensors.having()
    values = LayerCase.values
    entry = LayerCase.entry.having()
    derivative = Axis(("second", "per_row"))
    layer = LayerCase.layer.having("simple", "gru", "lstm", "conv1d")
    bidirectional = LayerCase.bidirectional.having("no", "concat")
    return_sequences = flag()
    unroll = flag()
    mask = LayerCase.mask.having("none", "right")
    mask_source = LayerCase.mask_source.having("argument")
    sizes = LayerCase.sizes.having()


DERIVATIVE_CONSTRAINTS = [
    *CONSTRAINTS,
    Invalid(
        "torch.compile keeps no graph for a second backward pass", when(mode="graph"), on_torch
    ),
]
OPTIONS = ("layer", "bidirectional", "return_sequences", "unroll", "mask")

DERIVATIVES = Suite(
    Space("derivatives", DerivativeCase, DERIVATIVE_CONSTRAINTS),
    Network,
    goals={
        "smoke": [
            Goal(1, ("derivative",)),
            Goal(2, ("derivative", "layer"), when(derivative="second", layer=("gru", "lstm"))),
        ],
        "gate": [
            *(Goal(2, ("derivative", option)) for option in OPTIONS),
            Goal(2, ("derivative", "mode"), when(mode="graph")),
        ],
        "full": [Goal(3)],
    },
    fused=when(layer=("gru", "lstm"), unroll=False, mask="none"),
)
DERIVATIVES.borrow(LAYERS)


def total(reference: Reference, batch: Batch, weights: Sequence[Array]) -> Array:
    """The number that is differentiated."""
    return sum(np.sum(np.sin(y)) for y in reference.network(batch, list(weights)).outputs)


def expect_derivatives(
    model: Network[DerivativeCase], function: str, name: str, expected: Arrays
) -> None:
    """The backend's function of this name gives these arrays, one for each weight."""
    model.build()
    model.do(model.backend.differentiator(function, model.case.mode))
    with model.proving_mode("gradients"):
        model.do("derivatives = run(inputs)", "gradients")
    model.expect.each(
        Reading(name, "derivatives", expected, "gradients"), model.tolerance.gradients
    )


@conformance(DERIVATIVES, needs=when(derivative="second"), main=True)
def second_derivatives(model: Network[DerivativeCase]) -> None:
    """A penalty on the gradient by the input has the reference's gradient by the weights."""

    def expected(reference: Reference) -> Sequence[Array]:
        def penalty(weights: Sequence[Array]) -> Array:
            slope = autograd.grad(lambda x: total(reference, replace(model.data, x=x), weights))
            return np.sum(slope(model.data.x) ** 2)

        return autograd.grad(penalty)(model.weights)

    expect_derivatives(model, "second_derivatives", "second derivative", expected)


@conformance(DERIVATIVES, needs=when(derivative="per_row"), main=True)
def row_gradients(model: Network[DerivativeCase]) -> None:
    """Each row's own loss, taken from one call of the batch, has the gradient of that row alone."""

    def expected(reference: Reference) -> Sequence[Array]:
        rows = [model.data.rows(slice(i, i + 1)) for i in range(model.sizes.rows)]
        each = [autograd.grad(total, 2)(reference, row, model.weights) for row in rows]
        return [np.stack(of_one_weight) for of_one_weight in zip(*each, strict=True)]

    expect_derivatives(model, "row_gradients", "gradient of a row", expected)
