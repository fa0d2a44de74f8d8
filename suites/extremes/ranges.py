"""The `ranges` suite: inputs, weights, states and masks that are not of the usual kind."""

from dataclasses import replace

import numpy as np

from rnnconform.define import Axis, Goal, Invalid, Space, Suite, conformance, flag, when
from rnnconform.reference_impl.oracle.network import Batch
from rnnconform.suites.extremes.subject import Drifting, pairs_with
from rnnconform.suites.layers import LAYERS
from rnnconform.suites.layers.axes import LayerCase
from rnnconform.suites.layers.checks import against_oracle
from rnnconform.suites.layers.constraints import CONSTRAINTS
from rnnconform.suites.layers.scenario import SIZES, Sizes

# Powers of two, which change no digit. Where the kernel undoes one, the gates are as usual.
INPUT_SCALES = {"large_inputs": 2.0**20, "tiny_inputs": 2.0**-30, "huge_states": 2.0**20}
KERNEL_SCALES = {"large_inputs": 2.0**-20, "tiny_inputs": 2.0**30, "saturated": 128.0}
UNBOUNDED = ("growing_states", "huge_states")
OF_PADDING = ("nan_padding", "shared_padding", "no_padding")
OPEN_BIAS, STEPS_OF_OPEN_GATES = 8.0, 24


class RangeCase(LayerCase):
    """A call with one unusual thing among its numbers."""

    mode = LayerCase.mode
    model = LayerCase.model.having()
    keras_tensors = LayerCase.keras_tensors.having()
    values = LayerCase.values
    entry = LayerCase.entry.having()
    range = Axis(
        (
            "usual",
            "saturated",
            "open_gates",
            "large_inputs",
            "tiny_inputs",
            *UNBOUNDED,
            "zeros",
            *OF_PADDING,
        ),
        costs={"open_gates": 2},
    )
    layer = LayerCase.layer.having("simple", "gru", "lstm", "conv1d")
    bidirectional = LayerCase.bidirectional.having("no", "concat", "mul")
    return_sequences = flag()
    return_state = Axis((True,))
    go_backwards = flag()
    unroll = flag()
    initial_state = flag()
    mask = LayerCase.mask.having("none", "right", "left", "holes")
    mask_source = LayerCase.mask_source.having("argument", "masking")
    zero_output_for_mask = LayerCase.zero_output_for_mask
    activation = replace(LayerCase.activation.having("relu"), only=when(range=UNBOUNDED))
    reset_after = LayerCase.reset_after
    implementation = LayerCase.implementation
    sizes = LayerCase.sizes.having()


RANGE_CONSTRAINTS = [
    *CONSTRAINTS,
    Invalid("it is about padding", when(range=OF_PADDING, mask="none")),
    Invalid("NaN equals no mask_value", when(range="nan_padding", mask_source="masking")),
]


class Ranged(Drifting[RangeCase]):
    """The data and weights of `layers`, changed as the case's `range` says."""

    def choose_sizes(self) -> Sizes:
        steps = {"open_gates": STEPS_OF_OPEN_GATES, "shared_padding": 6}.get(self.case.range, 4)
        return replace(SIZES["distinct"], steps=steps)

    def make_weights(self) -> list[np.ndarray]:
        weights, kind = super().make_weights(), self.case.range
        for _, (kernel, recurrent_kernel, bias) in self.cells_with(weights):
            kernel *= KERNEL_SCALES.get(kind, 1)
            if kind == "open_gates":  # so that an LSTM's memory grows by one at each step
                bias += OPEN_BIAS
            if kind == "growing_states":
                recurrent_kernel[:] = 2 * np.abs(recurrent_kernel)
        return weights

    def make_mask(self, rows: int, steps: int) -> np.ndarray:
        mask = super().make_mask(rows, steps)
        if self.case.range == "shared_padding":  # a step that no row has
            mask[:, {"right": -1, "left": 0, "holes": 3}[self.case.mask]] = False
        self.real = mask | (self.case.range == "no_padding")
        return self.real

    def make_data(self, rows: int, steps: int) -> Batch:
        data = super().make_data(rows, steps)
        data.x *= INPUT_SCALES.get(self.case.range, 1)
        if self.case.range == "nan_padding":
            data.x[~self.real] = np.nan, np.inf
        if self.case.range == "zeros":
            data.x[:, 0, ..., 0] = 0
            data.x[:, 1, ..., 0] = -data.x[:, 1, ..., 1]  # the features add up to zero
            if self.case.mask_source != "masking":
                data.x[:, 2] = data.x[-1] = 0
        return data


UNUSUAL = when(range=RangeCase.range.but("usual"))
OPTIONS = ("return_sequences", "go_backwards", "unroll", "initial_state", "zero_output_for_mask")
IN_THE_CELL = when(range=("saturated", "open_gates", "large_inputs", *UNBOUNDED))

RANGES = Suite(
    Space("ranges", RangeCase, RANGE_CONSTRAINTS),
    Ranged,
    goals={
        "smoke": [
            Goal(1, ("range",), UNUSUAL),
            Goal(2, ("range", "layer"), when(IN_THE_CELL, layer=("gru", "lstm"))),
            Goal(
                2,
                ("range", "mask_source"),
                when(range=("zeros", "tiny_inputs"), mask_source="masking"),
            ),
            Goal(2, ("range", "return_sequences"), when(range=OF_PADDING, return_sequences=True)),
        ],
        "gate": [
            *pairs_with(
                "range", ["layer", "bidirectional", "mask", "mask_source", *OPTIONS], UNUSUAL
            ),
            *pairs_with("range", ["implementation", "reset_after"], IN_THE_CELL),
            Goal(3, ("range", "return_sequences", "mask", "unroll"), when(range=OF_PADDING)),
            Goal(2, ("range", "mode"), when(range=("saturated", *OF_PADDING), mode="graph")),
        ],
        "full": [Goal(3)],
    },
    weak=[when(range="usual")],
)
RANGES.borrow(LAYERS, ["outputs", "final_states"])
conformance(
    RANGES,
    # A gradient multiplies padding by zero. And sin(y) of a huge y has no digit left.
    unless=[when(range=("nan_padding", *UNBOUNDED))],
    reads=["gradients"],
)(against_oracle.gradients)


@conformance(RANGES, needs=when(range="zeros", mode="eager"))
def a_nan_stays_in_its_row(model: Ranged) -> None:
    """A NaN at a real step reaches the final states of its own row, and of no other."""
    clean = model.first_call()
    spoilt = replace(model.data, x=model.data.x.copy())
    spoilt.x[0, model.real[0].argmax()] = np.nan
    outputs = model.call_layers("spoilt", spoilt)
    for output, before in zip(outputs, clean, strict=True):
        model.expect.same(output[1:].named("other row"), before[1:])
    state = f"{model.backend.numpy}({outputs[-1].expression})"
    model.expect.true("NaN", f"np.isnan({state}[0]).all()", "is hidden")
