"""The `composites` suite: composite values in each position, in CompositeRNN and in Keras's RNN."""

import re

import numpy as np

from rnnconform.adapters import Framework
from rnnconform.blame import Raised
from rnnconform.reports.results import Symptom
from rnnconform.space import Axis, Case, Goal, Invalid, Space, flag, when
from rnnconform.subject import Mistakes, once
from rnnconform.subjects import common
from rnnconform.subjects.common import Differentiated, random_input, random_weight
from rnnconform.subjects.composite_reference import (
    CONSTANTS,
    FEATURES,
    PLACES,
    ROWS,
    STEPS,
    UNITS,
    CompositeReference,
    Given,
    Pair,
    cell_text,
    in_time,
    start_of,
)
from rnnconform.subjects.kinds import DENSE, KINDS
from rnnconform.subjects.layers import ONE_CHAIN
from rnnconform.subjects.network import FROM_CONFIG, LOADED, SAVE
from rnnconform.subjects.network_reference import LEARNING_RATE
from rnnconform.subjects.parts import Code, spell
from rnnconform.subjects.recurrent import LOOP_FLAGS
from rnnconform.suite import Suite

HELPERS = """\
def describe(value):
    if isinstance(value, tf.experimental.ExtensionType):
        return type(value).__name__, *statics(value)
    return "Tensor" if isinstance(value, (tf.Tensor, np.ndarray)) else type(value).__name__
def components(results):
    return tf.nest.flatten(results, expand_composites=True)
def floats(parts):
    return [part for part in parts if tf.as_dtype(part.dtype).is_floating]
"""
# Keras may hand a cell its one state inside a sequence. CompositeRNN must not.
STOCK_STATES = """\
unwrapped = lambda given: given[0] if isinstance(given, list | tuple) and not given[1:] else given
rewrapped = lambda state, states: state if unwrapped(states) is states else [state]"""
OWN_STATES = "unwrapped, rewrapped = lambda states: states, lambda state, states: state"


class Composite(Differentiated):
    def __init__(self, case: Case, seed: int, framework: Framework) -> None:
        super().__init__(case, seed, framework)
        self.own = case["rnn"] == "composite"
        self.maker = "own" if self.own else "keras"
        self.options = Case(case)
        if not self.own:
            self.options |= {"return_sequences": True, str(case["option"]): True}
            self.options["mask"] = "holes" if case["option"] == "mask" else "none"
        self.kind = KINDS[str(case["nest"] or case["ragged"] or case["fields"] or case["values"])]
        places = PLACES if case["position"] == "all" else [case["position"]]
        self.kinds = {place: self.kind if place in places else DENSE for place in PLACES}
        if case["values"] == "convertible":
            self.kinds["output"] = DENSE
        self.ways = 1 + bool(case["both_ways"])
        # A Sequential model has one input, and so no constants.
        has_constants = "constants" in places and case["model"] != "sequential"
        self.shapes = [(FEATURES, UNITS), (UNITS, UNITS), (CONSTANTS, UNITS)][: 2 + has_constants]
        self.weights = [random_weight(self.random, shape) for shape in self.shapes * self.ways]
        self.in_time = case["ragged"] == "in_time"
        pattern = "right" if self.in_time else self.options["mask"]
        self.given = Given(
            self._pair("input", ROWS, STEPS, FEATURES),
            None if pattern == "none" else common.mask_pattern(pattern, ROWS, STEPS),
            [
                self._pair("state", ROWS, UNITS)
                for _ in range(self.ways * bool(case["initial_state"]))
            ],
            self._pair("constants", ROWS, CONSTANTS) if has_constants else None,
        )
        self.pairs = [("input", self.given.x), *(("state", each) for each in self.given.states)]
        self.pairs += [("constants", self.given.constants)] if self.given.constants else []
        self.masked = self.given.mask is not None and not self.in_time

    def do(self, source: str, stage: str = "call") -> None:
        """The cell raises if it is handed another type. Keras itself was silent about that."""
        try:
            super().do(source, stage)
        except Raised as raised:
            if lost := re.search(r"lost type of (\w+): (\w+)\.", raised.symptom.message):
                raised.symptom = Symptom("call", "type", lost[1], message="has the wrong type")
                raised.symptom.got, raised.symptom.expected = lost[2], self.kind.type_name
            raise

    def _pair(self, place: str, *shape: int) -> Pair:
        keep = self.kinds[place].settled(self.random.random(shape) < 0.6)
        return random_input(self.random, *shape), keep

    def make_reference(self, mistakes: Mistakes) -> CompositeReference:
        return CompositeReference(self.options, self.kinds, self.weights, self.given)

    def components(self, place: str, values: np.ndarray, keep: np.ndarray) -> list[np.ndarray]:
        if self.in_time and place == "input":
            return in_time(values, self.given.mask)
        return self.kinds[place].components(values, keep)

    @property
    def described(self) -> list[object]:
        sequences = self.options["return_sequences"]
        shape = (ROWS, STEPS, UNITS) if sequences else (ROWS, UNITS)
        output = (
            "RaggedTensor" if self.in_time and sequences else self.kinds["output"].described(shape)
        )
        states = [self.kinds["state"].described((ROWS, UNITS))] * self.ways
        if self.kinds["state"].type_name in ("list", "tuple"):  # as in Keras, these are spread
            states = ["Tensor"] * 2 * self.ways
        return [output] * self.ways + states * bool(self.options["return_state"])

    def _arguments(self) -> str:
        """Binds the components as `inputs`, and gives the text of the model's symbols."""
        arrays: list[np.ndarray] = []
        packed, symbols, self.watched = [], [], []
        for place, (values, keep) in self.pairs:
            kind, parts = self.kinds[place], self.components(place, values.astype("float32"), keep)
            shape = (None if self.case["unknown"] == "batch" else ROWS, *values.shape[1:])
            self.watched.append(len(arrays) + kind.values_at)
            taken = ", ".join(f"inputs[{len(arrays) + i}]" for i in range(len(parts)))
            if self.in_time and place == "input":
                packed.append(f"tf.RaggedTensor.from_row_splits({taken}, validate=False)")
                symbols.append(f"keras.Input((None, {FEATURES}), {shape[0]}, ragged=True)")
            else:
                packed.append(taken if kind is DENSE else f"pack({taken})")
                symbols.append(kind.symbol(shape, self.maker))
            arrays += parts
        if self.masked:
            packed.append(f"inputs[{len(arrays)}]")
            symbols.append(f"keras.Input(({STEPS},), {shape[0]}, dtype='bool')")
            arrays.append(np.asarray(self.given.mask))
        self.tensors("inputs", arrays)
        if self.case["unknown"] == "batch" and self.case["values"] != "sparse":  # packed with ROWS
            self.signature = [((None, *array.shape[1:]), array.dtype.name) for array in arrays]
        joined = "{}" if len(packed) == 1 else "({})"
        self.do(f"arguments = lambda inputs: {joined.format(', '.join(packed))}")
        return joined.format(", ".join(symbols))

    def _layer(self) -> str:
        flags = {name: True for name in LOOP_FLAGS if self.options[name]}
        cell = Code("Cell()")
        layer = spell("own.CompositeRNN" if self.own else "layers.RNN", {"cell": cell, **flags})
        return f"own.Bidirectional({layer}, None)" if self.ways == 2 else layer

    def _wire(self) -> str:
        states = [f"s{i}" for i in range(len(self.given.states))]
        names = ["x", *states, *["c"] * bool(self.given.constants), *["mask"] * self.masked]
        call = "x" + ", mask=mask" * self.masked + ", constants=[c]" * bool(self.given.constants)
        if states:
            spread = "*" * (self.kinds["state"].type_name in ("list", "tuple"))
            listed = ", ".join(spread + state for state in states)
            call += f", initial_state={f'[{listed}]' if self.ways == 2 else states[0]}"
        return f"def wire(inputs):\n    {', '.join(names)} = inputs\n    return rnn({call})"

    @once
    def build(self) -> None:
        nested = self.case["values"] == "nested" and self.kinds["state"] is not DENSE
        self.do(common.OWN_LAYERS * self.own, "import")
        self.do(f"ROWS, STEPS, FEATURES = {ROWS, STEPS, FEATURES}", "construct")
        self.do(f"{self.kind.text}\n{HELPERS}", "construct")
        self.do(OWN_STATES if self.own else STOCK_STATES, "construct")
        self.do(cell_text(self.kinds, self.shapes, nested), "construct")
        self.do(f"rnn = {self._layer()}\n{self._wire()}", "construct")
        symbols, maker = self._arguments(), self.maker
        bases = f"{maker}.Model", f"{maker}.Sequential"
        self.do(common.assemble(self.case, "rnn", symbols, "arguments(inputs)", *bases), "build")
        self.program.bind("rnn_weights", self.weights)
        if self.case["round_trip"] == "config":
            self._replace_model(FROM_CONFIG)
        self.do("rnn.set_weights(rnn_weights)", "build")
        if self.case["round_trip"] == "keras":
            self.do(SAVE, "round_trip")
            self._replace_model(LOADED)
        several = self.ways == 2 or self.options["return_state"]
        self.do(f"""
            weights, traced = rnn.weights, []
            listed = lambda results: {"results" if several else "[results]"}
            def forward(inputs):
                results = listed(model(arguments(inputs)))
                traced[:] = map(describe, results)
                parts = components(results)
                return dict(outputs=floats(parts), parts=parts, penalties=[])
        """)

    def _replace_model(self, copy: str) -> None:
        self.do(f"model = {copy}\nrnn = model.get_layer(rnn.name)", "round_trip")

    def rewind(self) -> None:
        if self.options["stateful"] and self.own:
            self.do("rnn.reset_state()", "reset")
        elif self.options["stateful"]:
            self.program.bind(
                "start", self.kinds["state"].components(*start_of(self.kinds["state"]))
            )
            pairs = "zip(tf.nest.flatten(rnn.states), start)"
            self.do(
                f"for pair in {pairs}: {self.keras.assign.format('pair[0]', 'pair[1]')}", "reset"
            )

    def enter(self) -> None:
        """Calls `predict`, `evaluate` or `fit`, and names what it gives `got`."""
        method = str(self.case["entry"])
        self.build()
        self.rewind()
        loss = f"lambda y, p: sum(tf.reduce_sum(tf.sin(x)) for x in floats(components(p))) / {ROWS}"
        optimizer = self.keras.compile_options(self.case, self.keras.sgd(self.case, LEARNING_RATE))
        self.do(f"model.compile(loss={loss}, optimizer={optimizer})", "compile")
        data = "arguments(inputs)" + f", tf.zeros(({ROWS}, 1))" * (method != "predict")
        if self.case["feed"] == "dataset":
            data = f"tf.data.Dataset.from_tensors(({data},))"
        else:
            # Unless the batch size is fixed, a prediction joins two batches.
            uneven = method == "predict" and self.case["unknown"] == "batch"
            data += f", batch_size={ROWS - uneven}" + ", shuffle=False" * (method == "fit")
        with self.proving_mode("rnn", method):
            self.do(f"got = model.{method}({data}, verbose=0)", method)


OURS = when(rnn="composite")
VALUES = Axis("values", ("dense", "nested", "ragged", "sparse", "extension_type", "convertible"))
POSITION = Axis("position", (*PLACES, "all"), costs={"all": 1.5})
ENTRY = Axis("entry", ("call", "predict", "evaluate", "fit"), OURS, {"fit": 1.5})
AXES = [
    common.MODE,
    common.MODEL,
    common.KERAS_TENSORS,
    VALUES,
    Axis("rnn", ("composite", "stock")),
    Axis("nest", ("tuple", "list", "dict", "namedtuple"), when(values="nested")),
    Axis("ragged", ("in_step", "in_time"), when(values="ragged")),
    Axis("fields", ("masked", "shaped", "tagged"), when(values="extension_type")),
    POSITION,
    Axis("option", ("none", "mask", "unroll", "stateful"), when(rnn="stock")),
    ENTRY,
    Axis("feed", ("values", "dataset"), when(entry=ENTRY.but("call"))),
    Axis("both_ways", (False, True), OURS, {True: 1.8}),
    flag("return_sequences", OURS),
    flag("return_state", when(entry=("call", "predict"))),
    flag("go_backwards", when(both_ways=False)),
    flag("unroll", OURS),
    flag("stateful", OURS),
    flag("initial_state", OURS),
    Axis("mask", ("none", "holes", "empty_row"), OURS, {"holes": 1.3, "empty_row": 1.3}),
    flag("zero_output_for_mask", when(mask=("holes", "empty_row"), both_ways=False)),
    Axis("unknown", ("none", "batch"), OURS, {"batch": 1.6}),
    Axis(
        "round_trip", ("none", "config", "keras"), when(entry="call"), {"config": 1.5, "keras": 1.5}
    ),
]
CONSTRAINTS = [
    *common.MODE_CONSTRAINTS,
    Invalid("composite values are TensorFlow's", when(values=VALUES.values), common.off_tensorflow),
    Invalid(
        "only an input has a time axis", when(ragged="in_time", position=POSITION.but("input"))
    ),
    Invalid("its lengths are its mask", when(ragged="in_time", mask=("holes", "empty_row"))),
    Invalid("its lengths are its mask", when(ragged="in_time", option="mask")),
    Invalid("unrolling needs the number of steps", when(ragged="in_time", unroll=True)),
    Invalid("unrolling needs the number of steps", when(ragged="in_time", option="unroll")),
    Invalid("a stored state needs the batch size", when(stateful=True, unknown="batch")),
    Invalid(
        "such an object is given to a layer, not by one",
        when(values="convertible", position="output"),
    ),
    Invalid(
        "Keras cannot cut it into batches", when(values="convertible", entry=ENTRY.but("call"))
    ),
    Invalid(
        "dense values have no position", when(values="dense", position=("state", "output", "all"))
    ),
    Invalid("a v1 model is fed arrays only", when(mode="session", entry=ENTRY.but("call"))),
    Invalid(
        "a v1 graph has no .keras format", when(mode="session", round_trip=("config", "keras"))
    ),
    Invalid("the stock layer is run in each position apart", when(rnn="stock", position="all")),
    Invalid(
        "a subclassed model is copied by its own code, not Keras's",
        when(model="subclass", round_trip=("config", "keras")),
    ),
    Invalid("tf.data makes a list into one tensor", when(nest="list", feed="dataset")),
    *(
        Invalid(ONE_CHAIN, {**when(model="sequential"), **other})
        for other in [
            when(position="constants"),
            when(initial_state=True),
            when(option="mask"),
            when(mask=("holes", "empty_row")),
            when(rnn="stock", values="nested", position=("input", "output")),
        ]
    ),
]
FORMS = ("values", "nest", "ragged", "fields")

COMPOSITES = Suite(
    Space("composites", AXES, CONSTRAINTS),
    Composite,
    goals={
        "smoke": [Goal(2, ("values", "rnn"))],
        "gate": [
            Goal(2),
            Goal(3, ("mode", "model", "values")),
            *(Goal(3, (form, "position", "rnn")) for form in FORMS),
        ],
        "full": [Goal(3)],
    },
    weak=[when(rnn="stock")],
    rare=[when(stateful=True), when(mask=("holes", "empty_row")), when(entry=ENTRY.but("call"))],
)
