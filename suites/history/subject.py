"""Runs a case's steps on a Keras layer, and replays them on the reference."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from rnnconform.case.data import random_input
from rnnconform.case.imitation import Mistakes, with_mistakes
from rnnconform.case.model import LEARNING_RATE
from rnnconform.case.subject import Setting, once
from rnnconform.define.axes import steps_of
from rnnconform.reference_impl.oracle import Result
from rnnconform.reference_impl.oracle.network import Batch
from rnnconform.suites.history.axes import HistoryCase
from rnnconform.suites.history.reference import TARGET, Remembering
from rnnconform.suites.layers.subject import Network


@dataclass
class Step:
    """One use of the layer, written for Keras and for the reference."""

    text: str  # if it defines `y`, those are outputs to compare with what `replay` gives
    replay: Callable[[Remembering], Result | None] = lambda layer: None
    stage: str = "call"
    has_masks: bool = False  # whether the masks of `y` can be read
    then_reset: bool = False


class History(Network[HistoryCase]):
    """Each step of a history is the method of its name, with `_step` after it."""

    def __init__(
        self, case: HistoryCase, seed: int, setting: Setting, reads: Collection[str] = ()
    ) -> None:
        super().__init__(case, seed, setting, reads)
        rows, steps = self.sizes.rows, self.sizes.steps
        self.x, self.mask = self.data.x, np.asarray(self.data.mask)
        self.other = self.make_data(rows, steps).x
        self.resized = self.make_data(rows if case.stateful else rows + 1, steps + 2).x
        self.states = [
            random_input(self.random, rows, *shape) for shape in self.layout.state_shapes
        ]
        self.names = [*steps_of(case.history), "plain"]
        self.steps: list[Step] = [getattr(self, f"{name}_step")() for name in self.names]

    def make_reference(self, mistakes: Mistakes) -> Remembering:  # type: ignore[override]
        network, wins = self.layout.network(mistakes, False), self.given_state_always_wins()
        layer = with_mistakes(
            Remembering(network, self.weights, self.case.stateful, wins), mistakes
        )
        layer.results = [step.replay(layer) for step in self.steps]
        return layer

    def remedies(self) -> dict[str, Any]:
        if self.case.dropout != "both":
            return {}
        twin = History(self.case.changed(dropout="none"), self.seed, self.setting, self.reads)
        return {"drops_at_inference": twin}

    @once
    def live(self) -> None:
        """Makes each step. What step number n gave is then the program's list `y_n`."""
        self.construct()
        self.do(f"rnn.build({self.x.shape})\nrnn.built = True", "build")
        self.program.bind("rnn_weights", self.weights)
        self.do("rnn.set_weights(rnn_weights)\nmodels = {}", "build")
        floats = [self.x, self.other, self.resized, *self.states]
        self.bind_tensors("inputs", [self.mask, *(each.astype("float32") for each in floats)])
        self.do("mask, x, other, resized, *states = inputs")
        for number, step in enumerate(self.steps):
            self.do(step.text, step.stage)
            if step.then_reset:
                self.do(f"rnn.{self.keras.reset}()", "reset")
            if self.reference.results[number]:
                self.do(f"y_{number} = {self.backend.flatten}(y)")
            if step.has_masks:
                self.do(
                    f"masks_{number} = [{self.backend.mask_of.format('y')} for y in y_{number}]"
                )

    # Calls.

    def _call(self, arguments: str, batch: Batch) -> Step:
        return Step(f"y = rnn({arguments})", lambda layer: layer.call(batch), has_masks=True)

    def plain_step(self) -> Step:
        """A call with nothing but the input."""
        return self._call("x", Batch(self.x))

    def masked_step(self) -> Step:
        """A call on the same tensor, with a mask."""
        return self._call("x, mask=mask", Batch(self.x, self.mask))

    def attached_step(self) -> Step:
        """A call on a tensor that carries a mask."""
        call = self._call("padded", Batch(self.other, self.mask))
        call.text = (
            f"padded = other + 0\n{self.backend.attach_mask.format('padded', 'mask')}\n{call.text}"
        )
        return call

    def state_step(self) -> Step:
        """A call with an initial state."""
        states = self.nested([f"states[{i}]" for i in range(len(self.states))])
        return self._call(f"x, initial_state={states}", Batch(self.x, states=self.states))

    def resized_step(self) -> Step:
        """A call with more steps and, unless the layer is stateful, more rows."""
        return self._call("resized", Batch(self.resized))

    def training_step(self) -> Step:
        """A call in training. With dropout it is random, and only what follows it is compared."""
        if self.case.dropout == "both":
            return self._then_reset("rnn(other, training=True)")
        return self._call("other, training=True", Batch(self.other))

    def nan_step(self) -> Step:
        """A call on NaN, after which a stateful layer is reset."""
        return self._then_reset("rnn(x * float('nan'))")

    def raises_step(self) -> Step:
        """A training call on too many features, which raises."""
        wrong = (*self.x.shape[:-1], self.x.shape[-1] + 1)
        call = f"rnn({self.backend.tensor}(np.ones({wrong}, 'float32')), training=True)"
        text = f"try:\n    {call}\nexcept Exception:\n    pass"
        return Step(text, lambda layer: layer.refuse(Batch(np.ones(self.x.shape))))

    def sibling_step(self) -> Step:
        """Another layer of the same kind and size is made and called."""
        return Step(f"({self.rnn})(other, mask=mask)")

    # Models that hold the layer.

    def _model(self, name: str, outputs: str = "rnn(a)", inputs: str = "a") -> str:
        """Makes `model`, unless an earlier step has. Its inputs are among `a`, `b` and `m`."""
        rows, *shape = self.x.shape
        return (
            f"if {name!r} not in models:\n"
            f"    a, b = [keras.Input({tuple(shape)}, {rows}) for _ in 'ab']\n"
            f"    m = keras.Input(({shape[0]},), {rows}, dtype='bool')\n"
            f"    models[{name!r}] = keras.Model({inputs}, {self.backend.flatten}({outputs}))\n"
            f"model = models[{name!r}]\n"
        )

    def shared_step(self) -> Step:
        """One model calls the layer on two inputs, of which only the first has a mask."""

        def replay(layer: Remembering) -> Result:
            first, second = layer.call(Batch(self.x, self.mask)), layer.call(Batch(self.other))
            return Result(first.outputs + second.outputs, [])

        # The second call reads the first one's output, which fixes their order.
        nothing = f"0 * {self.keras.mean}({self.backend.flatten}(first)[0])"
        outputs = f"[first := rnn(a, mask=m), rnn(b + {nothing})]"
        return Step(
            self._model("shared", outputs, "[a, b, m]") + "y = model([x, other, mask])", replay
        )

    def predict_step(self) -> Step:
        """A compiled prediction, whose trace later predictions use again."""
        text = self._model("predicts") + "y = model.predict_on_batch(other)"
        return Step(text, lambda layer: layer.predict(Batch(self.other)), "predict")

    def fit_step(self) -> Step:
        """One step of training. With dropout it is random, and the weights are put back."""
        options = self.keras.compile_options("eager", LEARNING_RATE)
        text = self._model("fits") + (
            f"model.compile(loss=['mse'] * len(model.outputs), {options})\n"
            f"targets = [np.full(y.shape, {TARGET}, 'float32') for y in model.outputs]\n"
            "before = rnn.get_weights()\n"
            "model.train_on_batch(other, targets)"
        )
        if self.case.dropout == "both":
            return self._then_reset(f"{text}\nrnn.set_weights(before)", "fit")
        return Step(text, lambda layer: layer.fit(Batch(self.other)), "fit")

    # Changes to the layer.

    def weights_step(self) -> Step:
        """The layer is given other weights."""
        return Step("rnn.set_weights([-w for w in rnn.get_weights()])", Remembering.negate_weights)

    def freeze_step(self) -> Step:
        """The layer is frozen."""
        return Step("rnn.trainable = False", lambda layer: layer.freeze(True))

    def thaw_step(self) -> Step:
        """The layer is made trainable again."""
        return Step("rnn.trainable = True", lambda layer: layer.freeze(False))

    def reset_step(self) -> Step:
        """A stateful layer is reset."""
        return self._then_reset("")

    def _then_reset(self, text: str, stage: str = "call") -> Step:
        return Step(text, Remembering.reset, stage, then_reset=self.case.stateful)
