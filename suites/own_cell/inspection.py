"""Imports the user's code, and finds out what its factory makes."""

import importlib
import inspect
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from rnnconform.case.subject import Setting, Subject
from rnnconform.define import Case
from rnnconform.options import UserCode
from rnnconform.reports.errors import BadInput, unknown
from rnnconform.reports.text import core_message
from rnnconform.suites.own_cell.axes import NEED_A_CELL, OwnCase
from rnnconform.suites.own_cell.stepping import Stepper, takes
from rnnconform.targets.generations import layers_in


@dataclass(frozen=True)
class Made:
    """What a factory makes. The defaults describe a plain cell."""

    is_layer: bool = False
    has_cell: bool = True
    is_composite: bool = False  # whether it needs CompositeRNN
    is_fed: bool = False  # whether it reads composite values, which its `make_input` makes
    unfit_trials: tuple[str, ...] = ()


def load(name: str) -> Any:
    """The object that MODULE:NAME names."""
    module_name, _, attribute = name.partition(":")
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        why = f"{type(error).__name__}: {core_message(error)}"
        raise BadInput(f"importing {module_name} raises {why}") from None
    if not hasattr(module, attribute):
        public = [name for name in dir(module) if not name.startswith("_")]
        raise unknown(f"name in {module_name}:", attribute, public)
    return getattr(module, attribute)


def first_made(code: UserCode, setting: Setting) -> Any:
    """What the factory gives. It is called once in a process, to find out what kind that is."""
    if "made" not in setting.memo:
        factory = load(code.factory)
        Subject(Case({}), 0, setting).do(f"keras.utils.set_random_seed({setting.seed % 2**32})")
        try:
            setting.memo["made"] = factory(**code.arguments)
        except Exception as error:
            raise BadInput(
                f"{code.factory}() raises {type(error).__name__}: {core_message(error)}. "
                "Give each argument that it needs, as in --arg units=8."
            ) from None
    return setting.memo["made"]


def inspected(code: UserCode, setting: Setting) -> Made:
    """Raises BadInput unless the factory gives a cell, a recurrent layer or a model."""
    if "inspected" not in setting.memo:
        setting.memo["inspected"] = _inspect(code, setting)
    return setting.memo["inspected"]


def _inspect(code: UserCode, setting: Setting) -> Made:
    scratch = Subject(Case({}), 0, setting)
    if code.is_model or isinstance(made := first_made(code, setting), scratch.value("keras.Model")):
        if code.step:
            raise BadInput(f"--step needs a cell, and {code.factory} is a model. Leave it out.")
        return Made(unfit_trials=tuple(map(str, OwnCase.trial.values)))
    if code.step:
        load(code.step)
    if code.inputs is not None or code.exports or code.exported:
        raise BadInput(f"--inputs and exports are for a model, and {code.factory}() gives none.")
    if isinstance(made, scratch.value("layers.Layer")):
        if _is_cell(made):
            return _with_cell(made, made, code, scratch)
        if _is_cell(getattr(made, "cell", None)) and hasattr(made, "return_sequences"):
            return _with_cell(made, made.cell, code, scratch)
        if recurrent := [each for each in layers_in(made) if hasattr(each, "return_sequences")]:
            return _without_cell(made, recurrent, code)
    raise BadInput(
        f"{code.factory}() gives a {type(made).__name__}, which is neither a cell of this "
        "Keras nor a recurrent layer or a model. Check what it returns, and --keras."
    )


def _is_cell(made: Any) -> bool:
    """Whether it takes one step, from an input and the states."""
    if not hasattr(made, "call") or hasattr(made, "return_sequences"):
        return False
    if hasattr(made, "state_size") or hasattr(made, "get_initial_state"):
        return True
    second = list(inspect.signature(made.call).parameters)[1:2]
    return bool(second) and second[0] not in ("initial_state", "mask", "training", "kwargs")


def _with_cell(made: Any, cell: Any, code: UserCode, scratch: Subject[Case]) -> Made:
    is_fed = hasattr(cell, "make_input")
    is_composite = is_fed or "CompositeRNN" in str(type(made).__mro__)
    backend = scratch.backend
    with suppress(Exception):  # the checks will report whatever this step raises
        if not cell.built:
            cell.build((1, code.features))
        stepper = Stepper(scratch, cell, is_composite=False)
        state = stepper.initial_state(rows=1)
        is_composite |= backend.is_composite(state)
        output, _ = cell.call(stepper.tensor(np.ones((1, code.features), "float32")), state)
        is_composite |= backend.is_composite(output) or not hasattr(output, "dtype")
    return Made(is_layer=made is not cell, is_composite=is_composite, is_fed=is_fed)


def _without_cell(layer: Any, recurrent: list[Any], code: UserCode) -> Made:
    if code.step:
        raise BadInput(f"--step needs a cell, and {code.factory}() has none. Leave it out.")
    unfit = list(NEED_A_CELL)
    if not takes(layer.call, "mask"):
        unfit.append("mask")
    if any(getattr(each, name, False) for each in recurrent for name in ("stateful", "unroll")):
        unfit.append("unknown")
    return Made(is_layer=True, has_cell=False, unfit_trials=tuple(unfit))
