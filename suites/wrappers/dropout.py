"""The `wrapper_dropout` suite: the exact masks of a dropout wrapper in training."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rnnconform.case.blueprint import Blueprint, Code
from rnnconform.define import Axis, Goal, Space, Suite, conformance, flag, when
from rnnconform.reference_impl.oracle.cells import Cell, States
from rnnconform.suites.dropout import DROPOUT, checks
from rnnconform.suites.dropout.masks import Candidates, every_mask
from rnnconform.suites.dropout.suite import Dropped
from rnnconform.suites.layers import blueprints
from rnnconform.suites.wrappers.suite import (
    PLACES_OF_DROPOUT,
    STOCK,
    WRAPPER_CONSTRAINTS,
    Wrapped,
    WrapperCase,
)

KEPT_SHARE = 1 - blueprints.DROPOUT
# TensorFlow's variational wrapper draws one mask for all rows and all calls.
ONE_MASK_FOR_EVER = when(STOCK, variational=True)


class WrapperDropoutCase(WrapperCase):
    """A training call of a wrapper that drops in one place, at each step unless variational."""

    mode = WrapperCase.mode
    values = WrapperCase.values
    rnn = WrapperCase.rnn
    keras_tensors = WrapperCase.keras_tensors
    wrapper = Axis(("dropout",))
    return_sequences = Axis((True,))
    layer = Axis(("simple_cell", "lstm_cell"))
    dropped = Axis(PLACES_OF_DROPOUT)
    variational = flag()


class WrapperCandidates(Candidates):
    """For a wrapped cell of one unit. An LSTM's memory is never dropped."""

    def __init__(
        self, case: WrapperDropoutCase, cell: Cell, weights: Sequence[np.ndarray], row: np.ndarray
    ) -> None:
        steps, width = row.shape[1], row.shape[2] if case.dropped == "input" else 1
        drawn = 1 if case.variational else steps
        masks = every_mask(drawn * width).reshape(-1, drawn, width)
        self.masks = np.broadcast_to(masks, (len(masks), steps, width))
        step, outputs = cell.step_function(weights), []
        states: States = [np.zeros((len(masks), 1))] * cell.state_count
        for t in range(steps):
            scale = dict.fromkeys(PLACES_OF_DROPOUT, 1) | {
                case.dropped: self.masks[:, t] / KEPT_SHARE
            }
            output, (h, *memory) = step(row[:, t] * scale["input"], states)
            states = [h * scale["state"], *memory]
            outputs.append(output * scale["output"])
        self.outputs = np.concatenate(outputs, 1)
        self.kept = {} if case.meets(ONE_MASK_FOR_EVER) else {"input": self.masks[:, 0]}


class WrappedDropped(Dropped[WrapperCase], Wrapped):
    """The layer of `Wrapped`, on the sizes and the data of `Dropped`."""

    case: WrapperDropoutCase

    def layer_under_test(self) -> Blueprint:
        return Wrapped.layer_under_test(self)

    def dropout_arguments(self) -> dict[str, Any]:
        arguments: dict[str, Any] = {f"{self.case.dropped}_keep_prob": KEPT_SHARE}
        if self.case.variational:
            arguments["variational_recurrent"] = True
        if self.case.meets(ONE_MASK_FOR_EVER):
            arguments |= {"input_size": self.sizes.features, "dtype": Code("tf.float32")}
        return arguments

    def make_candidates(self, outer_cells: Sequence[Cell]) -> list[Candidates]:
        return [WrapperCandidates(self.case, outer_cells[0], self.weights, self.row)]


WRAPPER_DROPOUT = Suite(
    Space("wrapper_dropout", WrapperDropoutCase, WRAPPER_CONSTRAINTS),
    WrappedDropped,
    goals={
        "smoke": [Goal(1, ("dropped",))],
        "gate": [Goal(2), Goal(3, ("layer", "dropped", "variational"))],
        "full": [Goal(3)],
    },
    weak=[STOCK],
)
WRAPPER_DROPOUT.borrow(DROPOUT, ["dropout_masks", "dropout_ends_with_training"])
conformance(WRAPPER_DROPOUT, unless=[ONE_MASK_FOR_EVER])(checks.dropout_is_new_each_call)


@conformance(WRAPPER_DROPOUT, needs=when(variational=False))
def dropout_is_new_each_step(model: WrappedDropped) -> None:
    """A wrapper that is not variational draws another mask at each step."""
    model.run()
    (candidates,) = model.reference.candidates
    masks = candidates.masks[candidates.nearest(model.expect.array("result['outputs'][0]"))]
    renewed = bool(np.any(masks[:, 0] != masks[:, 1]))
    model.expect.found(renewed, "dropout mask", "is the same at each step")
