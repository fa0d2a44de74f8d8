"""The `own_cell` suite: a user's cell, beside the same cell stepped by hand.

Each case tries one thing, so that the check that fails names the mistake.
"""

import functools
import importlib
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from rnnconform.adapters import LAYERS_IN, Framework, OwnCell
from rnnconform.blame import blamed, core_message
from rnnconform.compare import TOLERANCES
from rnnconform.reference_impl.oracle import cells, loop
from rnnconform.reports.errors import BadInput, unknown
from rnnconform.space import Axis, Case, Condition, Goal, Invalid, Space, when
from rnnconform.subject import KERAS_AT_FAULT, Mistakes, Subject, once
from rnnconform.subjects import common
from rnnconform.subjects.common import Differentiated, random_input
from rnnconform.subjects.network import FROM_CONFIG, LOADED, SAVE
from rnnconform.subjects.network_reference import LEARNING_RATE
from rnnconform.suite import Suite

ROWS, STEPS = 5, 4
POLICIES = ("float64", "mixed_float16")
COPIED = ("config", "saved")  # these trials compare a copy with the original
NEED_A_CELL = ("stateful", "unroll", "bidirectional", "stack", "oracle")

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

RESET_STORED_STATES = """\
for layer in {}:
    if getattr(layer, "stateful", False) and hasattr(layer, "cell"):
        layer.reset_states()"""


def load(name: str) -> Any:
    module, _, attribute = name.partition(":")
    try:
        found = importlib.import_module(module)
    except Exception as error:
        raise BadInput(
            f"importing {module} raises {type(error).__name__}: {core_message(error)}"
        ) from None
    if not hasattr(found, attribute):
        raise unknown(f"name in {module}:", attribute, [n for n in dir(found) if n[0] != "_"])
    return getattr(found, attribute)


def _is_cell(made: Any) -> bool:
    """Whether it takes one step: an input and the states."""
    if not hasattr(made, "call") or hasattr(made, "return_sequences"):
        return False
    if hasattr(made, "state_size") or hasattr(made, "get_initial_state"):
        return True
    second = list(inspect.signature(made.call).parameters)[1:2]
    return bool(second) and second[0] not in ("initial_state", "mask", "training", "kwargs")


def _unfit_trials(layer: Any, recurrent: Sequence[Any]) -> tuple[str, ...]:
    """The trials that cannot be made of a layer that has no cell of its own."""
    unfit: tuple[str, ...] = NEED_A_CELL
    if not {"mask", "kwargs"} & inspect.signature(layer.call).parameters.keys():
        unfit += ("mask",)
    if any(getattr(each, name, False) for each in recurrent for name in ("stateful", "unroll")):
        unfit += ("unknown",)
    return unfit


class Own(Differentiated):
    mistakes: ClassVar[Mapping[str, Condition]] = {KERAS_AT_FAULT: when(suite=())}

    def __init__(self, case: Case, seed: int, framework: Framework) -> None:
        super().__init__(case, seed, framework)
        self.seed, self.trial = seed, case["trial"]
        self.given: OwnCell = framework.own or OwnCell("", None, 0)
        self.maker = "own" if self.given.composite else "keras"
        self.x = random_input(self.random, ROWS, STEPS, self.given.features)
        # A layer that has no cell, or is to be copied, keeps the options that its maker gave it.
        self.as_given = self.given.is_layer and (not self.given.has_cell or self.trial in COPIED)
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
            made = factory(**given.arguments)
        except Exception as error:
            raise BadInput(
                f"{given.factory}() raises {type(error).__name__}: {core_message(error)}. "
                "Give each argument that it needs, as in --arg units=8."
            ) from None
        scratch = Subject(Case(), 0, framework)
        scratch.program.names["made"] = made
        is_layer = isinstance(made, scratch.value("layers.Layer"))
        inside = scratch.value(f"list({LAYERS_IN.format('made')})") if is_layer else []
        recurrent = [layer for layer in inside if hasattr(layer, "return_sequences")]
        given.has_cell = _is_cell(made) or _is_cell(getattr(made, "cell", None))
        given.is_layer = not _is_cell(made)
        if not is_layer or not (given.has_cell or recurrent):
            raise BadInput(
                f"{given.factory}() gives a {type(made).__name__}, which is neither a cell of this "
                "Keras nor a recurrent layer. Check what it returns, and --keras."
            )
        if given.is_layer and not (given.has_cell and hasattr(made, "return_sequences")):
            given.has_cell, given.unfit_trials = False, _unfit_trials(made, recurrent)
            if given.step:
                raise BadInput(
                    f"--step needs a cell, and {given.factory}() has none. Leave it out."
                )
            return
        cell = made.cell if given.is_layer else made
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

    @classmethod
    def can_take(cls, case: Case, framework: Framework) -> bool:
        return not framework.own or case["trial"] not in framework.own.unfit_trials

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
        if given.factory:
            module, name = given.factory.split(":")
            self.do(f"from {module} import {name} as make", "import")
            self.do(f"factory = lambda: make(**{given.arguments!r})", "import")
        else:
            dropout = ", dropout=0.25" if self.trial in ("training", "fit") else ""
            self.do(f"factory = lambda: layers.LSTMCell({given.features}{dropout})", "import")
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
        elif self.as_given:
            self.do("rnn = made", "construct")
        elif given.is_layer:
            self.do(
                f"rnn = made\nfor option in {options}.items(): setattr(rnn, *option)", "construct"
            )
            if self.trial == "stateful" and not given.composite:
                self.do(f"if rnn.built: rnn.build({self.x.shape})", "construct")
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
            if self.given.is_layer:  # as clone_model does it
                self.do("type(rnn).from_config(rnn.get_config())", "round_trip")
            self.do(f"model = {FROM_CONFIG}\nrnn = model.get_layer(rnn.name)", "round_trip")
            self.do("rnn.set_weights(original.get_weights())", "round_trip")
        if self.trial == "saved":
            self.do(SAVE, "round_trip")
            self.do(f"model = {LOADED}\nrnn = model.get_layer(rnn.name)", "round_trip")
        training = ", training=True" if self.trial == "training" else ""
        self.do(f"""
            weights = rnn.trainable_weights
            def forward(inputs):
                parts = {self.backend.components.format(f"model(packed(inputs){training})")}
                floats = [part for part in parts if "float" in str(part.dtype)]
                return dict(outputs=floats, parts=parts, penalties=[])
        """)
        if self.trial in ("training", "fit"):
            self.do("weights_before = [np.array(w.numpy()) for w in rnn.weights]")
            self.inferred_before = self.called_directly(self.x)

    @once
    def fit(self) -> None:
        """One epoch of one batch, with a loss that any output can be given to."""
        self.build()
        self.rewind()
        parts = self.backend.components.format("predicted")
        mean, cast = self.keras.mean, self.keras.cast
        options = self.keras.compile_options(self.case, self.keras.sgd(self.case, LEARNING_RATE))
        self.do(
            f"""
            def loss(target, predicted):
                floats = [part for part in {parts} if "float" in str(part.dtype)]
                return sum({mean}(({cast}(part, "float32") - 0.5) ** 2) for part in floats)
            model.compile(loss=loss, optimizer={options})
            """,
            "compile",
        )
        targets = f"np.zeros(({ROWS}, 1), 'float32')"
        if self.as_given and len(self.inferred_before) > 1:
            each = f"[{targets}] * {len(self.inferred_before)}"
            targets = self.backend.rebuilt.format("model(packed(inputs))", each)
            self.do(f"targets = {targets}")
            self.rewind()
            targets = "targets"
        with self.proving_mode("rnn", "fit"):
            self.do(
                f"history = model.fit(inputs_arrays[0], {targets}, batch_size={ROWS}, verbose=0)",
                "fit",
            )

    def rewind(self) -> None:
        if self.as_given:
            for layer in "rnn", "original":
                self.do(RESET_STORED_STATES.format(LAYERS_IN.format(layer)), "reset")
        elif self.trial == "stateful" and self.given.composite:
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

    def by_hand(
        self, cell: str, x: np.ndarray, backwards: bool = False, training: bool = False
    ) -> list[np.ndarray]:
        """Each component of the output sequence, from eager calls of the cell."""
        layer, tensor = self.value(cell), self.value(self.backend.tensor)
        start = initial_state(self, cell, len(x))
        rebuild = self.value(f"lambda like, parts: {self.backend.rebuilt.format('like', 'parts')}")
        dtypes = [state.dtype for state in self.arrays(start)]
        shapes: list[tuple[int, ...]] = []
        call = layer
        if self.given.composite:  # Keras 3's __call__ takes only tensors
            flag = training or None
            call = self.value(f"lambda *args: own.cells.call_cell({cell}, *args, {flag}, None)")
        elif training and {"training", "kwargs"} & inspect.signature(layer.call).parameters.keys():
            call = functools.partial(layer, training=True)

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
            raise blamed("stepping by hand", error) from error
        sequence = scan.sequence[:, ::-1] if backwards else scan.sequence
        pieces = np.split(sequence, np.cumsum([int(np.prod(shape)) for shape in shapes])[:-1], 2)
        return [y.reshape(*x.shape[:2], *shape) for y, shape in zip(pieces, shapes, strict=True)]

    def called_directly(self, x: np.ndarray, training: bool = False) -> list[np.ndarray]:
        """Each component of what the original layer gives in an eager call, outside any model."""
        self.rewind()
        tensor = self.value(self.backend.tensor)
        options: dict[str, Any] = {"training": True} if training else {}
        if self.mask is not None:
            options["mask"] = tensor(self.mask)
        dtype = "float64" if self.trial == "float64" else "float32"
        try:
            return self.arrays(self.value("original")(tensor(x.astype(dtype)), **options))
        except Exception as error:
            raise blamed("call", error) from error

    def expected(self, x: np.ndarray, training: bool = False) -> Sequence[np.ndarray]:
        if self.as_given:
            return self.called_directly(x, training)
        if self.trial == "stack":
            return self.by_hand("stack[1]", self.by_hand("stack[0]", x)[0])
        if self.trial == "bidirectional":
            backward = self.by_hand("original.backward_layer.cell", x, backwards=True)
            return self.by_hand("original.forward_layer.cell", x) + backward
        return self.by_hand("original.cell", x, training=training)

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
    *POLICIES, "oracle", "training", "fit",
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
    Invalid(common.NO_FLOAT64, when(trial="float64"), common.lacks_float64),
    Invalid(
        "these are the same in every mode",
        when(trial=("config", "saved", "oracle"), mode=("graph", "xla")),
    ),
]

OWN_CELL = Suite(
    Space("own_cell", AXES, CONSTRAINTS),
    Own,
    goals={
        "smoke": [Goal(1), Goal(2, ("mode", "trial"), when(trial=("training", "fit")))],
        "gate": [Goal(2, ("mode", "trial")), Goal(2, common.MISSION)],
        "full": [Goal(3)],
    },
    # An eager call knows every size, and lets a state change its dtype.
    weak=[when(trial=("unknown", *POLICIES), mode="eager")],
)
