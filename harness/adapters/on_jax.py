"""The JAX backend."""

from collections.abc import Sequence

import jax

from rnnconform.adapters import X64_MODE, Backend, Signature, computes_in_float64
from rnnconform.space import Case

# A JAX function has no side effects, so every variable goes in and its new value comes out.
PURE = """\
carried = [s for l in model._flatten_layers() if isinstance(l, layers.RNN) and l.stateful
           for s in keras.tree.flatten(l.states)]
variables = list({{id(v): v for v in [*weights, *model.variables, *carried]}}.values())
def pure(watched, values, inputs):
    inputs = [dict(zip({watched}, watched)).get(i, x) for i, x in enumerate(inputs)]
    with keras.StatelessScope(list(zip(variables, values)), collect_losses=True) as state:
        result = forward(inputs)
    terms = [jax.numpy.sin(y) for y in result["outputs"]] + result["penalties"]
    total = sum(jax.numpy.sum(term, dtype="float32") for term in terms)
    return total, (result, [state.get_current_value(v) for v in variables])
step = {step}
def run(inputs):
    watched = [inputs[i] for i in {watched}]
    gradients, (result, values) = step(watched, [v.value for v in variables], inputs)
    for variable, value in zip(variables, values):
        variable.assign(value)
    return {result}
"""
WITH_GRADIENTS = "dict(result, gradients=[*gradients[0], *gradients[1][:len(weights)]])"


class Adapter(Backend):
    header = "import jax"
    shape_errors = ("TypeError",)
    mask_of = "keras.src.backend.common.masking.get_keras_mask({})"

    def begin(self, case: Case) -> str:
        if not computes_in_float64(case):
            return ""
        return f"scope.callback(jax.config.update, 'jax_explicit_x64_dtypes', 'warn')\n{X64_MODE}"

    def make_exact(self) -> None:
        jax.config.update("jax_default_matmul_precision", "highest")  # no TF32

    def current_mode(self) -> str:
        # Under jit, even an operation on a constant is staged. Under grad alone it is run.
        return "xla" if isinstance(jax.numpy.sin(0.0), jax.core.Tracer) else "eager"

    def runner(self, mode: str, signature: Signature | None, watched: Sequence[int] | None) -> str:
        step = "pure" if watched is None else "jax.grad(pure, (0, 1), True, allow_int=True)"
        return PURE.format(
            watched=list(watched or ()),
            step=f"jax.jit({step})" if mode == "xla" else step,
            result="result" if watched is None else WITH_GRADIENTS,
        )

    def version(self) -> str:
        return jax.__version__

    def device(self) -> str:
        return jax.default_backend()
