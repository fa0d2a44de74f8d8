"""The user's model with its batch, and the runs of it that several checks share."""

import functools
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rnnconform.case.blame import Raised, blaming
from rnnconform.case.compare import DRIFT_MARGIN, LARGEST_DRIFT, TOLERANCES
from rnnconform.case.subject import Setting
from rnnconform.options import UserCode
from rnnconform.reports.errors import BadInput
from rnnconform.suites.own_cell.inspection import first_made
from rnnconform.suites.own_model import files, inputs
from rnnconform.suites.own_model.inputs import Arrays, Slot
from rnnconform.suites.own_model.losses import Scorer
from rnnconform.suites.own_model.survey import Survey, tolerance_of
from rnnconform.suites.own_model.tools import Tools
from rnnconform.suites.own_model.watching import Call, Watcher, watched
from rnnconform.targets.generations import layers_in


@dataclass
class Outcome:
    """What one eager run of the model gave."""

    outputs: Arrays
    masks: list[Any]
    loss: float | None = None
    loss_error: Raised | None = None


def specimen_of(setting: Setting) -> "Specimen | None":
    """The model that the run is to check, made once in a process. None for a cell or a layer."""
    code = setting.user_code
    if code and "specimen" not in setting.memo:
        tools = Tools(setting)
        is_model = code.is_model or isinstance(first_made(code, setting), tools.keras.Model)
        setting.memo["specimen"] = Specimen(code, setting, tools) if is_model else None
    return setting.memo.get("specimen")


class Specimen:
    """Every run starts from zero states, and puts the model's own states back afterwards."""

    def __init__(self, code: UserCode, setting: Setting, tools: Tools) -> None:
        self.setting, self.tools = setting, tools
        self.notes: list[str] = []  # what the verdict does and does not cover
        self.stored: dict[str, Any] = {}
        self.scorer: Scorer | None = None
        self.own_objects = files.own_objects(code.imports)
        self.model = self._model(code)
        self.layers = layers_in(self.model)
        if not any(hasattr(layer, "return_sequences") for layer in self.layers):
            raise BadInput(f"{code.factory} has no recurrent layer, so there is nothing to check.")
        self.slots, self.structure = inputs.declared(self.model, tools)
        self.arrays = self._batch(code)

    def _model(self, code: UserCode) -> Any:
        if code.live is not None:
            return code.live
        if not code.is_file:
            return first_made(code, self.setting)
        config = files.stored_config(Path(code.factory))
        named = [(each["config"].get("name"), each) for each in files.objects_in(config)]
        counts = Counter(str(name) for name, _ in named)
        self.stored = {str(name): each for name, each in named if counts[str(name)] == 1}
        with self.tools.keras.utils.custom_object_scope(self.own_objects):
            return files.load_model(Path(code.factory), config, self.tools, self.notes)

    def _batch(self, code: UserCode) -> Arrays:
        given = (
            inputs.read(Path(code.inputs)) if isinstance(code.inputs, str | Path) else code.inputs
        )
        if given is None:
            if not self.slots:
                raise BadInput(f"{code.factory} does not declare its inputs. Give --inputs.")
            self._find_readers(inputs.marked(self.slots, self.model), "made-up inputs")
            return inputs.made_up(self.slots, self.model, self.setting.seed)
        if not getattr(self.model, "inputs", None):  # a subclassed model promises no shape
            self.slots = []
        by_name = isinstance(given, Mapping) and not any(n.startswith("arr_") for n in given)
        if by_name:
            given = dict(sorted(given.items()))  # which is how a dict is flattened
        arrays = inputs.fitted(given, self.slots)
        if not self.slots:
            self.slots = [Slot(f"input {i}", a.shape, a.dtype.name) for i, a in enumerate(arrays)]
            if len(arrays) > 1:
                self.structure = dict.fromkeys(given, 0) if by_name else [0] * len(arrays)
        self._find_readers(arrays, "these inputs")
        return arrays

    def _find_readers(self, arrays: Arrays, described: str) -> None:
        """Notes which inputs an Embedding or a Masking layer reads, by seeing what they receive."""
        layers = self.tools.layers

        def note(call: Call) -> Any:
            if isinstance(call.layer, layers.Embedding | layers.Masking):
                received = self.tools.numpy(call.tensors(self.tools)[0])
                for slot, array in zip(self.slots, arrays, strict=True):
                    if slot.dtype != "string" and np.array_equal(
                        received, array.astype(received.dtype)
                    ):
                        _note_reader(slot, array, call.layer)
            return call.proceed()

        if any(isinstance(layer, layers.Embedding | layers.Masking) for layer in self.layers):
            try:
                with self.from_rest(), watched(self.model, note):
                    self.model(self.packed(arrays), training=False)
            except BadInput:
                raise
            except Exception:
                self.notes.append(f"The model raises on {described}.")  # as each check will show

    # Running the model.

    def packed(self, arrays: Arrays, as_tensors: bool = True) -> Any:
        """The batch, in the structure in which the model takes it."""
        items = [self.tools.tensor(array) for array in arrays] if as_tensors else arrays
        return items[0] if self.structure is None else self.tools.rebuilt(self.structure, items)

    @contextmanager
    def from_rest(self) -> Iterator[None]:
        """Within the block the stored states start at zero. After it, they are as they were."""
        tools = self.tools
        states = tools.stored_states(self.model)
        metrics = [variable for metric in self.model.metrics for variable in metric.variables]
        before = [(variable, tools.numpy(variable)) for variable in states + metrics]
        for state, value in before[: len(states)]:
            tools.assign(state, np.zeros_like(value))
        try:
            yield
        finally:
            for variable, value in before:
                tools.assign(variable, value)

    def call(self, arrays: Arrays, watcher: Watcher | None = None) -> Any:
        """The model's own outputs, from its present states."""
        # Keras refuses another length than a model declares, but its layers may still take it.
        is_declared = all(
            size in (None, real)
            for slot, array in zip(self.slots, arrays, strict=True)
            for size, real in zip(slot.shape, array.shape, strict=True)
        )
        function = (
            self.model
            if is_declared or not getattr(self.model, "inputs", None)
            else self.model.call
        )
        with blaming("call"), watched(self.model, watcher) if watcher else nullcontext():
            return function(self.packed(arrays), training=False)

    def run(
        self, arrays: Arrays, watcher: Watcher | None = None, in_front: bool = False
    ) -> Outcome:
        """One call from rest, with its loss. `in_front` says where any more padding is."""
        tools = self.tools
        with self.from_rest():
            given = self.call(arrays, watcher)
            tensors = tools.flatten(given)
            outcome = Outcome(list(map(tools.numpy, tensors)), list(map(tools.mask_of, tensors)))
            self.scorer = self.scorer or Scorer(self.model, given, outcome.masks, tools, self.notes)
            try:
                with blaming("evaluate"):
                    outcome.loss = self.scorer(given, in_front)
            except Raised as raised:
                outcome.loss_error = raised
        return outcome

    def new_survey(self, left_wrong: tuple[Any, str] = (None, "")) -> Survey:
        """A watcher that judges and corrects each recurrent layer."""
        return Survey(self.tools, self.setting, self.stored, left_wrong)

    @functools.cached_property
    def surveyed(self) -> tuple[Survey, Outcome]:
        """What is wrong with the layers, and what the model would give if nothing were."""
        survey = self.new_survey()
        return survey, self.run(self.arrays, survey)

    @functools.cached_property
    def actual(self) -> Outcome:
        """What the model really gives."""
        survey, corrected = self.surveyed
        return self.run(self.arrays) if survey.symptoms else corrected

    # How far two runs may differ.

    @functools.cached_property
    def tolerance(self) -> float:
        """For runs with the same arithmetic, as a share of an output's largest element."""
        return max(tolerance_of(self.model), TOLERANCES["float32"].gradients)

    @property
    def tolerance_between_modes(self) -> float:
        """Other arithmetic may drift as far from these outputs as the oracle's does."""
        return max(self.tolerance, min(DRIFT_MARGIN * self.surveyed[0].rounding, LARGEST_DRIFT))

    @property
    def is_chaotic(self) -> bool:
        """Whether rounding alone grows so far that two right runs of this batch can disagree."""
        return 4 * self.surveyed[0].rounding > self.tolerance_between_modes


def _note_reader(slot: Slot, array: np.ndarray, layer: Any) -> None:
    if not hasattr(layer, "input_dim"):
        slot.padding = layer.mask_value
        return
    if array.min() < 0 or array.max() >= max(2, layer.input_dim):
        raise BadInput(
            f"{slot.name} has ids from {array.min():g} to {array.max():g}, and the Embedding "
            f"{layer.name} takes 0 to {layer.input_dim - 1}."
        )
    slot.vocabulary = min(layer.input_dim, slot.vocabulary or layer.input_dim)
    slot.padding = 0 if layer.mask_zero else slot.padding
