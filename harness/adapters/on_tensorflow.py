"""The TensorFlow backend."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import ops

from rnnconform.adapters import Backend, Signature
from rnnconform.space import Case

_TIMES_RUN: Counter[str] = Counter()

GRADIENTS = """\
def with_gradients(inputs):
    with tf.GradientTape() as tape:
        tape.watch(watched := [{watched}])
        result = forward(inputs)
        terms = [tf.sin(y) for y in result["outputs"]] + result["penalties"]
        total = sum(tf.reduce_sum(tf.cast(term, "float64")) for term in terms)
    gradients = tape.gradient(total, watched + weights) if watched + weights else []
    return dict(result, gradients=[g if g is None else tf.convert_to_tensor(g) for g in gradients])
"""

# In a graph, a stateful layer only records the updates of its state. The caller runs them.
SESSION = """\
def run(inputs):
    global earlier_losses
    earlier = set(model.updates)
    earlier_losses = set(model.losses) - set(model.get_losses_for(None))
    fetched = {function}(inputs)
    wanted = [t for t in tf.nest.flatten(fetched) if t is not None]
    updates = [update for update in model.get_updates_for(inputs) if update not in earlier]
    values = iter(keras.backend.function([], wanted, updates)([]))
    return tf.nest.map_structure(lambda t: t if t is None else next(values), fetched)
"""

LIKE_SYMBOL = """(
    lambda array, symbol: tf.RaggedTensor.from_tensor(array)
    if getattr(symbol, "ragged", False) or "Ragged" in type(symbol).__name__
    else tf.sparse.from_dense(array)
    if getattr(symbol, "sparse", False) or "Sparse" in type(symbol).__name__
    else tf.constant(array)
)"""


class Adapter(Backend):
    header = "import tensorflow as tf"
    tensor = "tf.constant"
    numpy = "np.asarray"
    flatten = "tf.nest.flatten"
    shape_errors = ("InvalidArgumentError", "OutOfRangeError")
    like_symbol = LIKE_SYMBOL
    test_bases = (tf.test.TestCase,)
    components = "tf.nest.flatten({}, expand_composites=True)"
    rebuilt = "tf.nest.pack_sequence_as({}, {}, expand_composites=True)"

    def make_exact(self) -> None:
        tf.config.experimental.enable_tensor_float_32_execution(False)
        tf.debugging.disable_traceback_filtering()

    def begin(self, case: Case) -> str:
        if case["mode"] != "session":
            return ""
        # Once a session has run a graph, its loops can gain no outputs for a gradient to read.
        return (
            "scope.callback(tf.compat.v1.experimental.output_all_intermediates, None)\n"
            "tf.compat.v1.experimental.output_all_intermediates(True)\n"
            "scope.enter_context(tf.Graph().as_default())\n"
            "scope.enter_context(tf.compat.v1.Session())"
        )

    def current_mode(self) -> str:
        if tf.executing_eagerly():
            return "eager"
        if tf.__internal__.get_enclosing_xla_context() is not None:
            return "xla"
        return "graph" if tf.compat.v1.executing_eagerly_outside_functions() else "session"

    def loops_traced(self) -> int:
        traced = [] if tf.executing_eagerly() else tf.compat.v1.get_default_graph().get_operations()
        return sum(op.type in ("While", "StatelessWhile") for op in traced)

    def name_functions_after(self, case_id: str) -> None:
        # A function's name ends in a number from a process-wide counter, and must be unique.
        _TIMES_RUN[case_id] += 1
        digest = hashlib.sha256(f"{case_id} {_TIMES_RUN[case_id]}".encode()).digest()
        ops.uid = itertools.count(int.from_bytes(digest[:8]) >> 2).__next__

    def behaves_as_v1(self) -> bool:
        return not tf.__internal__.tf2.enabled()

    def v1_scope(self, mode: str | None) -> AbstractContextManager[Any]:
        if mode == "graph":
            return tf.Graph().as_default()
        return tf.__internal__.eager_context.eager_mode() if mode else nullcontext()

    def is_composite(self, value: Any) -> bool:
        items = tf.nest.flatten(value)
        return isinstance(value, dict) or not all(isinstance(item, tf.Tensor) for item in items)

    def untraced(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return tf.autograph.experimental.do_not_convert(function)

    def runner(self, mode: str, signature: Signature | None, watched: Sequence[int] | None) -> str:
        function, text = "forward", ""
        if watched is not None:
            function = "with_gradients"
            text = GRADIENTS.format(watched=", ".join(f"inputs[{i}]" for i in watched))
        if mode == "eager":
            return f"{text}run = {function}"
        if mode == "session":
            return text + SESSION.format(function=function)
        options = ", jit_compile=True" if mode == "xla" else ""
        if signature:
            specs = ", ".join(f"tf.TensorSpec({shape}, {dtype!r})" for shape, dtype in signature)
            options += f", input_signature=[[{specs}]]"
        return f"{text}run = tf.function({function}, autograph=False{options})"

    def version(self) -> str:
        return tf.__version__

    def device(self) -> str:
        return "gpu" if tf.config.list_logical_devices("GPU") else "cpu"
