"""Writes and runs the program of a model around a user's cell or layer."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from rnnconform.case.blame import blaming
from rnnconform.case.compare import TOLERANCES
from rnnconform.case.data import mask_pattern, random_input
from rnnconform.case.imitation import Mistakes
from rnnconform.case.model import IMPORT_OUR_LAYERS, ModelSubject
from rnnconform.case.subject import Setting, once
from rnnconform.define import Snippets
from rnnconform.options import UserCode
from rnnconform.suites.own_cell.axes import COPIES, POLICIES, TRAINING, OwnCase
from rnnconform.suites.own_cell.inspection import Made, inspected
from rnnconform.suites.own_cell.stepping import Stepper, components_of
from rnnconform.targets.generations import LAYERS_IN

ROWS, STEPS = 5, 4
HELPERS = Snippets(__file__, "helpers")


def _made(setting: Setting) -> Made:
    code = setting.user_code
    return inspected(code, setting) if code and code.factory else Made()


class Own(ModelSubject[OwnCase]):
    """With no factory it is the control, whose cell is Keras's own LSTMCell.

    In the program, `original` is the layer as it was built, and `rnn` is its copy if there is one.
    """

    watched = (0,)

    def __init__(
        self, case: OwnCase, seed: int, setting: Setting, reads: Collection[str] = ()
    ) -> None:
        super().__init__(case, seed, setting, reads)
        self.code, self.made = setting.user_code or UserCode(""), _made(setting)
        self.maker = "own" if self.made.is_composite else "keras"
        # A layer that has no cell, or is to be copied, keeps the options that its maker gave it.
        self.as_given = self.made.is_layer and (not self.made.has_cell or case.trial in COPIES)
        self.dtype = "float64" if case.trial == "float64" else "float32"
        self.x = random_input(self.random, ROWS, STEPS, self.code.features)
        is_masked = case.trial in ("mask", "bidirectional", "unroll") and case.model != "sequential"
        self.mask = mask_pattern("holes", ROWS, STEPS) if is_masked else None
        if case.trial == "mixed_float16":
            self.tolerance = TOLERANCES["float16"]
        if case.trial == "unknown":
            self.signature = [((None, None, self.code.features), self.dtype)]

    @classmethod
    def prepare(cls, setting: Setting) -> None:
        _made(setting)

    @classmethod
    def can_take(cls, case: OwnCase, setting: Setting) -> bool:
        return case.trial not in _made(setting).unfit_trials

    def control(self) -> Self | None:
        if self.made.is_composite or self.case.trial == "oracle" or not self.code.factory:
            return None
        stock = replace(self.setting, user_code=UserCode("", features=self.code.features))
        return type(self)(self.case, self.seed, stock, self.reads)

    # Building.

    def _define_factory(self) -> None:
        """Defines `factory`, and `made`, which is the first thing that it makes."""
        if self.code.factory:
            module, name = self.code.factory.split(":")
            self.do(f"from {module} import {name} as make", "import")
            call = f"make(**{self.code.arguments!r})"
        else:
            dropout = ", dropout=0.25" if self.case.trial in TRAINING else ""
            call = f"layers.LSTMCell({self.code.features}{dropout})"
        if self.made.is_composite:
            self.do(IMPORT_OUR_LAYERS, "import")
        if self.made.is_fed and not self.made.is_layer:
            self.do(HELPERS("Fed"), "construct")
            call = f"Fed({call})"
        self.do(f"factory = lambda: {call}", "construct")
        self.do(f"keras.utils.set_random_seed({self.seed})\nmade = factory()", "construct")
        classes = f"{{type(each).__name__: type(each) for each in {LAYERS_IN.format('made')}}}"
        self.do(f"scope.enter_context(keras.utils.custom_object_scope({classes}))")

    def _define_layer(self) -> None:
        trial, made = self.case.trial, self.made
        options = {"return_sequences": True, "zero_output_for_mask": self.mask is not None}
        for name in "stateful", "unroll", "go_backwards", "return_state":
            options[name] = name == trial
        rnn_class = "own.CompositeRNN" if made.is_composite else "layers.RNN"
        if trial == "stack":
            cell = "factory().cell" if made.is_layer else "factory()"
            lines = [f"stack = [layers.GRUCell({self.code.features}), {cell}]"]
            lines.append(f"rnn = {rnn_class}(stack, **{options})")
        elif not made.is_layer:
            lines = [f"rnn = {rnn_class}(made, **{options})"]
        elif self.as_given:
            lines = ["rnn = made"]
        else:  # with no copy, so that a broken config fails only the checks of copies
            lines = ["rnn = made", f"for option in {options}.items(): setattr(rnn, *option)"]
            if trial == "stateful" and not made.is_composite:
                lines.append(f"if rnn.built: rnn.build({self.x.shape})")
        if trial == "bidirectional":
            lines.append(
                f"rnn = {'own' if made.is_composite else 'layers'}.Bidirectional(rnn, None)"
            )
        self.do("\n".join(lines), "construct")

    def _assemble(self) -> None:
        masks = [] if self.mask is None else [self.mask]
        self.bind_tensors("inputs", [self.x.astype(self.dtype), *masks])
        rows, steps = (None, None) if self.case.trial == "unknown" else (ROWS, STEPS)
        symbols = f"keras.Input(({steps}, {self.code.features}), {rows}, dtype={self.dtype!r})"
        if self.mask is None:
            self.do("wire, packed = rnn, lambda inputs: inputs[0]", "build")
        else:
            symbols = f"[{symbols}, keras.Input(({STEPS},), {ROWS}, dtype='bool')]"
            self.do("wire, packed = lambda x: rnn(x[0], mask=x[1]), list", "build")
        self.assemble_model("rnn", symbols, "packed(inputs)", self.maker)

    @once
    def build(self) -> None:
        trial = self.case.trial
        if trial == "float64":
            self.do(self.backend.allow_float64(), "construct")
        if trial in POLICIES:
            self.use_global_policy(trial)
        self._define_factory()
        self._define_layer()
        self._assemble()
        # Fresh weights are too regular: a zero bias, say, hides whatever is done with it.
        self.do(f"random, original = np.random.default_rng({self.seed}), rnn")
        shaken = "[w.numpy() + random.uniform(-0.3, 0.3, w.shape) for w in rnn.trainable_weights]"
        self.assign("rnn.trainable_weights", shaken)
        if trial == "config":
            if self.made.is_layer:  # as clone_model does it
                self.do("type(rnn).from_config(rnn.get_config())", "round_trip")
            self.replace_by_copy("config")
            self.do("rnn.set_weights(original.get_weights())", "round_trip")
        if trial == "saved":
            self.replace_by_copy("keras")
        call = f"model(packed(inputs){', training=True' if trial == 'training' else ''})"
        self.do(f"""
            weights = rnn.trainable_weights
            def forward(inputs):
                parts = {self.backend.components.format(call)}
                return dict(outputs=[y for y in parts if "float" in str(y.dtype)], parts=parts)
        """)
        if trial in TRAINING:
            self.do("weights_before = [np.array(w.numpy()) for w in rnn.weights]")
            self.inferred_before = self.called_directly(self.x)

    def rewind(self) -> None:
        if self.as_given:
            both = f"[*{LAYERS_IN.format('rnn')}, *{LAYERS_IN.format('original')}]"
            self.do(f"{HELPERS('reset_stored_states')}\nreset_stored_states({both})", "reset")
        elif self.case.trial == "stateful" and self.made.is_composite:
            self.do("rnn.reset_state()", "reset")
        elif self.case.trial == "stateful":
            self.program.bind(
                "start", self.components(self.stepper("rnn.cell").initial_state(ROWS))
            )
            self.assign(f"{self.backend.flatten}(rnn.states)", "start", "reset")

    @once
    def fit(self) -> None:
        """One epoch of one batch, with a loss that any output can be given to."""
        self.build()
        parts = self.backend.components.format("predicted")
        squares = f"{self.keras.mean}(({self.keras.cast}(y, 'float32') - 0.5) ** 2)"
        self.compile(
            f"lambda _, predicted: sum({squares} for y in {parts} if 'float' in str(y.dtype))"
        )
        targets = f"np.zeros(({ROWS}, 1), 'float32')"
        if self.as_given and len(self.inferred_before) > 1:
            each = f"[{targets}] * {len(self.inferred_before)}"
            targets = self.backend.rebuilt.format("model(packed(inputs))", each)
        self.do(f"targets = {targets}")
        self.rewind()
        with self.proving_mode("fit"):
            self.do(
                f"got = model.fit(inputs_arrays[0], targets, batch_size={ROWS}, verbose=0)", "fit"
            )

    # The reference, which is the user's own code, called eagerly.

    def components(self, value: Any) -> list[np.ndarray]:
        """The tensors inside any value, as arrays."""
        return components_of(self, value)

    def stepper(self, cell: str) -> Stepper:
        """Steps the cell that this program text names."""
        return Stepper(self, self.value(cell), self.made.is_composite)

    def called_directly(self, x: np.ndarray, training: bool = False) -> list[np.ndarray]:
        """Each component of what the original layer gives in an eager call, outside any model."""
        self.rewind()
        tensor = self.value(self.backend.tensor)
        options: dict[str, Any] = {"training": True} if training else {}
        if self.mask is not None:
            options["mask"] = tensor(self.mask)
        with blaming("call"):
            return self.components(self.value("original")(tensor(x.astype(self.dtype)), **options))

    def expected(self, x: np.ndarray, training: bool = False) -> Sequence[np.ndarray]:
        """Each component of what the model should give for this input."""
        if self.as_given:
            return self.called_directly(x, training)
        if self.case.trial == "stack":
            (between,) = self.stepper("stack[0]").sequence(x, None)
            return self.stepper("stack[1]").sequence(between, None)
        if self.case.trial == "bidirectional":
            forward = self.stepper("original.forward_layer.cell").sequence(x, self.mask)
            backward = self.stepper("original.backward_layer.cell").sequence(x, self.mask, True)
            return forward + backward
        return self.stepper("original.cell").sequence(x, self.mask, training=training)

    def make_reference(self, mistakes: Mistakes) -> Sequence[np.ndarray] | None:
        return None  # each check works out what it expects, from `expected`
