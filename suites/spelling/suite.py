"""How the cases of the `spelling` suite are built, and what each tier covers."""

from dataclasses import replace

import numpy as np

from rnnconform.case.blueprint import Blueprint
from rnnconform.define import Goal, Snippets, Space, Suite, when
from rnnconform.reference_impl.oracle.cells import SimpleRNNCell
from rnnconform.reference_impl.oracle.network import Batch
from rnnconform.suites.layers import LAYERS
from rnnconform.suites.layers.blueprints import RecurrentMaker
from rnnconform.suites.layers.reference import Reference
from rnnconform.suites.layers.subject import Network
from rnnconform.suites.spelling.axes import CONSTRAINTS, OWN_FORMS, OWN_START, SpellingCase
from rnnconform.suites.spelling.forms import respelt

FUNCTIONS = Snippets(__file__, "functions")
UNBOUNDED_GATES = when(recurrent_activation=("none", "own_layer"))
OWN_NAMES = ("own_softsign", "own_ones", "own_l2", "own_non_neg", "OwnStartCell")


class OwnStartCell(SimpleRNNCell):
    """The cell of that name in `snippets/functions.py`, for the oracle."""

    def start(self) -> list[float]:
        return [0.5]


class Respelt(Network[SpellingCase]):
    """The oracle is told what each form means, so every check of `layers` judges it."""

    custom_cells = {"OwnStartCell": OwnStartCell}  # noqa: RUF012

    def layer_under_test(self) -> Blueprint:
        case, generation = self.case, self.keras.generation
        maker = RecurrentMaker(case, generation)
        if case.layer in OWN_START:

            def with_own_start(cell: Blueprint) -> Blueprint | list[Blueprint]:
                own = replace(cell, constructor="OwnStartCell")
                return own if case.layer == "own_start" else [own, own]

            maker = RecurrentMaker(
                case.changed(layer="simple_cell"), generation, wrap_cell=with_own_start
            )
        return respelt(maker.layer(self.sizes.units), case, generation)

    def make_weights(self) -> list[np.ndarray]:
        # With usual weights, the states of these would overflow.
        explodes = self.case.meets_any([when(activation="exponential"), UNBOUNDED_GATES])
        scale = 1 / 8 if explodes else 1
        return [weight * scale for weight in super().make_weights()]

    def make_in_float32(self) -> Reference:
        return self.reference.in_float32()  # an unbounded activation lets rounding grow

    @property
    def has_penalties(self) -> bool:
        return self.case.weight_options_as not in ("absent", None)

    def definitions(self) -> str:
        used = [name for name in OWN_NAMES if name in repr(self.rnn)]
        ops = "keras.ops" if self.keras.generation == 3 else "tf"
        return f"ops = {ops}\n{FUNCTIONS(*used)}" if used else ""

    def arrays(self, data: Batch) -> list[np.ndarray]:
        return [x.astype(self.case.mask_as) if x.dtype == bool else x for x in super().arrays(data)]

    def nested(self, states: list[str]) -> str:
        listed = super().nested(states)
        return {"bare": states[0], "tuple": f"tuple({listed})"}.get(self.case.states_as, listed)


FORMS = (
    "weight_options_as",
    "arguments_as",
    "mask_as",
    "inputs_as",
    "states_as",
    "cells_as",
    "sizes_as",
)
MAIN_LAYERS = ("simple", "gru", "lstm")
OWN_ACTIVATION = when(activation=OWN_FORMS, recurrent_activation=OWN_FORMS)

SPELLING = Suite(
    Space("spelling", SpellingCase, CONSTRAINTS),
    Respelt,
    goals={
        "smoke": [
            Goal(1, (*FORMS, "activation_as")),
            Goal(2, ("layer", "initial_state"), when(layer=OWN_START, initial_state=False)),
            Goal(
                2,
                ("backward_layer", "round_trip"),
                when(backward_layer="different", round_trip="keras"),
            ),
            Goal(
                2,
                ("layer", "activation"),
                when(layer=MAIN_LAYERS, activation=("none", "own_function")),
            ),
            Goal(
                2,
                ("layer", "arguments_as"),
                when(layer=MAIN_LAYERS, arguments_as=("keywords", "positions")),
            ),
            Goal(
                2,
                ("layer", "recurrent_activation"),
                when(layer=MAIN_LAYERS, recurrent_activation="none"),
            ),
        ],
        "gate": [
            Goal(2, ("layer", "activation"), when(layer=("gru", "lstm"))),
            *(
                Goal(2, (form, other), OWN_ACTIVATION)
                for form in (*FORMS, "activation", "activation_as", "recurrent_activation")
                for other in ("layer", "bidirectional", "round_trip")
            ),
            Goal(1),
            Goal(2, ("entry", "weight_options_as")),
            Goal(2, ("backward_layer", "round_trip")),
            Goal(2, ("layer", "initial_state"), when(layer=OWN_START)),
            Goal(2, ("mask_as", "unroll", "return_sequences", "mask", "inputs_as")),
            Goal(2, ("mask_as", "mode"), when(mode="graph")),
            Goal(2, ("states_as", "inputs_as", "keras_tensors")),
            Goal(2, ("sizes_as", "padding")),
        ],
        "full": [Goal(2), Goal(3, (*FORMS, "layer", "round_trip", "bidirectional"))],
    },
)
SPELLING.borrow(LAYERS, ["initial_weights", "outputs", "gradients", "fit"])
