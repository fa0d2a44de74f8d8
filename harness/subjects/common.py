"""The axes that every suite shares, and the three ways to make layers into a model."""

from collections.abc import Sequence

import numpy as np

from rnnconform.adapters import Signature
from rnnconform.blame import Raised
from rnnconform.reports.results import Target, is_release_in
from rnnconform.space import Axis, Case, Invalid, flag, when
from rnnconform.subject import Subject, once


def on_keras_2(target: Target) -> bool:
    return target.generation == 2


def on_keras_3(target: Target) -> bool:
    return target.generation == 3


def off_tensorflow(target: Target) -> bool:
    return target.backend != "tensorflow"


def lacks_float64(target: Target) -> bool:
    return target.backend == "jax" and is_release_in(target, "<3.16")


NO_FLOAT64 = "before Keras 3.16, JAX has float64 only under a process-wide flag"
MODE = Axis(
    "mode", ("eager", "graph", "xla", "session"), costs={"graph": 2.5, "xla": 6, "session": 3}
)
MODEL = Axis("model", ("functional", "subclass", "sequential"))
KERAS_TENSORS = flag("keras_tensors", default=True)
DENSE = Axis("values", ("dense",))
MISSION = ("mode", "model", "keras_tensors")

OWN_LAYERS = "from rnnconform.reference_impl import layers as own"

MODE_CONSTRAINTS = [
    Invalid("Keras 3 cannot train or predict in a v1 graph", when(mode="session"), on_keras_3),
    Invalid("JAX traces only to compile", when(mode="graph"), lambda t: t.backend == "jax"),
    Invalid("torch has no XLA", when(mode="xla"), lambda t: t.backend == "torch"),
    Invalid("a v1 graph has no KerasTensors", when(mode="session", keras_tensors=True)),
]

PATTERNS = ("right", "left", "holes", "empty_row")
MASKED = when(mask=PATTERNS)


def mask_pattern(pattern: object, rows: int, steps: int) -> np.ndarray:
    """Rows differ, and no pattern reads the same backwards."""
    step, row = np.arange(steps), np.arange(rows)[:, None] % 3
    right = step < np.maximum(steps - np.choose(row, [2, 0, 1]), 1)
    match pattern:
        case "right":
            return right
        case "left":
            return right[:, ::-1].copy()
        case "holes":
            return np.choose(row, [step != 1, step != 0, (step % 2 == 0) & (step < steps - 1)])
        case "empty_row":
            return right & (np.arange(rows)[:, None] != rows - 1)
    return np.ones((rows, steps), bool)


def random_input(random: np.random.Generator, *shape: int) -> np.ndarray:
    """Of order one, never zero, and exact in every float type."""
    return random.integers(4, 40, shape) * random.choice([-1, 1], shape) / 32


def random_weight(random: np.random.Generator, shape: Sequence[int]) -> np.ndarray:
    scale = min(1, 1.3 / np.sqrt(np.prod(shape[:-1])))
    return (random.uniform(-1, 1, tuple(shape)) * scale).round(4)


SUBCLASS = """\
class Model({base}):
    def __init__(self):
        super().__init__()
        self.parts = [{parts}]
    def call(self, inputs):
        return wire(inputs)
model = Model()"""


def assemble(
    case: Case, parts: str, symbols: str, real: str,
    base: str = "keras.Model", sequential: str = "keras.Sequential",
) -> str:  # fmt: skip
    """Text that makes `model` from the program's `wire`, which calls the layers in `parts`.

    `keras_tensors` decides whether the layers first meet the `symbols` or the `real` tensors.
    """
    lines, model = [f"symbols = {symbols}"], case["model"] or "functional"
    if case["keras_tensors"] is False:
        lines.append(f"wire({real})")
    elif model == "subclass":
        lines.append("wire(symbols)")
    if model == "functional":
        lines.append(f"model = {base}(symbols, wire(symbols))")
    elif model == "sequential":
        lines.append(f"model = {sequential}([symbols, {parts}])")
    else:
        lines.append(SUBCLASS.format(base=base, parts=parts))
    return "\n".join(lines)


class Differentiated(Subject):
    """A subject whose program defines `forward`, `inputs`, `weights` and the layer `rnn`."""

    watched: Sequence[int] = ()
    signature: Signature | None = None
    no_gradients: Raised | None = None

    def build(self) -> None:
        raise NotImplementedError

    def rewind(self) -> None:
        """Undoes what a call leaves behind."""

    def wants_gradients(self) -> bool:
        return True

    @once
    def run(self) -> None:
        """Defines `run` and its first `result`. One trace serves values and gradients."""
        self.build()
        if self.wants_gradients():
            before = len(self.program.steps)
            try:
                return self._run(self.watched)
            except Raised as raised:
                # Try again without, so that a fault in the gradients fails only their check.
                self.no_gradients = raised
                self._failed_steps = self.program.steps[before:]
                del self.program.steps[before:]
        self._run(None)

    def run_with_gradients(self) -> None:
        self.run()
        if self.no_gradients:
            self.program.steps += self._failed_steps
            self.no_gradients.symptom.stage = "gradients"
            raise self.no_gradients

    def _run(self, watched: Sequence[int] | None) -> None:
        self.rewind()
        self.do(self.backend.runner(str(self.case["mode"]), self.signature, watched))
        with self.proving_mode("rnn"):
            self.do("result = run(inputs)")
