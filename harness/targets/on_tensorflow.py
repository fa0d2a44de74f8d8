"""The TensorFlow backend."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any

import tensorflow as tf
from tensorflow.python.autograph.impl import api as autograph
from tensorflow.python.framework import ops

from rnnconform.define import Snippets
from rnnconform.targets.backend import Backend, Shape, Signature

SNIPPETS = Snippets(__file__, "on_tensorflow")
_TIMES_RUN: Counter[str] = Counter()


class Adapter(Backend):
    """The one backend that Keras 2 has too, so its text uses no `keras.ops`."""

    header = "import tensorflow as tf"
    tensor = "tf.constant"
    numpy = "np.asarray"
    flatten = "tf.nest.flatten"
    components = "tf.nest.flatten({}, expand_composites=True)"
    rebuilt = "tf.nest.pack_sequence_as({}, {}, expand_composites=True)"
    like_symbol = SNIPPETS("like_symbol")
    shape_errors = ("InvalidArgumentError", "OutOfRangeError")
    test_bases = (tf.test.TestCase,)

    def version(self) -> str:
        return tf.__version__

    def device(self) -> str:
        return "gpu" if tf.config.list_logical_devices("GPU") else "cpu"

    def make_exact(self) -> None:
        tf.config.experimental.enable_tensor_float_32_execution(False)
        tf.debugging.disable_traceback_filtering()

    def exactly(self) -> AbstractContextManager[Any]:
        scope, settings = ExitStack(), tf.config.experimental
        was_on = settings.tensor_float_32_execution_enabled()
        scope.callback(settings.enable_tensor_float_32_execution, was_on)
        settings.enable_tensor_float_32_execution(False)
        return scope

    def name_functions_after(self, case_id: str) -> None:
        # A function's name ends in a number from a process-wide counter, and must be unique.
        _TIMES_RUN[case_id] += 1
        digest = hashlib.sha256(f"{case_id} {_TIMES_RUN[case_id]}".encode()).digest()
        ops.uid = itertools.count(int.from_bytes(digest[:8]) >> 2).__next__

    def begin(self, mode: str | None) -> str:
        return f"{SNIPPETS('enter_session')}\nenter_session(scope)" if mode == "session" else ""

    def allow_float64(self) -> str:
        return ""

    def runner(self, mode: str, signature: Signature | None, watched: Sequence[int] | None) -> str:
        definitions, function = [], "forward"
        if watched is not None:
            definitions.append(SNIPPETS("with_gradients"))
            function = f"with_gradients(forward, {list(watched)}, weights)"
        if mode == "session":
            definitions.append(SNIPPETS("in_session"))
            function = f"in_session({function}, model)"
        elif mode != "eager":
            options = ", jit_compile=True" if mode == "xla" else ""
            if signature:
                specs = [f"tf.TensorSpec({shape}, {dtype!r})" for shape, dtype in signature]
                options += f", input_signature=[[{', '.join(specs)}]]"
            function = f"tf.function({function}, autograph=False{options})"
        return "\n".join([*definitions, f"run = {function}"])

    def differentiator(self, name: str, mode: str) -> str:
        function = f"{name}(forward, weights)"
        if mode != "eager":
            function = f"tf.function({function}, autograph=False, jit_compile={mode == 'xla'})"
        return f"{SNIPPETS(name)}\nrun = {function}"

    def current_mode(self) -> str:
        if tf.executing_eagerly():
            return "eager"
        if tf.__internal__.get_enclosing_xla_context() is not None:
            return "xla"
        return "graph" if tf.compat.v1.executing_eagerly_outside_functions() else "session"

    def untraced(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return tf.autograph.experimental.do_not_convert(function)

    def loops_traced(self) -> int:
        traced = [] if tf.executing_eagerly() else tf.compat.v1.get_default_graph().get_operations()
        return sum(op.type in ("While", "StatelessWhile") for op in traced)

    def watch_rewriting(self, note: Callable[[Any], None]) -> None:
        convert = autograph._convert_actual

        def noting(function: Any, *rest: Any) -> Any:
            note(function)
            return convert(function, *rest)

        autograph._convert_actual = noting

    def tensor_spec(self, shape: Shape, dtype: str) -> Any:
        return tf.TensorSpec(shape, dtype)

    def behaves_as_v1(self) -> bool:
        return not tf.__internal__.tf2.enabled()

    def v1_scope(self, mode: str | None) -> AbstractContextManager[Any]:
        if mode == "graph":
            return tf.Graph().as_default()
        return tf.__internal__.eager_context.eager_mode() if mode else nullcontext()

    def is_composite(self, value: Any) -> bool:
        items = tf.nest.flatten(value)
        return isinstance(value, dict) or not all(isinstance(item, tf.Tensor) for item in items)
