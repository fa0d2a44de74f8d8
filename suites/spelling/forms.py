"""Rewrites a layer's blueprint, so that Keras gets its arguments in the forms that a case names."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rnnconform.case.blueprint import Blueprint, Spelt
from rnnconform.reference_impl.oracle.settings import CONVENTIONS
from rnnconform.suites.spelling.axes import SpellingCase

Arguments = dict[str, Any]

OWN_ACTIVATIONS = {
    "none": None,
    "own_function": Spelt("own_softsign", "softsign"),
    "own_layer": Spelt("layers.ELU()", "elu"),
}
# For each role, the name, the function of the user's own and the object that all mean the same.
WEIGHT_OPTIONS = {
    "initializer": ("ones", "own_ones", Blueprint("keras.initializers.Ones")),
    "regularizer": ("l2", "own_l2", Blueprint("keras.regularizers.L2", {"l2": 0.01})),
    "constraint": ("non_neg", "own_non_neg", Blueprint("keras.constraints.NonNeg")),
}


def documented_defaults(class_name: str, generation: int) -> Arguments:
    """The arguments that follow a stock layer's or cell's sizes, in their documented order."""
    is_conv = class_name.startswith("ConvLSTM")
    defaults: Arguments = {}
    if is_conv:
        defaults |= {"strides": 1, "padding": "valid", "data_format": None, "dilation_rate": 1}
    defaults["activation"] = "tanh"
    if not class_name.startswith("SimpleRNN"):
        gate = CONVENTIONS[generation].convolution_gate if is_conv else "sigmoid"
        defaults["recurrent_activation"] = gate
    defaults |= {
        "use_bias": True,
        "kernel_initializer": Spelt("'glorot_uniform'", {}),
        "recurrent_initializer": Spelt("'orthogonal'", {}),
        "bias_initializer": Spelt("'zeros'", Blueprint("keras.initializers.Zeros")),
    }
    if "LSTM" in class_name:
        defaults["unit_forget_bias"] = True
    defaults |= {f"{weight}_regularizer": None for weight in ("kernel", "recurrent", "bias")}
    if not class_name.endswith("Cell"):
        defaults["activity_regularizer"] = None
    defaults |= {f"{weight}_constraint": None for weight in ("kernel", "recurrent", "bias")}
    return defaults


def respelt(made: Any, case: SpellingCase, generation: int) -> Any:
    """A blueprint, or a stack's list of them, with each stock layer or cell in it rewritten."""
    if isinstance(made, list):
        cells = [respelt(cell, case, generation) for cell in made]
        if case.cells_as == "stacked":
            return Blueprint("layers.StackedRNNCells", {"cells": cells}, positional=1)
        return Spelt(repr(tuple(cells)), cells) if case.cells_as == "tuple" else cells
    if inner := [name for name in ("layer", "backward_layer", "cell") if name in made.arguments]:
        return made.having(**{n: respelt(made.arguments[n], case, generation) for n in inner})
    if not made.constructor.startswith("layers."):
        return made
    made = made.having(**_activations(made.arguments, case), **_weight_options(case))
    if case.sizes_as:
        made = made.having(**_sizes(made.arguments, case.sizes_as))
    if case.arguments_as == "keywords":
        return made
    sizes = {k: v for k, v in made.arguments.items() if k in ("units", "filters", "kernel_size")}
    in_order = sizes | documented_defaults(made.class_name, generation)
    positional = len(in_order) if case.arguments_as == "positions" else 0
    return replace(made, arguments=in_order | dict(made.arguments), positional=positional)


def _activations(given: Mapping[str, Any], case: SpellingCase) -> Arguments:
    spelt: Arguments = {}
    for argument in "activation", "recurrent_activation":
        name = given.get(argument)
        if name in OWN_ACTIVATIONS:
            spelt[argument] = OWN_ACTIVATIONS[name]
        elif name and case.activation_as == "function":
            spelt[argument] = Spelt(f"keras.activations.{name}", name)
    return spelt


def _weight_options(case: SpellingCase) -> Arguments:
    if case.weight_options_as == "absent":
        return {}
    given = {}
    for role, (name, function, meaning) in WEIGHT_OPTIONS.items():
        forms = {
            "name": repr(name),
            "function": function,
            "config": f"keras.{role}s.serialize({meaning})",
        }
        for weight in "kernel", "recurrent", "bias":
            given[f"{weight}_{role}"] = Spelt(forms[case.weight_options_as], meaning)
    return given


def _sizes(given: Mapping[str, Any], form: str) -> Arguments:
    window = given["kernel_size"]
    if form == "integer":
        return {"kernel_size": window[0], "strides": 2}
    if form == "list":
        return {"kernel_size": list(window), "strides": [2, 1][: len(window)]}
    return {}
