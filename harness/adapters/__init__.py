"""What differs between Keras generations and between backends, mostly as program text.

These are the only modules of the harness that import a framework or use its private names.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from rnnconform.adapters.generations import Keras2, Keras3
from rnnconform.program import Program
from rnnconform.reports.results import Target
from rnnconform.space import Case, Condition

Shape = tuple[int | None, ...]
Signature = Sequence[tuple[Shape, str]]
LAYERS_IN = "{}._flatten_layers()"

# Off TensorFlow, Keras 3.16 and later round float64 to float32 unless they are asked not to.
X64_MODE = """\
if hasattr(keras.config, "set_x64_mode"):
    scope.callback(keras.config.set_x64_mode, keras.config.x64_mode())
    keras.config.set_x64_mode("explicit_x64")"""


def computes_in_float64(case: Case) -> bool:
    return "float64" in (case["dtype"], case["trial"])


class Backend:
    header = ""
    tensor = "keras.ops.convert_to_tensor"
    numpy = "keras.ops.convert_to_numpy"
    flatten = "keras.tree.flatten"
    components = "keras.tree.flatten({})"
    rebuilt = "keras.tree.pack_sequence_as({}, {})"
    like_symbol = "lambda array, symbol: keras.ops.convert_to_tensor(array)"
    test_bases: tuple[type, ...] = ()  # what Keras 2's TestCase inherits, besides absl's
    shape_errors: tuple[str, ...] = ()  # how its operations refuse shapes that do not fit
    mask_of = "getattr({}, '_keras_mask', None)"

    def begin(self, case: Case) -> str:
        """What must run before anything of this case is built."""
        return ""

    def adopt(self, program: Program) -> None:
        """Lets a compiler treat the program as it would treat a script."""

    def current_mode(self) -> str:
        raise NotImplementedError

    def watching_compiles(self) -> AbstractContextManager[Any]:
        """While this is open, the backend notes what `has_compiled` needs to know."""
        return nullcontext()

    def has_compiled(self, layer: Any) -> bool:
        """Whether a layer that was traced was compiled too. Only torch can skip parts."""
        return True

    def loops_traced(self) -> int:
        """How many loops the current trace holds, where the backend can tell."""
        return 0

    def make_exact(self) -> None:
        """Settings of the whole process, without which a run would raise false alarms."""

    def name_functions_after(self, case_id: str) -> None:
        """Gives a case the same compiled programs in every process, for a cache to find."""

    def behaves_as_v1(self) -> bool:
        return False

    def v1_scope(self, mode: str | None) -> AbstractContextManager[Any]:
        """The scope of Keras 2's test modes, `eager` and `graph`."""
        return nullcontext()

    def is_composite(self, value: Any) -> bool:
        """Whether Keras's own RNN is unfit to carry it."""
        return False

    def untraced(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return function

    def runner(self, mode: str, signature: Signature | None, watched: Sequence[int] | None) -> str:
        """Defines `run`, which is the program's `forward` in this mode.

        `forward(inputs)` gives a dict with a list of "outputs" and one of "penalties". Unless
        `watched` is None, `run` adds the "gradients" of sum(sin(outputs)) + sum(penalties), by
        the watched inputs and then by the program's `weights`.
        """
        raise NotImplementedError

    def version(self) -> str:
        raise NotImplementedError

    def device(self) -> str:
        return "cpu"


@dataclass
class OwnCell:
    """A user's own cell or layer. The functions are named as MODULE:NAME."""

    factory: str
    step: str | None
    features: int
    arguments: dict[str, Any] = field(default_factory=dict)
    is_layer: bool = False  # these are found out once Keras is imported
    unfit_trials: tuple[str, ...] = ()  # those that mean nothing for a layer with no cell
    has_cell: bool = True
    composite: bool = False
    fed: bool = False  # it reads composite values, which its `make_input` makes


@dataclass
class Framework:
    """An imported Keras."""

    keras: Keras2 | Keras3
    backend: Backend
    likely: Sequence[tuple[str, Condition]] = ()  # the mistakes it is known to make, and where
    own: OwnCell | None = None


def framework_for(target: Target) -> Framework:
    backend = importlib.import_module(f"{__name__}.on_{target.backend}").Adapter()
    return Framework(Keras2(target.package) if target.generation == 2 else Keras3(), backend)
