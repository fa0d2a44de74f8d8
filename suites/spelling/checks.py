"""Checks of what the `layers` suite takes for granted: the forms of inputs, and the defaults."""

import math

import numpy as np

from rnnconform.case.blueprint import Blueprint
from rnnconform.case.reading import Reading, fixed
from rnnconform.define import conformance, when
from rnnconform.suites.layers.blueprints import RecurrentMaker
from rnnconform.suites.layers.checks import against_oracle
from rnnconform.suites.spelling.axes import OWN_START, SpellingCase
from rnnconform.suites.spelling.suite import SPELLING, Respelt

HAS_PENALTIES = when(entry="call", weight_options_as=SpellingCase.weight_options_as.but("absent"))
conformance(SPELLING, needs=HAS_PENALTIES)(against_oracle.regularization)

UNITS, FEATURES = 24, 64
FALSE_ALARM = 1e-9  # the chance for one kernel


@conformance(SPELLING, needs=when(inputs_as=SpellingCase.inputs_as.but("tensors")))
def arrays_are_taken(model: Respelt) -> None:
    """The layer takes NumPy arrays for its input, its mask and its states, as it takes tensors."""
    model.build()
    given = "inputs_arrays"
    if model.case.inputs_as == "float64_arrays":
        given = "[a.astype('float64') if a.ndim > 2 else a for a in inputs_arrays]"
    model.do(f"given = {given}\ngot = {model.backend.flatten}(wire({model.packed('given')}))")
    model.expect.right(*model.outputs_in("got", against_oracle.first_outputs))


@conformance(
    SPELLING,
    needs=when(
        arguments_as=("keywords", "with_defaults"),
        layer=SpellingCase.layer.but("stack", *OWN_START),
    ),
)
def default_initializers(model: Respelt) -> None:
    """By default a kernel is Glorot-uniform, a recurrent kernel orthogonal, and each is new."""
    case = model.case.changed(activation="tanh", recurrent_activation="sigmoid", unroll=False)
    fresh: Blueprint = RecurrentMaker(case, model.keras.generation).layer(UNITS)
    shape = (1, 1, *model.step_shape()[:-1], FEATURES)
    model.do(f"wide = {fresh}\nwide.build({shape})\nfresh = wide.get_weights()", "build")
    for first in range(0, model.value("len(fresh)"), 3):
        expect_glorot_uniform(model, f"fresh[{first}]")
        model.do(f"rows = fresh[{first + 1}].reshape(-1, fresh[{first + 1}].shape[-1])", "build")
        identity = fixed(np.eye(model.value("len(rows)")))
        product = Reading("initial recurrent", "rows @ rows.T", identity, "build")
        model.expect.right(product, within=model.tolerance.gradients)
    if case.is_bidirectional:
        differ = "not np.array_equal(fresh[0], fresh[3]) and not np.array_equal(fresh[1], fresh[4])"
        model.expect.true("initial kernel", differ, "is the same in both directions", "build")


def expect_glorot_uniform(model: Respelt, kernel: str) -> None:
    """The program's array is spread evenly between the two limits that its shape gives."""
    *window, inputs, outputs = shape = model.value(f"{kernel}.shape")
    limit, size = math.sqrt(6 / (math.prod(window) * (inputs + outputs))), math.prod(shape)
    # The Dvoretzky-Kiefer-Wolfowitz bound, on a range of width two.
    margin = 2 * math.sqrt(math.log(2 / FALSE_ALARM) / (2 * size))
    gap = f"np.abs(np.sort({kernel}, None) / {limit:.7f} - np.linspace(-1, 1, {size})).max()"
    holds = f"{gap} < {margin:.3f} and 0.97 < np.abs({kernel}).max() / {limit:.7f} < 1.0001"
    model.expect.true("initial kernel", holds, "is not Glorot-uniform", "build")
