"""The `large` suite: one dimension at a time has a size that real models have."""

from dataclasses import replace
from typing import Any

import numpy as np

from rnnconform.case.data import varied_mask
from rnnconform.define import Axis, Goal, Invalid, Space, Suite, flag, when
from rnnconform.define.modes import on_torch
from rnnconform.reference_impl.oracle.cells import GRUCell, LSTMCell
from rnnconform.suites.extremes.subject import BORROWED_CHECKS, Drifting, pairs_with
from rnnconform.suites.layers import LAYERS
from rnnconform.suites.layers.axes import CONV, LayerCase
from rnnconform.suites.layers.constraints import CONSTRAINTS
from rnnconform.suites.layers.scenario import SIZES, Sizes

# For each value of `large`, the fields of Sizes that it sets. The seed draws one of their choices.
CLASSES: dict[str, dict[str, Any]] = {
    "nothing": {},
    "steps": {"steps": range(260, 320)},
    "many_steps": {"steps": range(1030, 1100)},
    "units": {"units": (128, 256)},
    "odd_units": {"units": range(131, 200, 2)},
    "features": {"features": (256, 512, 1024)},
    "rows": {"rows": range(1025, 1400, 2)},
    "everything": {"rows": (32, 64), "steps": (16, 32), "features": (32, 64), "units": (32, 64)},
    "cells": {"stack_repeats": (2, 3)},
    "image": {"space": ((32, 32), (33, 48), (64, 17))},
    "window": {"space": ((9, 8),), "window": ((3, 3), (4, 5), (5, 4), (7, 7))},
}
LONG = ("steps", "many_steps")


class LargeCase(LayerCase):
    """A call in which one thing is large. With `everything`, all sizes are multiples of 16."""

    mode = LayerCase.mode
    model = LayerCase.model.having()
    keras_tensors = LayerCase.keras_tensors.having()
    values = LayerCase.values
    entry = LayerCase.entry.having()
    large = Axis(tuple(CLASSES), costs={"steps": 5, "many_steps": 15, "everything": 2})
    layer = LayerCase.layer.having("simple", "gru", "lstm", "stack", "conv2d")
    bidirectional = LayerCase.bidirectional.having("no", "concat")
    return_sequences = flag()
    return_state = Axis((True,))
    go_backwards = flag()
    unroll = flag(when(large=large.but(*LONG, "everything")))
    initial_state = flag()
    mask = LayerCase.mask.having("none", "right", "left", "holes")
    mask_source = LayerCase.mask_source.having("argument", "masking")
    reset_after = LayerCase.reset_after
    use_cudnn = LayerCase.use_cudnn.having("auto", True)
    sizes = LayerCase.sizes.having()
    unknown = LayerCase.unknown.having("none", "both")


LARGE_CONSTRAINTS = [
    *CONSTRAINTS,
    Invalid(
        "only a stack has several cells", when(large="cells", layer=LargeCase.layer.but("stack"))
    ),
    Invalid(
        "only a ConvLSTM reads images",
        when(large=("image", "window"), layer=LargeCase.layer.but(*CONV)),
    ),
    Invalid(
        "torch.compile unrolls the loop, which at this length takes hours",
        when(mode="graph", large=(*LONG, "everything")),
        on_torch,
    ),
]


class Large(Drifting[LargeCase]):
    """Its weights let the first step of a long sequence still show at the last."""

    def choose_sizes(self) -> Sizes:
        drawn = {
            name: choices[self.random.integers(len(choices))]
            for name, choices in CLASSES[self.case.large].items()
        }
        return replace(SIZES["distinct"], **drawn)

    def make_mask(self, rows: int, steps: int) -> np.ndarray:
        return varied_mask(self.random, self.case.mask, rows, steps)

    def make_weights(self) -> list[np.ndarray]:
        weights, steps = super().make_weights(), self.sizes.steps
        if self.case.large not in LONG:
            return weights
        for cell, own in self.cells_with(weights):
            gates = cell.gates(own)  # which are views of the weights
            if isinstance(cell, LSTMCell):  # it admits and forgets about 1/steps at each step
                gates[0].bias -= np.log(steps)
                gates[1].bias += np.log(steps)
            elif isinstance(cell, GRUCell):
                gates[0].bias += np.log(steps)
            else:  # it rotates a small state, which tanh then hardly shrinks
                kernel, recurrent_kernel, bias = own
                recurrent_kernel[:] = np.linalg.qr(recurrent_kernel).Q
                kernel /= steps
                bias /= steps
        return weights


SOMETHING = when(large=LargeCase.large.but("nothing", "many_steps"))
PLAIN_LAYERS = ("simple", "gru", "lstm")
LOOP_OPTIONS = ("return_sequences", "go_backwards", "initial_state", "bidirectional", "unroll")

LARGE = Suite(
    Space("large", LargeCase, LARGE_CONSTRAINTS),
    Large,
    goals={
        "smoke": [
            Goal(1, ("large",), SOMETHING),
            Goal(2, ("large", "mask"), when(large="steps", mask="right")),
            Goal(2, ("large", "layer"), when(large=("units", "rows"), layer=("gru", "lstm"))),
        ],
        "gate": [
            Goal(2, ("large", "layer"), when(SOMETHING, layer=PLAIN_LAYERS)),
            *pairs_with("large", [*LOOP_OPTIONS, "mask", "reset_after"], SOMETHING),
            Goal(3, ("large", "mode", "unknown"), when(large="steps", mode=("eager", "graph"))),
            Goal(2, ("large", "mode"), when(large=("steps", "everything"))),
            Goal(2, ("large", "mask"), when(large="many_steps", mask=("none", "right"))),
        ],
        "full": [Goal(2), Goal(3, ("large", "layer", "mask", "mode"), SOMETHING)],
    },
    weak=[
        when(large="nothing"),
        # These are slow, and a shorter case covers the same.
        when(large="many_steps", layer=LargeCase.layer.but("simple")),
        when(large="many_steps", bidirectional="concat"),
        when(large=LONG, layer=("stack", "conv2d")),
        when(large=LONG, bidirectional="concat", layer=LargeCase.layer.but("simple")),
    ],
    fused=when(use_cudnn=True),
)
LARGE.borrow(LAYERS, BORROWED_CHECKS)
