"""Writes and runs the program of a network: what makes the mask, the layer, and what follows it."""

import bisect
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from rnnconform.case import model
from rnnconform.case.compare import difference
from rnnconform.case.reading import Reading
from rnnconform.case.subject import once
from rnnconform.define import Snippets
from rnnconform.reference_impl.oracle.arrays import split
from rnnconform.reference_impl.oracle.network import Batch
from rnnconform.suites.layers.scenario import L, Scenario

CELLS = Snippets(__file__, "cells")
Arrays = Callable[[Any], Sequence[Any]]  # from a reference


class Network(Scenario[L]):
    """The steps that checks ask for, from `construct` to `enter`, and readings of their results."""

    call_options = ""  # more arguments for the model's call
    keeps_states_in_variables = True

    @property
    def must_not_loop(self) -> bool:  # type: ignore[override]
        return bool(self.case.unroll) and self.case.suite == "layers"  # other cells may loop

    @property
    def has_penalties(self) -> bool:
        """Whether a call adds to the loss."""
        return bool(self.case.regularizers or self.case.activity_regularizer)

    # Building.

    def definitions(self) -> str:
        """Program text that the blueprints rely on."""
        used = [name for name in ("MinimalCell", "TwoStateCell") if name in repr(self.rnn)]
        return f"cast = {self.keras.cast}\n{CELLS(*used)}" if used else ""

    def bind_inputs(self) -> None:
        """Defines `inputs`, the list of the model's input tensors."""
        self.bind_tensors("inputs", self.arrays(self.data))

    @property
    def rnn(self) -> Any:
        """The blueprint of the layer under test."""
        return self.layout.blueprints["rnn"]

    @property
    def layer_names(self) -> str:
        """The program's names of the layers, in order."""
        return ", ".join(self.layout.blueprints)

    def packed(self, inputs: str) -> str:
        """Program text for what the model takes, from the name of a list of inputs."""
        return inputs if len(self.declared_inputs) > 1 else f"{inputs}[0]"

    def nested(self, states: list[str]) -> str:
        """Program text for an `initial_state`, from that for each state."""
        return self.layout.nested_states(states, self.keras.lists_a_lone_state)

    @once
    def construct(self) -> None:
        """Makes the layers, without building them."""
        if self.dtype == "float64":
            self.do(self.backend.allow_float64(), "construct")
        if self.case.dtype_scope == "global":
            self.use_global_policy(self.case.dtype)
        if self.input_dtype == "float64":  # or predict and the loss would round to float32
            self.do("scope.callback(keras.backend.set_floatx, 'float32')", "construct")
            self.do("keras.backend.set_floatx('float64')", "construct")
        self.do(self.definitions(), "construct")
        for name, blueprint in self.layout.blueprints.items():
            self.do(f"{name} = {blueprint}", "construct")
        if self.case.round_trip == "config":
            self.do("rnn = type(rnn).from_config(rnn.get_config())", "round_trip")

    @once
    def assemble(self) -> None:
        """Defines `model`, whose weights are still Keras's initial ones."""
        self.construct()
        self.bind_inputs()
        self.do(self.define_wire("wire(inputs)"), "build")
        each = [
            f"keras.Input({shape[1:]}, {shape[0]}, dtype={dtype!r})"
            for shape, dtype in self.declared_inputs
        ]
        symbols = each[0] if len(each) == 1 else f"[{', '.join(each)}]"
        self.assemble_model(self.layer_names, symbols, self.packed("inputs"))
        if self._is_copied_subclass:
            self.do(self.define_wire(f"wire_of(inputs, {self.layer_names})"), "build")
            self.do(model.SNIPPETS("copyable"), "build")
            self.do(f"model = copyable(wire_of, [{self.layer_names}])", "build")
            self._call_to_build("build")
        elif self.case.model == "subclass":
            self.do("model.built = True", "build")

    @property
    def _is_copied_subclass(self) -> bool:
        return self.case.model == "subclass" and self.case.round_trip in ("clone", "keras")

    def _call_to_build(self, stage: str) -> None:
        """A subclassed model has no weights, and nothing to save, until it is called."""
        first_inputs = "symbols" if self.case.keras_tensors else self.packed("inputs")
        self.do(f"model({first_inputs})", stage)

    def define_wire(self, signature: str) -> str:
        """Defines a function that calls the layers on the model's inputs."""
        names, arguments = ["x"], ["x"]
        if "source" in self.layout.blueprints:
            arguments = ["source(x)"]
        elif "merge" in self.layout.blueprints:
            arguments = ["merge([left(x), right(x)])"]
        if self.data.mask is not None:
            names.append("mask")
            arguments.append("mask=mask")
        if states := [f"s{i}" for i in range(len(self.data.states))]:
            names += states
            if self.dtype != self.input_dtype and not self.keras.casts_given_state:
                states = [f"{self.keras.cast}({state}, {self.dtype!r})" for state in states]
            arguments.append(f"initial_state={self.nested(states)}")
        call = f"rnn({', '.join(arguments)})"
        y = "follower(y)" if "follower" in self.layout.blueprints else "y"
        body = [f"y = {call}", f"return {y}"]
        if self.output_count > 1:
            body = [f"y, *rest = {self.backend.flatten}({call})", f"return [{y}, *rest]"]
        return "\n    ".join([f"def {signature}:", f"{', '.join(names)} = inputs", *body])

    @once
    def build(self) -> None:
        """Gives `model` the reference's weights. After a round trip, `model` is the copy."""
        self.assemble()
        names = list(self.layout.blueprints)
        if self.case.round_trip == "clone":
            self.replace_by_copy("clone", names)
            if self._is_copied_subclass:
                self._call_to_build("round_trip")
        counts = [len(self.layout.weights[name]) for name in names]
        for name, weights in zip(names, split(self.weights, counts), strict=True):
            if weights:
                self.program.bind(f"{name}_weights", weights)
                self.do(f"{name}.set_weights({name}_weights)", "build")
        if self.case.round_trip == "keras":
            self.replace_by_copy("keras", names)
        if self.case.round_trip == "weights":
            self.do(
                f"{model.SNIPPETS('reload_weights')}\nreload_weights(model, scope)", "round_trip"
            )
        if self.case.entry in ("call", "loop", None):
            self._define_forward()

    def _define_forward(self) -> None:
        """`forward` gives only what the checks to come will read, which keeps a script short."""
        call = f"model({self.packed('inputs')}{self.call_options})"
        body, entries = [f"outputs = {self.backend.flatten}({call})"], ["outputs=outputs"]
        if "shapes" in self.reads:
            self.do("traced = []")
            body.append("traced[:] = [y.shape for y in outputs]")
        if "masks" in self.reads:
            entries.append(f"masks=[{self.backend.mask_of.format('y')} for y in outputs]")
        if self.has_penalties:
            entries.append(f"penalties={self.keras.losses(self.case.mode)}")
        self.do(
            "\n    ".join(["def forward(inputs):", *body, f"return dict({', '.join(entries)})"])
        )
        with_weights = [f"{name}.weights" for name, own in self.layout.weights.items() if own]
        weights = (
            "model.trainable_weights" if self.case.entry == "loop" else " + ".join(with_weights)
        )
        self.do(f"weights = {weights or '[]'}")

    # The stored state.

    @property
    def stored_states(self) -> str:
        """Program text for the list of a stateful layer's state variables."""
        states = "rnn.states"
        if self.case.is_bidirectional and self.keras.generation == 2:
            states = "[rnn.forward_layer.states, rnn.backward_layer.states]"
        return f"{self.backend.flatten}({states})"

    def reset(self) -> None:
        """Resets the layer as a user would."""
        # Keras 3 also keeps the older name, so half of the cases use that.
        name = self.keras.reset if self.case.keras_tensors else "reset_states"
        self.do(f"rnn.{name}()", "reset")

    def rewind(self) -> None:
        """Zeroes a stored state by hand, so that a fault in the reset fails only its own check."""
        if self.case.stateful:
            zeros = f"[np.zeros(state.shape) for state in {self.stored_states}]"
            self.assign(self.stored_states, zeros, "reset")

    # Keras's own loops.

    @once
    def enter(self) -> None:
        """Calls the case's `predict`, `evaluate` or `fit`, and names what it gives `got`."""
        method = self.case.entry
        self.build()
        self.rewind()
        losses = [self._squared_error(i) for i in range(self.output_count)]
        self.compile(f"[{', '.join(losses)}]" if len(losses) > 1 else losses[0], self.case.dtype)
        arguments = [self.packed("inputs_arrays")]
        if method != "predict":
            self.program.bind("targets", [each.astype(self.input_dtype) for each in self.targets])
            arguments.append("targets" if len(losses) > 1 else "targets[0]")
        arguments += [f"batch_size={self.batches[0].stop}", "verbose=0"]
        if method == "fit":
            arguments.append("shuffle=False")
        with self.proving_mode(method):
            self.do(f"got = model.{method}({', '.join(arguments)})", method)

    def _squared_error(self, index: int) -> str:
        """A loss for this output, with one term for each entry of its mask or else each row."""
        mask = self.reference.first.masks[index]
        kept_axes = 2 if self.has_time(index) else 1
        if self.case.loss == "per_sequence":
            kept_axes = 1
        elif mask is not None:
            kept_axes = mask.ndim
        axes = tuple(range(kept_axes, self.targets[index].ndim))
        return f"lambda y, p: {self.keras.mean}((y - {self.keras.cast}(p, y.dtype)) ** 2, {axes})"

    def parting(self) -> str:
        if self.case.time_major or type(self).make_reference is not Scenario.make_reference:
            return ""
        self.build()
        steps = range(1, self.sizes.steps + 1)
        first = bisect.bisect(steps, False, key=lambda length: bool(self._first_to_differ(length)))
        if first == len(steps):
            return "An eager call of the bare layers is right, so the two part after that."
        layer = self.layout.blueprints[self._first_to_differ(steps[first])].class_name
        return f"They first part in the {layer} layer, at step {steps[first]} of {len(steps)}."

    def _first_to_differ(self, length: int) -> str:
        """The name of the first layer that is wrong on so many steps, in an eager call."""
        data, names = self.data.steps(slice(length)), self.program.names
        upto_rnn = replace(self.reference, network=replace(self.reference.network, after=None))
        trials = [
            ("rnn", upto_rnn, lambda y: y),
            ("follower", self.reference, names.get("follower")),
        ]
        for name, reference, names["follower"] in trials[
            : 1 + ("follower" in self.layout.blueprints)
        ]:
            self.rewind()
            self.bind_tensors("part", self.arrays(data))
            self.do(f"given = {self.backend.flatten}(wire({self.packed('part')}))")
            got = self.value(f"[{self.backend.numpy}(y) for y in given]")
            pairs = zip(got, reference.call(data).outputs, strict=False)
            if any(difference(one, other, self.tolerance.values) for one, other in pairs):
                names["follower"] = trials[1][2]
                return name
        return ""

    # Readings.

    def outputs_in(self, expression: str, expected: Arrays, stage: str = "call") -> list[Reading]:
        """A reading for each output in the program's list, which must have the right length."""
        self.expect.equal("outputs", f"len({expression})", self.output_count, "structure", stage)
        count = min(self.output_count, self.value(f"len({expression})", stage))
        each = Reading("output", expression, expected, stage).items(count)
        return [y.named("state") if self.is_state(i) else y for i, y in enumerate(each)]

    def first_call(self) -> list[Reading]:
        """The outputs of the model's first call, in the case's mode."""
        self.run()
        return self.outputs_in("result['outputs']", lambda reference: reference.first.outputs)

    def call_layers(self, name: str, data: Batch, expected: Arrays | None = None) -> list[Reading]:
        """The outputs of an eager call of the bare layers, which take any batch size and length."""
        self.bind_tensors(f"{name}_inputs", self.arrays(data))
        self.do(f"{name} = {self.backend.flatten}(wire({self.packed(f'{name}_inputs')}))")
        return self.outputs_in(name, expected or (lambda reference: reference.call(data).outputs))

    def stored(self, stage: str) -> list[Reading]:
        """The states that a stateful layer holds after one call."""
        values = f"[{self.keras.value_of.format('state')} for state in {self.stored_states}]"
        whole = Reading("state", values, lambda reference: reference.stored, stage)
        return whole.items(len(self.reference.stored))
