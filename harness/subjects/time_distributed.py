"""The `time_distributed` suite: one layer applied to each step."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import autograd.numpy as np

from rnnconform.reference_impl.oracle import cells, loop
from rnnconform.reference_impl.oracle.activations import Array
from rnnconform.space import Axis, Case, Condition, Goal, Invalid, Space, flag, when
from rnnconform.subject import Mistakes
from rnnconform.subjects import layers
from rnnconform.subjects.cell_recipes import dtype_argument
from rnnconform.subjects.common import MISSION, PATTERNS, mask_pattern
from rnnconform.subjects.network import Network
from rnnconform.subjects.network_reference import Data
from rnnconform.subjects.parts import Code, Flow, Part, Weight, masking, spell
from rnnconform.subjects.recurrent import ACTIVITY_L2, outermost
from rnnconform.suite import Suite

INNER_STEPS = 3


class Distributed(Network):
    mistakes: ClassVar[Mapping[str, Condition]] = {
        **Network.mistakes,
        "activity_loss_divided_by_steps": when(activity_regularizer=True),
        "inner_mask_lost": when(inner="masking"),
        "time_axis_cut_to_batch_size": when(unknown=("time", "both")),
    }

    def step_shape(self) -> tuple[int, ...]:
        return (INNER_STEPS,) * (self.case["inner"] == "rnn") + (self.sizes.features,)

    def make_mask(self, rows: int, steps: int) -> Array:
        if self.case["inner"] != "rnn":
            return super().make_mask(rows, steps)
        return mask_pattern(self.case["mask"], rows * steps, INNER_STEPS).reshape(rows, steps, -1)

    def make_data(self, rows: int, steps: int) -> Data:
        data = super().make_data(rows, steps)
        if self.case["inner"] == "masking":
            data.x[~mask_pattern("right", rows, steps)] = 0
        return data

    def core(self, case: Case) -> Part:
        features, units, dtype = self.sizes.features, self.sizes.units, dtype_argument(case)
        shapes: dict[str, tuple[int, ...]] = {}
        match case["inner"]:
            case "dense":
                shapes = {"kernel": (features, units), "bias": (units,)}
                arguments = {"units": units, "activation": "tanh", **dtype}
                if case["activity_regularizer"]:
                    arguments["activity_regularizer"] = Code(
                        f"keras.regularizers.L2({ACTIVITY_L2})"
                    )
                inner = spell("layers.Dense", arguments)
            case "rnn":
                shapes = {
                    "kernel": (features, units),
                    "recurrent": (units, units),
                    "bias": (units,),
                }
                inner = spell(
                    "layers.SimpleRNN", {"units": units, "return_sequences": True, **dtype}
                )
            case "dropout":
                inner = spell("layers.Dropout", {"rate": 0.5, **dtype})
            case _:
                inner = spell("layers.Masking", dtype)

        def apply(weights: Sequence[Array], flow: Flow, mistakes: Mistakes) -> Flow:
            x, mask = flow.outputs[0], flow.masks[0]
            cut = "time_axis_cut_to_batch_size" in mistakes
            if cut and len(x) == 1 and case["follows"] == "pooling":
                x = np.repeat(x[:, :1], x.shape[1], 1)  # the one step left meets the whole mask
            elif cut:
                x = x[:, : len(x)]
                mask = None if mask is None else mask[:, : len(x)]
            flow = flow.onward(x, mask)
            if case["inner"] == "masking":
                flow = masking(0).apply((), flow, mistakes)
                return flow.onward(flow.outputs[0], None) if "inner_mask_lost" in mistakes else flow
            if case["inner"] == "dense":
                x = np.tanh(np.dot(x, weights[0]) + weights[1])
            elif case["inner"] == "rnn":
                folded = np.reshape(x, (-1, *x.shape[2:]))
                valid = None if mask is None else mask.reshape(len(folded), -1)
                step, state = cells.simple(cells.gates(1, *weights)), np.zeros((len(folded), units))
                x = np.reshape(loop.scan(step, folded, [state], valid).sequence, (*x.shape[:3], -1))
            if case["activity_regularizer"] and "activity_regularizer_ignored" not in mistakes:
                rows = len(x) * (x.shape[1] if "activity_loss_divided_by_steps" in mistakes else 1)
                flow.penalty = flow.penalty + ACTIVITY_L2 * np.sum(x**2) / rows
            return flow.onward(x, mask)

        own = {**dtype, **outermost(case)}
        weights = [Weight(name, shape) for name, shape in shapes.items()]
        code = spell("layers.TimeDistributed", {"layer": inner, **own})
        return Part(code, apply, weights, units if weights else features, settings={"": own})


INNER = Axis("inner", ("dense", "rnn", "dropout", "masking"), costs={"rnn": 2.5})
AXES = [
    *layers.BEFORE,
    Axis("layer", ("time_distributed",)),
    INNER,
    Axis("return_sequences", (True,)),
    layers.MASK,
    layers.MASK_SOURCE,
    Axis("follows", ("nothing", "rnn", "pooling"), when(inner=INNER.but("rnn")), {"rnn": 1.5}),
    flag("activity_regularizer", {**layers.PENALIZED, **when(inner="dense")}),
    *layers.AFTER,
]
CONSTRAINTS = [
    *layers.NETWORK_CONSTRAINTS,
    Invalid("the inner layer makes the mask", when(inner="masking", mask=PATTERNS)),
    Invalid("ids have no inner steps", when(inner="rnn", mask_source=("embedding", "merge"))),
    Invalid(
        "the inner layer has no weights to train",
        when(inner=("dropout", "masking"), entry=("fit", "loop")),
    ),
]

TIME_DISTRIBUTED = Suite(
    Space("time_distributed", AXES, CONSTRAINTS),
    Distributed,
    goals={
        "smoke": [Goal(1, ("inner", "mask_source", "follows", "unknown", "round_trip", "sizes"))],
        "gate": [Goal(2), Goal(2, MISSION)],
        "full": [Goal(3)],
    },
    weak=layers.WEAK,
)
