"""The JAX backend."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import jax

from rnnconform.define import Snippets
from rnnconform.targets.backend import Backend, Signature

SNIPPETS = Snippets(__file__, "on_jax")


class Adapter(Backend):
    """Its `xla` mode is `jax.jit`, and it has no `graph` mode."""

    header = "import jax"
    mask_of = "keras.src.backend.common.masking.get_keras_mask({})"
    attach_mask = "keras.src.backend.common.masking.set_keras_mask({}, {})"
    shape_errors = ("TypeError",)

    def version(self) -> str:
        return jax.__version__

    def device(self) -> str:
        return jax.default_backend()

    def make_exact(self) -> None:
        jax.config.update("jax_default_matmul_precision", "highest")  # no TF32

    def exactly(self) -> AbstractContextManager[Any]:
        return jax.default_matmul_precision("highest")

    def allow_float64(self) -> str:
        # Keras turns this flag of JAX on, and never off again.
        restore = "scope.callback(jax.config.update, 'jax_explicit_x64_dtypes', 'warn')"
        return f"{restore}\n{super().allow_float64()}"

    def runner(self, mode: str, signature: Signature | None, watched: Sequence[int] | None) -> str:
        indices = None if watched is None else list(watched)
        call = f"run_purely(forward, model, weights, {indices}, compiled={mode == 'xla'})"
        return f"{SNIPPETS('run_purely')}\nrun = {call}"

    def differentiator(self, name: str, mode: str) -> str:
        function = f"{name}(forward, weights)"
        return f"{SNIPPETS(name)}\nrun = {f'jax.jit({function})' if mode == 'xla' else function}"

    def current_mode(self) -> str:
        # Under jit, even an operation on a constant is staged. Under grad alone it is run.
        return "xla" if isinstance(jax.numpy.sin(0.0), jax.core.Tracer) else "eager"
