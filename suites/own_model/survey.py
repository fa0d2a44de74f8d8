"""Holds each call of a recurrent layer against the oracle, while the model runs.

Where a layer errs, the model goes on with the oracle's answer. So each later layer is judged on
what it should have received, and the model's outputs are those that it should have given.
"""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from unittest import mock

import numpy as np

from rnnconform.case.compare import TOLERANCES, difference, drift_of, reproduces
from rnnconform.case.imitation import Mistakes, References, with_mistakes
from rnnconform.case.subject import Setting
from rnnconform.define.registry import suite_of
from rnnconform.reference_impl.oracle import Result
from rnnconform.reference_impl.oracle.arrays import split
from rnnconform.reference_impl.oracle.network import Network
from rnnconform.reference_impl.oracle.recurrent import Recurrent
from rnnconform.reference_impl.oracle.settings import CONVENTIONS
from rnnconform.reports.results import Symptom
from rnnconform.suites.own_model import references
from rnnconform.suites.own_model.tools import Tools, label
from rnnconform.suites.own_model.watching import Call
from rnnconform.targets.generations import layers_in

MASK = "output mask"


@dataclass
class Survey:
    """A watcher of one run of the model."""

    tools: Tools
    setting: Setting
    stored: Mapping[str, Any]  # the file's configs, by the names of their layers
    left_wrong: tuple[Any, str] = (
        None,
        "",
    )  # a layer and its error, let through to see what it does
    symptoms: list[tuple[Any, Symptom]] = field(default_factory=list)  # each with its layer
    compared: dict[int, Any] = field(default_factory=dict)  # the layers, by their ids
    is_busy: bool = False
    rounding: float = 0.0  # the most by which a layer that is right differs from the oracle

    def __call__(self, call: Call) -> Any:
        layer, tools = call.layer, self.tools
        is_judged = tools.is_recurrent(layer) or isinstance(layer, tools.layers.TimeDistributed)
        if not is_judged or self.is_busy or not _is_plain(call, tools):
            return call.proceed()
        trial = LayerTrial(call, self)
        is_described = trial.described() is not None
        if not is_described and tools.is_recurrent(layer):
            return call.proceed()
        self.is_busy = is_described  # whose parts are then judged with it
        try:
            return trial.judged()
        finally:
            self.is_busy = False


def tolerance_of(layer: Any) -> float:
    """That of the coarsest dtype in which any part of a layer or a model computes."""
    used = {"float32", *(str(part.compute_dtype) for part in layers_in(layer))}
    return max(TOLERANCES[dtype].values for dtype in used & TOLERANCES.keys())


def _is_plain(call: Call, tools: Tools) -> bool:
    """Whether the call is eager, on dense tensors, and has no constants."""
    backend, tensors = tools.scratch.backend, call.tensors(tools)
    has_constants = call.kwargs.get("constants") or getattr(call.layer, "_num_constants", 0)
    is_dense = not any(map(backend.is_composite, tensors))
    return backend.current_mode() == "eager" and is_dense and not has_constants


class LayerTrial:
    """One call of one layer."""

    def __init__(self, call: Call, survey: Survey) -> None:
        self.call, self.layer, self.survey = call, call.layer, survey
        self.tools = tools = survey.tools
        tensor, *states = call.tensors(tools)
        given = call.args[1] if len(call.args) > 1 else call.kwargs.get("initial_state")
        states = [tools.numpy(s) for s in states or tools.flatten(given) if s is not None]
        self.x, passed = tools.numpy(tensor), tools.flatten(call.kwargs.get("mask"))[0]
        self.is_attached = passed is None
        mask = tools.mask_of(tensor) if self.is_attached else tools.numpy(passed)
        self.mask = None if mask is None else mask.astype(bool)
        self.resembles = references.resembling(
            self.layer,
            tools,
            initial_state=bool(states),
            mask="none" if mask is None else "right",
            mask_source="masking" if self.is_attached else "argument",
        )
        stored = [tools.numpy(state) for state in tools.stored_states(self.layer)]
        given_wins = CONVENTIONS[tools.generation].given_state_always_wins
        self.states = states if states and (given_wins or not any(map(np.any, stored))) else stored
        self.tolerance = tolerance_of(self.layer)

    def judged(self) -> Any:
        """Makes the call, notes what is wrong with it, and gives what it should have given."""
        survey, tools = self.survey, self.tools
        survey.compared[id(self.layer)] = self.layer
        given = self.call.proceed()
        tensors = tools.flatten(given)
        self.got = [tools.numpy(tensor) for tensor in tensors]
        self.kept = [tools.numpy(state) for state in tools.stored_states(self.layer)]
        references = self._references()
        expected = references.making(())
        found = self._wrong_values(references)
        values = expected.outputs if found else self.got
        if wrong_mask := difference(tools.mask_of(tensors[0]), expected.mask, 0):
            wrong_mask.output, mask = MASK, tools.mask_of(tensors[0])
            wrong_mask.like = references.name_mistakes(
                lambda other: reproduces(other.mask, mask, 0)
            )
            found.append(wrong_mask)
        for symptom in found:
            symptom.stage, symptom.layer = "call", label(self.layer)
            symptom.resembles = self.resembles
            survey.symptoms.append((self.layer, symptom))
        if not found or len(values) != len(tensors):
            return given
        masks, (layer, error) = expected.masks, survey.left_wrong
        if layer is self.layer and error == MASK:
            masks = list(map(tools.mask_of, tensors))
        elif layer is self.layer:
            values = self.got
        corrected = map(tools.like, tensors, values, masks)
        return tools.rebuilt(given, list(corrected))

    def described(self) -> Any:
        """A new layer of the oracle, or None."""
        rows = self.x.shape[1 if getattr(self.layer, "time_major", False) else 0]
        return references.described(self.layer, self.survey.stored, rows, self.tools)

    def _references(self) -> References:
        suite = suite_of(self.resembles)
        case, likely = suite.space.parse_any(self.resembles), self.survey.setting.likely
        # Each attempt runs the whole layer again, so only faults that a rule expects are tried.
        known = {name for name, where in likely if case.meets(where)}
        imitations = [each for each in suite.imitations if each.name in known]
        return References(self._expected, case, imitations, likely, lambda: None)

    def _expected(
        self, mistakes: Mistakes = (), dtype: str = "float64", guided: bool = False
    ) -> Result:
        layer = self.described()
        if layer is None:  # TimeDistributed, around a layer that needs no reference
            result = Result(self.got, [self.mask] + [None] * (len(self.got) - 1))
            network = with_mistakes(Network(None, self.layer, None, []), mistakes)
        else:
            for each in layer.every_layer():
                with_mistakes(each, mistakes)
            if guided:
                loops = [each for each in layer.every_layer() if isinstance(each, Recurrent)]
                for loop, sequence in zip(loops, self._sequences, strict=False):
                    references.follow(loop, sequence)
            network = with_mistakes(Network(None, layer, None, []), mistakes)
            mask = network.mask_from_before(self.mask) if self.is_attached else self.mask
            x = self.x if self.x.dtype.kind in "iu" else self.x.astype(dtype)
            weights = [weight.astype(dtype) for weight in self.layer.get_weights()]
            states = [state.astype(dtype) for state in self.states]
            with np.errstate(all="ignore"):
                result = layer.call(x, weights, mask, states)
        result.masks = network.masks_from_layer(result.masks)
        return result

    @functools.cached_property
    def _sequences(self) -> list[np.ndarray]:
        """What Keras gives at every step in each direction, even if the layer returns only one."""
        tools, sequences = self.tools, []
        if not tools.is_recurrent(self.layer):
            return []
        directions = tools.directions(self.layer)
        shares = split(self.states, [len(self.states) // len(directions)] * len(directions))
        for each, states in zip(directions, shares, strict=True):
            options: dict[str, Any] = {}
            if self.mask is not None:
                options["mask"] = tools.tensor(self.mask)
            if states:
                options["initial_state"] = [tools.tensor(state) for state in states]
            with mock.patch.dict(vars(each), return_sequences=True, stateful=False):
                sequence = tools.numpy(tools.flatten(each(tools.tensor(self.x), **options))[0])
            sequences.append(
                sequence.swapaxes(0, 1) if getattr(each, "time_major", 0) else sequence
            )
        return sequences

    def _wrong_values(self, references: References) -> list[Symptom]:
        names = ["output", *["state"] * (len(self.got) - 1), *["stored state"] * len(self.kept)]
        got, clean = self.got + self.kept, references.making(())

        def arrays(result: Result) -> list[np.ndarray]:
            return result.outputs + (result.states if self.kept else [])

        def first_difference(result: Result, drifts: list[float]) -> Symptom | None:
            if len(arrays(result)) != len(got):
                return Symptom("", "structure", "output", message="has the wrong structure")
            for name, one, other, drift in zip(names, got, arrays(result), drifts, strict=False):
                if symptom := difference(one, other, self.tolerance, drift):
                    symptom.output = name
                    return symptom
            return None

        symptom = first_difference(clean, [0.0] * len(got))
        if symptom and symptom.kind == "values":
            stepwise, rounded = (self._expected((), d, guided=True) for d in ("float64", "float32"))
            drifts = list(map(drift_of, arrays(stepwise), arrays(rounded)))
            if symptom := first_difference(stepwise, drifts):
                symptom.like = references.name_mistakes(lambda r: not first_difference(r, drifts))
        if symptom:
            return [symptom]
        self.survey.rounding = max(self.survey.rounding, distance(self.got, clean.outputs))
        return []


def distance(got: list[np.ndarray], expected: list[np.ndarray]) -> float:
    """The largest difference in any array, as a share of that array's largest element."""
    shares = [0.0]
    for one, other in zip(got, expected, strict=True):
        one, other = one.astype(float), other.astype(float)
        shares.append(np.abs(one - other).max(initial=0) / (np.abs(other).max(initial=0) or 1))
    return float(np.nan_to_num(np.max(shares), nan=np.inf))
