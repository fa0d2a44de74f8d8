"""Writes and runs the program of a model whose cell reads and writes composite values."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from rnnconform.case.blame import Raised
from rnnconform.case.blueprint import Blueprint, Code
from rnnconform.case.data import mask_pattern, random_input, random_weight
from rnnconform.case.imitation import Mistakes, with_mistakes
from rnnconform.case.model import IMPORT_OUR_LAYERS, ModelSubject
from rnnconform.case.subject import Setting, once
from rnnconform.define import Snippets
from rnnconform.reports.results import Symptom
from rnnconform.suites.composites.axes import OURS, PLACES, CompositeCase
from rnnconform.suites.composites.kinds import (
    CONSTANTS,
    DENSE,
    FEATURES,
    KIND_SNIPPETS,
    KINDS,
    ROWS,
    STEPS,
    UNITS,
    ragged_in_time,
)
from rnnconform.suites.composites.reference import (
    CompositeReference,
    Flagged,
    Given,
    initial_state,
)
from rnnconform.suites.training.subject import FEEDS, ON_BATCH

CELL = Snippets(__file__, "cell")
LOOP_ARGUMENTS = (
    CompositeCase.return_sequences,
    CompositeCase.return_state,
    CompositeCase.go_backwards,
    CompositeCase.stateful,
    CompositeCase.unroll,
    CompositeCase.zero_output_for_mask,
)
setup: Any  # the program defines this for the cell, in `_define_cell`


class Composite(ModelSubject[CompositeCase]):
    """The program's `inputs` are flat components, and its `arguments` joins them for the model."""

    def __init__(
        self, case: CompositeCase, seed: int, setting: Setting, reads: Collection[str] = ()
    ) -> None:
        super().__init__(case.with_option_spelt_out(), seed, setting, reads)
        self.is_ours = case.meets(OURS)
        self.maker = "own" if self.is_ours else "keras"
        self.kind = KINDS[case.nest or case.ragged or case.fields or case.values]
        places = PLACES if case.position == "all" else [case.position]
        self.kinds = {place: self.kind if place in places else DENSE for place in PLACES}
        if case.values == "convertible":
            self.kinds["output"] = DENSE
        self.directions = 2 if case.both_ways else 1
        self.shapes = [(FEATURES, UNITS), (UNITS, UNITS)]
        has_constants = "constants" in places and case.model != "sequential"  # which has one input
        if has_constants:
            self.shapes.append((CONSTANTS, UNITS))
        self.weights = [random_weight(self.random, each) for each in self.shapes * self.directions]
        self.in_time = case.ragged == "in_time"
        pattern = "right" if self.in_time else self.case.mask
        state_count = self.directions if case.initial_state else 0
        self.given = Given(
            x=self._random_value("input", ROWS, STEPS, FEATURES),
            mask=None if pattern == "none" else mask_pattern(pattern, ROWS, STEPS),
            states=[self._random_value("state", ROWS, UNITS) for _ in range(state_count)],
            constants=self._random_value("constants", ROWS, CONSTANTS) if has_constants else None,
        )
        self.takes_mask = self.given.mask is not None and not self.in_time

    def _random_value(self, place: str, *shape: int) -> Flagged:
        keep = self.kinds[place].settled(self.random.random(shape) < 0.6)
        return Flagged(random_input(self.random, *shape), keep)

    def make_reference(self, mistakes: Mistakes) -> CompositeReference:
        reference = CompositeReference(self.case, self.kinds, self.weights, self.given)
        return with_mistakes(reference, mistakes)

    def components(self, place: str, values: np.ndarray, keep: np.ndarray) -> list[np.ndarray]:
        """The components of an argument of the model."""
        if self.in_time and place == "input":
            return ragged_in_time(values, self.given.mask)
        return self.kinds[place].components(values, keep)

    @property
    def result_types(self) -> list[object]:
        """What the program's `describe` should give for each thing that the layer returns."""
        output = self.kinds["output"].described((ROWS, UNITS))
        if self.case.return_sequences:
            sequence = self.kinds["output"].described((ROWS, STEPS, UNITS))
            output = "RaggedTensor" if self.in_time else sequence
        state = self.kinds["state"]
        states = ["Tensor"] * 2 if state.is_sequence else [state.described((ROWS, UNITS))]
        return [output] * self.directions + (
            states * self.directions if self.case.return_state else []
        )

    def do(self, source: str, stage: str = "call") -> None:
        """The cell raises if it is handed another type. Keras itself was silent about that."""
        try:
            super().do(source, stage)
        except Raised as raised:
            if lost := re.search(r"lost type of (\w+): (\w+)\.", raised.symptom.message):
                raised.symptom = Symptom("call", "type", lost[1], message="has the wrong type")
                raised.symptom.got, raised.symptom.expected = lost[2], self.kind.type_name
            raise

    @once
    def build(self) -> None:
        if self.is_ours:
            self.do(IMPORT_OUR_LAYERS, "import")
        self._define_cell()
        self.do(f"rnn = {self._layer()}\n{self._wire()}", "construct")
        symbols = self._define_arguments()
        self.assemble_model("rnn", symbols, "arguments(inputs)", self.maker)
        if self.case.model == "subclass" and self.case.stateful and self.case.entry != "export":
            # Otherwise Keras 2 builds it with a call, which moves the state.
            self.do("model.built = True", "build")
        self.program.bind("rnn_weights", self.weights)
        if self.case.round_trip in ("config", "clone"):
            self.replace_by_copy(self.case.round_trip)
        self.do("rnn.set_weights(rnn_weights)", "build")
        if self.case.round_trip == "keras":
            self.replace_by_copy("keras")
        gives_several = self.directions == 2 or self.case.return_state
        self.do(f"""
            weights, traced = rnn.weights, []
            listed = lambda results: {"results" if gives_several else "[results]"}
            def forward(inputs):
                results = listed(model(arguments(inputs)))
                traced[:] = map(describe, results)
                parts = components(results)
                return dict(outputs=floats(parts), parts=parts)
        """)

    def _define_cell(self) -> None:
        state = self.kinds["state"]
        is_nested = self.case.values == "nested" and state is not DENSE
        settings = {
            "kind": Code(self.kind.snippet),
            "kinds": {place: Code(kind.snippet) for place, kind in self.kinds.items()},
            # A list for a tuple is harmless, and so is a tensor for what converts to one.
            "exact_types": {
                place: kind.type_name
                for place, kind in self.kinds.items()
                if kind.has_flags and not kind.is_sequence
            },
            "shapes": self.shapes,
            "state_size": Code(f"{state.snippet}.pack(UNITS, UNITS)") if is_nested else UNITS,
            "input_has_flags": self.kinds["input"].has_flags,
            # Keras may hand a cell its one state in a sequence. Ours does so only with a dense one.
            "state_may_be_listed": not (self.is_ours and state.has_flags),
        }
        sizes = ROWS, STEPS, FEATURES, UNITS, CONSTANTS
        self.do(f"import types\nROWS, STEPS, FEATURES, UNITS, CONSTANTS = {sizes}", "construct")
        self.do(KIND_SNIPPETS(DENSE.snippet, self.kind.snippet), "construct")
        self.do(f"setup = {Blueprint('types.SimpleNamespace', settings)}", "construct")
        self.do(CELL("Cell", "components", "floats"), "construct")

    def _layer(self) -> Blueprint:
        flags = {axis.name: True for axis in LOOP_ARGUMENTS if self.case[axis]}
        constructor = "own.CompositeRNN" if self.is_ours else "layers.RNN"
        layer = Blueprint(constructor, {"cell": Blueprint("Cell"), **flags})
        if self.directions == 1:
            return layer
        return Blueprint("own.Bidirectional", {"layer": layer, "merge_mode": None})

    def _wire(self) -> str:
        states = [f"s{i}" for i in range(len(self.given.states))]
        names, arguments = ["x", *states], ["x"]
        if self.given.constants:
            names.append("c")
            arguments.append("constants=[c]")
        if self.takes_mask:
            names.append("mask")
            arguments.append("mask=mask")
        if len(states) == 1:
            arguments.append("initial_state=s0")
        elif states:
            spread = self.kinds["state"].is_sequence
            arguments.append(f"initial_state={'[*s0, *s1]' if spread else '[s0, s1]'}")
        body = [f"{', '.join(names)} = inputs", f"return rnn({', '.join(arguments)})"]
        return "\n    ".join(["def wire(inputs):", *body])

    def _define_arguments(self) -> str:
        """Defines `inputs` and `arguments`, and gives the text of the model's symbols."""
        rows = None if self.case.unknown == "batch" else ROWS
        arrays: list[np.ndarray] = []
        packed, symbols, watched = [], [], []
        for place, (values, keep) in self.given.by_place:
            kind, parts = self.kinds[place], self.components(place, values.astype("float32"), keep)
            watched.append(len(arrays) + kind.values_at)
            taken = ", ".join(f"inputs[{len(arrays) + i}]" for i in range(len(parts)))
            arrays += parts
            if self.in_time and place == "input":
                packed.append(f"tf.RaggedTensor.from_row_splits({taken}, validate=False)")
                symbols.append(f"keras.Input((None, {FEATURES}), {rows}, ragged=True)")
            else:
                packed.append(taken if kind is DENSE else f"{kind.snippet}.pack({taken})")
                symbols.append(kind.symbol((rows, *values.shape[1:]), self.maker))
        if self.takes_mask:
            packed.append(f"inputs[{len(arrays)}]")
            symbols.append(f"keras.Input(({STEPS},), {rows}, dtype='bool')")
            arrays.append(np.asarray(self.given.mask))
        self.watched = watched
        self.bind_tensors("inputs", arrays)
        if rows is None and self.case.values != "sparse":  # whose `pack` fixes the rows
            self.signature = [((None, *array.shape[1:]), array.dtype.name) for array in arrays]
        self.do(f"arguments = lambda inputs: ({', '.join(packed)})")
        return f"({', '.join(symbols)})"

    def rewind(self) -> None:
        if self.case.stateful and self.is_ours:
            self.do("rnn.reset_state()", "reset")
        elif self.case.stateful:
            kind = self.kinds["state"]
            self.program.bind("start", kind.components(*initial_state(kind)))
            self.assign("tf.nest.flatten(rnn.states)", "start", "reset")

    def enter(self) -> None:
        """Calls the case's `predict`, `evaluate` or `fit`, and names what it gives `got`."""
        method = self.case.entry
        self.build()
        self.rewind()
        self.compile(
            f"lambda y, p: sum(tf.reduce_sum(tf.sin(x)) for x in floats(components(p))) / {ROWS}"
        )
        data = (
            "arguments(inputs)"
            if method == "predict"
            else f"arguments(inputs), tf.zeros(({ROWS}, 1))"
        )
        if self.case.feed == "dataset":
            data = f"tf.data.Dataset.from_tensors(({data},))"
        elif self.case.feed in ("generator", "pydataset"):
            self.do(FEEDS(f"as_{self.case.feed}"))
            steps = "steps_per_epoch" if method == "fit" else "steps"
            data = f"as_{self.case.feed}([({data},)]), {steps}=1"
        elif self.case.feed == "on_batch":
            with self.proving_mode(method):
                self.do(f"got = model.{ON_BATCH[method]}({data})", method)
            return
        elif method == "predict" and self.case.unknown == "batch":
            data += f", batch_size={ROWS - 1}"  # so that it has to join two batches
        else:
            data += f", batch_size={ROWS}" + (", shuffle=False" if method == "fit" else "")
        with self.proving_mode(method):
            self.do(f"got = model.{method}({data}, verbose=0)", method)
