"""The `own_cell` suite: a user's cell, beside the same cell stepped by hand.

Each case tries one thing, so that the check that fails names the mistake.
"""

import importlib
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from rnnconform.adapters import LAYERS_IN, Framework, OwnCell
from rnnconform.compare import TOLERANCES
from rnnconform.program import Raised, cause
from rnnconform.reference_impl.oracle import cells, loop
from rnnconform.reports.errors import BadInput, unknown
from rnnconform.space import Axis, Case, Condition, Goal, Invalid, Space, when
from rnnconform.subject import KERAS_AT_FAULT, Mistakes, Subject, once
from rnnconform.subjects import common
from rnnconform.subjects.common import Differentiated, random_input
from rnnconform.subjects.network import FROM_CONFIG, LOADED, SAVE
from rnnconform.suite import Suite

ROWS, STEPS = 5, 4
POLICIES = ("float64", "mixed_float16")

# The cell's `make_input` turns a dense step into the composite value that it reads.
FED = """\
class Fed(own.wrappers.Wrapper):
    def build(self, shape):
        step = self.cell.make_input(tf.zeros((1, *shape[1:]), self.compute_dtype))
        own.cells.build_cell(self.cell, own.cells.shapes_of(step))
    def call(self, x, states, training=None):
        return self.step(self.cell.make_input(x), states, training, None)
given, factory = factory, lambda: Fed(given())
classes["Fed"] = Fed"""


def load(name: str) -> Any:
    module, _, attribute = name.partition(":")
    try:
        found = importlib.import_module(module)
    except Exception as error:
        raise BadInput(
            f"importing {module} raises {type(error).__name__}: {cause(error)}"
        ) from None
    if not hasattr(found, attribute):
        raise unknown(f"name in {module}:", attribute, [n for n in dir(found) if n[0] != "_"])
    return getattr(found, attribute)


class Own(Differentiated):
    mistakes: ClassVar[Mapping[str, Condition]] = {KERAS_AT_FAULT: when(suite=())}

    def __init__(self, case: Case, seed: int, framework: Framework) -> None:
        super().__init__(case, seed, framework)
        self.seed, self.trial = seed, case["trial"]
        self.given: OwnCell = framework.own or OwnCell("", None, 0)
        self.maker = "own" if self.given.composite else "keras"
        self.x = random_input(self.random, ROWS, STEPS, self.given.features)
        masked = self.trial in ("mask", "bidirectional", "unroll") and case["model"] != "sequential"
        self.mask = common.mask_pattern("holes", ROWS, STEPS) if masked else None
        self.watched = [0]
        if self.trial == "mixed_float16":
            self.tolerance = TOLERANCES["float16"]

    @classmethod
    def prepare(cls, framework: Framework) -> None:
        """Finds out what the factory makes."""
        given = framework.own
        if not given:
            return
        factory = load(given.factory)
        if given.step:
            load(given.step)
        try:
            made = factory()
        except Exception as error:
            raise BadInput(
                f"{given.factory}() raises {type(error).__name__}: {cause(error)}. "
                "Name a class or function that needs no arguments."
            ) from None
        scratch = Subject(Case(), 0, framework)
        given.is_layer = hasattr(made, "return_sequences") and hasattr(made, "cell")
        cell = made.cell if given.is_layer else made
        takes = inspect.signature(cell.call).parameters if hasattr(cell, "call") else ()
        if (
            not isinstance(made, scratch.value("layers.Layer"))
            or hasattr(cell, "return_sequences")
            or len(takes) < 2
        ):
            raise BadInput(
                f"{given.factory}() gives a {type(made).__name__}, which is neither a cell of this "
                "Keras nor a recurrent layer with a `cell`. Check what it returns, and --keras."
            )
        given.fed = hasattr(cell, "make_input")
        given.composite = given.fed or "CompositeRNN" in str(type(made).__mro__)
        try:
            if not cell.built:
                cell.build((1, given.features))
            scratch.program.names["cell"] = cell
            state = initial_state(scratch, "cell", 1)
            x = scratch.value(
                f"{framework.backend.tensor}(np.ones((1, {given.features}), 'float32'))"
            )
            given.composite |= framework.backend.is_composite(state)
            output = cell.call(x, state)[0]
            given.composite |= framework.backend.is_composite(output) or not hasattr(
                output, "dtype"
            )
        except Exception:
            return  # the checks will report it

    def control(self) -> "Own | None":
        if self.given.composite or self.trial == "oracle" or not self.given.factory:
            return None
        stock = replace(self.framework, own=OwnCell("", None, self.given.features))
        return Own(self.case, self.seed, stock)

    def _options(self) -> dict[str, Any]:
        options = {"return_sequences": True, "zero_output_for_mask": self.mask is not None}
        others = ("stateful", "unroll", "go_backwards", "return_state")
        return options | {name: name == self.trial for name in others}

    @once
    def construct(self) -> None:
        given, options = self.given, self._options()
        if self.trial in POLICIES:
            self.do(
                "scope.callback(keras.mixed_precision.set_global_policy, 'float32')\n"
                f"keras.mixed_precision.set_global_policy({self.trial!r})"
            )
        imported = (
            "from {} import {} as factory".format(*given.factory.split(":"))
            if given.factory
            else ""
        )
        self.do(imported or f"factory = lambda: layers.LSTMCell({given.features})", "import")
        self.do(common.OWN_LAYERS * given.composite + "\nclasses = {}", "import")
        self.do(FED * (given.fed and not given.is_layer), "construct")
        self.do(f"keras.utils.set_random_seed({self.seed})\nmade = factory()", "construct")
        self.do(f"classes |= {{type(l).__name__: type(l) for l in {LAYERS_IN.format('made')}}}")
        self.do("scope.enter_context(keras.utils.custom_object_scope(classes))")
        plain = "own.CompositeRNN" if given.composite else "layers.RNN"
        if self.trial == "stack":
            cell = "factory().cell" if given.is_layer else "factory()"
            self.do(f"stack = [layers.GRUCell({given.features}), {cell}]", "construct")
            self.do(f"rnn = {plain}(stack, **{options})", "construct")
        elif given.is_layer:
            self.do(f"rnn = type(made).from_config(made.get_config() | {options})", "construct")
        else:
            self.do(f"rnn = {plain}(made, **{options})", "construct")
        if self.trial == "bidirectional":
            self.do(
                f"rnn = {'own' if given.composite else 'layers'}.Bidirectional(rnn, None)",
                "construct",
            )

    @once
    def build(self) -> None:
        self.construct()
        dtype = "float64" if self.trial == "float64" else "float32"
        self.tensors("inputs", [self.x.astype(dtype), *([] if self.mask is None else [self.mask])])
        lead = (None, None) if self.trial == "unknown" else (ROWS, STEPS)
        if self.trial == "unknown":
            self.signature = [((*lead, self.given.features), dtype)]
        symbols = f"keras.Input(({lead[1]}, {self.given.features}), {lead[0]}, dtype={dtype!r})"
        if self.mask is None:
            self.do("wire, packed = rnn, lambda inputs: inputs[0]", "build")
        else:
            symbols = f"[{symbols}, keras.Input(({STEPS},), {ROWS}, dtype='bool')]"
            self.do("wire, packed = lambda x: rnn(x[0], mask=x[1]), list", "build")
        bases = f"{self.maker}.Model", f"{self.maker}.Sequential"
        self.do(common.assemble(self.case, "rnn", symbols, "packed(inputs)", *bases), "build")
        # Fresh weights are too regular: a zero bias, say, hides whatever is done with it.
        self.do(f"""
            random = np.random.default_rng({self.seed})
            for w in rnn.trainable_weights:
                {self.keras.assign.format("w", "w.numpy() + random.uniform(-0.3, 0.3, w.shape)")}
            original = rnn
        """)
        if self.trial == "config":
            self.do(f"model = {FROM_CONFIG}\nrnn = model.get_layer(rnn.name)", "round_trip")
            self.do("rnn.set_weights(original.get_weights())", "round_trip")
        if self.trial == "saved":
            self.do(SAVE, "round_trip")
            self.do(f"model = {LOADED}\nrnn = model.get_layer(rnn.name)", "round_trip")
        self.do(f"""
            weights = rnn.trainable_weights
            def forward(inputs):
                parts = {self.backend.components.format("model(packed(inputs))")}
                floats = [part for part in parts if "float" in str(part.dtype)]
                return dict(outputs=floats, parts=parts, penalties=[])
        """)

    def rewind(self) -> None:
        if self.trial == "stateful" and self.given.composite:
            self.do("rnn.reset_state()", "reset")
        elif self.trial == "stateful":
            start = self.arrays(initial_state(self, "rnn.cell", ROWS))
            self.program.bind("start", start)
            assign = self.keras.assign.format("pair[0]", "pair[1]")
            self.do(
                f"for pair in zip({self.backend.flatten}(rnn.states), start): {assign}", "reset"
            )

    def arrays(self, value: Any) -> list[np.ndarray]:
        parts = self.value(f"lambda value: {self.backend.components.format('value')}")(value)
        return [self.value(self.backend.numpy)(part) for part in parts]

    def by_hand(self, cell: str, x: np.ndarray, backwards: bool = False) -> list[np.ndarray]:
        """Each component of the output sequence, from eager calls of the cell."""
        layer, tensor = self.value(cell), self.value(self.backend.tensor)
        start = initial_state(self, cell, len(x))
        rebuild = self.value(f"lambda like, parts: {self.backend.rebuilt.format('like', 'parts')}")
        dtypes = [state.dtype for state in self.arrays(start)]
        shapes: list[tuple[int, ...]] = []
        call = layer
        if self.given.composite:  # Keras 3's __call__ takes only tensors
            call = self.value(f"lambda *args: own.cells.call_cell({cell}, *args, None, None)")

        def step(x: np.ndarray, states: cells.States) -> tuple[np.ndarray, cells.States]:
            parts = [tensor(s.astype(dtype)) for s, dtype in zip(states, dtypes, strict=True)]
            output, new = call(tensor(x.astype(layer.compute_dtype)), rebuild(start, parts))
            outputs = self.arrays(output)
            shapes[:] = [y.shape[1:] for y in outputs]
            return np.concatenate([y.reshape(len(x), -1) for y in outputs], 1), self.arrays(new)

        try:
            scan = loop.scan(
                step, x, self.arrays(start), self.mask,
                go_backwards=backwards, zero_output_for_mask=True,
            )  # fmt: skip
        except Exception as error:
            raise Raised("stepping by hand", error) from error
        sequence = scan.sequence[:, ::-1] if backwards else scan.sequence
        pieces = np.split(sequence, np.cumsum([int(np.prod(shape)) for shape in shapes])[:-1], 2)
        return [y.reshape(*x.shape[:2], *shape) for y, shape in zip(pieces, shapes, strict=True)]

    def expected(self, x: np.ndarray) -> Sequence[np.ndarray]:
        if self.trial == "stack":
            return self.by_hand("stack[1]", self.by_hand("stack[0]", x)[0])
        if self.trial == "bidirectional":
            backward = self.by_hand("original.backward_layer.cell", x, backwards=True)
            return self.by_hand("original.forward_layer.cell", x) + backward
        return self.by_hand("original.cell", x)

    def make_reference(self, mistakes: Mistakes) -> Sequence[np.ndarray]:
        return self.expected(self.x)


def initial_state(s: Subject, name: str, rows: int) -> Any:
    """As the docs of Keras's RNN say that a cell is started."""
    cell = s.value(name)
    if make := getattr(cell, "get_initial_state", None):
        offered = {"inputs": None, "batch_size": rows, "dtype": cell.compute_dtype}
        state = make(
            **{k: v for k, v in offered.items() if k in inspect.signature(make).parameters}
        )
    else:
        sizes = cell.state_size if isinstance(cell.state_size, list | tuple) else [cell.state_size]
        zeros = [np.zeros((rows, *np.ravel(size)), cell.compute_dtype) for size in sizes]
        state = [s.value(s.backend.tensor)(each) for each in zeros]
    bare = hasattr(state, "dtype") and not s.backend.is_composite(state)
    return [state] if bare else state


TRIALS = (
    "plain", "mask", "unknown", "stateful", "unroll", "bidirectional", "stack", "config", "saved",
    *POLICIES, "oracle",
)  # fmt: skip
TRIAL = Axis("trial", TRIALS)
AXES = [
    Axis("mode", common.MODE.but("session"), costs=common.MODE.costs),
    common.MODEL,
    common.KERAS_TENSORS,
    TRIAL,
]
CONSTRAINTS = [
    *common.MODE_CONSTRAINTS,
    Invalid(
        "a Sequential model has one input and one output",
        when(model="sequential", trial=("mask", "bidirectional")),
    ),
    Invalid(
        "a subclassed model is copied by its own code",
        when(model="subclass", trial=("config", "saved")),
    ),
    Invalid(
        "JAX has float64 only under a flag", when(trial="float64"), lambda t: t.backend == "jax"
    ),
    Invalid(
        "these are the same in every mode",
        when(trial=("config", "saved", "oracle"), mode=("graph", "xla")),
    ),
]

OWN_CELL = Suite(
    Space("own_cell", AXES, CONSTRAINTS),
    Own,
    goals={
        "smoke": [Goal(1)],
        "gate": [Goal(2, ("mode", "trial")), Goal(2, common.MISSION)],
        "full": [Goal(3)],
    },
)
