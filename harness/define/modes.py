"""Which modes exist on which target, and other tests of a target that constraints use."""

from rnnconform.define.axes import when
from rnnconform.define.space import Invalid
from rnnconform.reports.results import Target, is_release_in

MISSION = ("mode", "model", "keras_tensors")  # the three axes that gate and full cross in every way


def on_keras_2(target: Target) -> bool:
    """Keras 2 is also tf_keras."""
    return target.generation == 2


def on_keras_3(target: Target) -> bool:
    """On any backend."""
    return target.generation == 3


def on_tensorflow(target: Target) -> bool:
    """With either generation of Keras."""
    return target.backend == "tensorflow"


def off_tensorflow(target: Target) -> bool:
    """On JAX or torch."""
    return not on_tensorflow(target)


def on_jax(target: Target) -> bool:
    """Keras 3 on JAX."""
    return target.backend == "jax"


def on_torch(target: Target) -> bool:
    """Keras 3 on torch."""
    return target.backend == "torch"


def on_cpu(target: Target) -> bool:
    """With no GPU."""
    return target.device == "cpu"


def lacks_float64(target: Target) -> bool:
    """Keras 3.16 was the first that could compute in float64 on JAX and torch."""
    return off_tensorflow(target) and is_release_in(target, "<3.16")


NO_FLOAT64 = "before 3.16, Keras computes in float64 only on TensorFlow"
MODE_CONSTRAINTS = [
    Invalid("Keras 3 cannot train or predict in a v1 graph", when(mode="session"), on_keras_3),
    Invalid("JAX traces only to compile", when(mode="graph"), on_jax),
    Invalid("torch has no XLA", when(mode="xla"), on_torch),
    Invalid("a v1 graph has no KerasTensors", when(mode="session", keras_tensors=True)),
]
