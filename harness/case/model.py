"""A subject that builds a model around one layer, and runs it in the mode of its case."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

from rnnconform.case.blame import Raised
from rnnconform.case.proof import proving_mode
from rnnconform.case.subject import C, Subject, once
from rnnconform.define import Snippets
from rnnconform.targets.backend import Signature

SNIPPETS = Snippets(__file__, "models")
LEARNING_RATE = 0.125
IMPORT_OUR_LAYERS = "from rnnconform.reference_impl import layers as own"
# Program text for a copy of `model`, by the way in which it is made.
COPIES = {
    "config": "keras.utils.deserialize_keras_object(keras.utils.serialize_keras_object(model))",
    "own_config": "keras.Model.from_config(model.get_config())",
    "clone": "keras.models.clone_model(model)",
    "keras": "saved_and_loaded(model, scope)",
}


class ModelSubject(Subject[C]):
    """`build` must define `model`, its layer `rnn`, `inputs`, `weights` and `forward(inputs)`."""

    watched: Sequence[int] = ()  # the inputs by which gradients are taken
    signature: Signature | None = None  # what a trace may know of the inputs, if not everything
    must_not_loop = False
    _gradient_failure: Raised | None = None

    def build(self) -> None:
        """Defines the model, with weights that the reference knows."""
        raise NotImplementedError

    def rewind(self) -> None:
        """Undoes what a call leaves behind, which is the state of a stateful layer."""

    def assemble_model(self, layers: str, symbols: str, real: str, maker: str = "keras") -> None:
        """Makes `model` of the case's type from the program's `wire`, which calls the `layers`.

        `keras_tensors` decides whether the layers first meet the `symbols` or the `real` tensors.
        `maker` is the module that has the classes Model and Sequential.
        """
        kind = self.case.model or "functional"
        lines = [f"symbols = {symbols}"]
        if self.case.keras_tensors is False:
            lines.append(f"wire({real})")
        elif kind == "subclass":
            lines.append("wire(symbols)")
        if kind == "functional":
            lines.append(f"model = {maker}.Model(symbols, wire(symbols))")
        elif kind == "sequential":
            lines.append(f"model = {maker}.Sequential([symbols, {layers}])")
        else:
            lines += [
                SNIPPETS("subclassed"),
                f"model = subclassed({maker}.Model, wire, [{layers}])",
            ]
        self.do("\n".join(lines), "build")

    def use_global_policy(self, policy: str) -> None:
        """Sets Keras's dtype policy until the case ends."""
        self.do(
            "scope.callback(keras.mixed_precision.set_global_policy, 'float32')\n"
            f"keras.mixed_precision.set_global_policy({policy!r})",
            "construct",
        )

    def replace_by_copy(self, round_trip: str, layers: Sequence[str] = ("rnn",)) -> None:
        """Makes `model` its own copy, and the names of these layers those of the copy's."""
        lines = [SNIPPETS("saved_and_loaded")] if round_trip == "keras" else []
        lines.append(f"model = {COPIES[round_trip]}")
        lines += [f"{name} = model.get_layer({name}.name)" for name in layers]
        self.do("\n".join(lines), "round_trip")

    def assign(self, variables: str, values: str, stage: str = "call") -> None:
        """Gives each of the program's variables its value."""
        assignment = self.keras.assign.format("variable", "value")
        self.do(f"for variable, value in zip({variables}, {values}):\n    {assignment}", stage)

    def compile(self, loss: str, policy: str | None = None) -> None:
        """Compiles the model for plain gradient descent, in the case's mode."""
        options = self.keras.compile_options(self.case.mode, LEARNING_RATE, policy)
        self.do(f"model.compile(loss={loss}, {options})", "compile")

    def proving_mode(self, stage: str = "call") -> AbstractContextManager[None]:
        """Fails unless `rnn` runs in the case's mode within the block."""
        layer = self.value("rnn")
        return proving_mode(layer, self.backend, self.case.mode, stage, self.must_not_loop)

    @once
    def run(self) -> None:
        """Defines `run` and its first `result`. One trace serves both values and gradients."""
        self.build()
        if "gradients" in self.reads:
            steps_before = len(self.program.steps)
            try:
                self._run(self.watched)
                return
            except Raised as raised:
                # Try again without them, so that a fault in the gradients fails only their check.
                raised.symptom.stage = "gradients"
                self._gradient_failure = raised
                self._failed_steps = self.program.steps[steps_before:]
                del self.program.steps[steps_before:]
        self._run(None)

    def run_with_gradients(self) -> None:
        """Like `run`, for a check that reads `result["gradients"]`."""
        self.run()
        if self._gradient_failure:
            self.program.steps += self._failed_steps
            raise self._gradient_failure

    def _run(self, watched: Sequence[int] | None) -> None:
        self.rewind()
        self.do(self.backend.runner(self.case.mode, self.signature, watched))
        with self.proving_mode():
            self.do("result = run(inputs)")
