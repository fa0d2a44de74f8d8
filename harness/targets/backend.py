"""What a case needs of a backend. Strings here are program text, with {} for an argument."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from types import ModuleType
from typing import Any

Shape = tuple[int | None, ...]
Signature = Sequence[tuple[Shape, str]]  # the shape and dtype of each input


class Backend:
    """The defaults are those of a backend that only Keras 3 has."""

    header = ""
    tensor = "keras.ops.convert_to_tensor"
    numpy = "keras.ops.convert_to_numpy"
    flatten = "keras.tree.flatten"
    components = "keras.tree.flatten({})"  # also those inside composite values
    rebuilt = "keras.tree.pack_sequence_as({}, {})"  # from a model value and components
    mask_of = "getattr({}, '_keras_mask', None)"
    attach_mask = "{}._keras_mask = {}"
    # Defines a function that makes an array into the kind of tensor that a symbol stands for.
    like_symbol = "like_symbol = lambda array, symbol: keras.ops.convert_to_tensor(array)"
    shape_errors: tuple[str, ...] = ()  # how its operations refuse shapes that do not fit
    test_bases: tuple[type, ...] = ()  # what Keras 2's TestCase inherits, besides absl's

    def version(self) -> str:
        """The backend's own version."""
        raise NotImplementedError

    def device(self) -> str:
        """Either "cpu" or "gpu"."""
        raise NotImplementedError

    def make_exact(self) -> None:
        """Changes settings of the whole process, without which a run would raise false alarms."""

    def compile_quickly(self) -> None:
        """Has this process skip those last steps of a compiler that are slow on this backend."""

    def exactly(self) -> AbstractContextManager[Any]:
        """Keeps a GPU from rounding float32 within the block, in a process that is not ours."""
        return nullcontext()

    # Setting a case up.

    def adopt(self, module: ModuleType, scope: ExitStack) -> None:
        """Lets a compiler treat a program's module as it would treat a script."""

    def name_functions_after(self, case_id: str) -> None:
        """Gives a case the same compiled programs in every process, for a cache to find."""

    def begin(self, mode: str | None) -> str:
        """What must run before anything is built in this mode."""
        return ""

    def allow_float64(self) -> str:
        """Keras 3.16 and later round float64 to float32 here, unless they are asked not to."""
        return (
            "if hasattr(keras.config, 'set_x64_mode'):\n"
            "    scope.callback(keras.config.set_x64_mode, keras.config.x64_mode())\n"
            "    keras.config.set_x64_mode('explicit_x64')"
        )

    def runner(self, mode: str, signature: Signature | None, watched: Sequence[int] | None) -> str:
        """Defines `run`, which is the program's `forward` in this mode.

        `forward(inputs)` gives a dict with a list of "outputs", and perhaps one of "penalties".
        Unless `watched` is None, `run` adds the "gradients" of sum(sin(outputs)) + sum(penalties),
        by the watched inputs and then by the program's `weights`.
        """
        raise NotImplementedError

    def differentiator(self, name: str, mode: str) -> str:
        """Defines `run`, which gives derivatives of sum(sin(outputs)) by the program's `weights`.

        `name` is "second_derivatives", of the squared gradient by the first input, or
        "row_gradients", which has one gradient for each row.
        """
        raise NotImplementedError

    def watch_rewriting(self, note: Callable[[Any], None]) -> None:
        """From now on, `note` is given each function that runs in a rewritten form."""

    # Proving that a case ran in its mode.

    def current_mode(self) -> str:
        """The mode in which the calling code is running."""
        raise NotImplementedError

    def untraced(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """The function, marked so that no compiler rewrites it."""
        return function

    def loops_traced(self) -> int:
        """How many loops the current trace holds, where the backend can tell."""
        return 0

    def watching_compiles(self) -> AbstractContextManager[Any]:
        """While this is open, the backend notes what `has_compiled` needs to know."""
        return nullcontext()

    def has_compiled(self, layer: Any) -> bool:
        """Whether a layer that was traced was compiled too. Only torch can skip parts."""
        return True

    # What only TensorFlow has.

    def tensor_spec(self, shape: Shape, dtype: str) -> Any:
        """What Keras 2's `compute_output_signature` takes."""
        raise NotImplementedError

    def behaves_as_v1(self) -> bool:
        """Whether TensorFlow 2's behaviour is turned off."""
        return False

    def v1_scope(self, mode: str | None) -> AbstractContextManager[Any]:
        """The scope of Keras 2's test modes, `eager` and `graph`."""
        return nullcontext()

    def is_composite(self, value: Any) -> bool:
        """Whether Keras's own RNN is unfit to carry the value."""
        return False
