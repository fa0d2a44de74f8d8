"""How the program text for Keras 3 differs from that for Keras 2, with {} for an argument."""

import sys
import unittest
from contextlib import AbstractContextManager, nullcontext
from types import ModuleType
from typing import Any
from unittest import mock

LAYERS_IN = "{}._flatten_layers()"  # a layer and all those inside it
# Only Keras 2 has symbolic tensor types.
REGISTER_SYMBOLIC = "keras.__internal__.utils.register_symbolic_tensor_type"
IS_SYMBOLIC = "keras.src.utils.tf_utils.is_symbolic_tensor"


def layers_in(layer: Any) -> list[Any]:
    """The layer and all those inside it."""
    return list(layer._flatten_layers())


def is_built_in(kind: type) -> bool:
    """Whether Keras itself defines this class."""
    return "keras.src." in kind.__module__


class Keras3:
    """Keras 3, on any backend."""

    generation = 3
    header = "import keras\nfrom keras import layers"
    mean = "keras.ops.mean"
    cast = "keras.ops.cast"
    assign = "{}.assign({})"
    value_of = "{}.value"
    reset = "reset_state"
    initial_state_arguments = "batch_size={}"  # of a cell's get_initial_state
    zero_state = "rnn.get_initial_state({shape[0]})"
    restart_names = "keras.src.utils.naming.reset_uids()"
    casts_given_state = True  # to the layer's dtype
    lists_a_lone_state = True  # in a stack, the state of a cell that has only one

    def dtype_behaviour(self, keras: ModuleType, is_v2: bool) -> AbstractContextManager[Any]:
        """Within it, layers have the dtype behaviour of TensorFlow 2, or else that of 1."""
        if not is_v2:
            raise unittest.SkipTest("Keras 3 has no dtype behaviour of TensorFlow 1.")
        return nullcontext()

    def on_device(self, keras: ModuleType, device: str) -> AbstractContextManager[Any]:
        """Within it, operations run on the first "cpu" or "gpu"."""
        return keras.device(f"{device}:0")

    def show_whole_tracebacks(self, keras: ModuleType) -> None:
        """Keeps Keras from cutting its own frames out of a traceback."""
        keras.config.disable_traceback_filtering()

    def mode_options(self, mode: str) -> str:
        """The arguments of `compile` that choose this mode."""
        # On torch, Keras's jit_compile is torch.compile, which is the graph mode there.
        graph = "jit_compile=keras.backend.backend() == 'torch'"
        return {"eager": "run_eagerly=True", "graph": graph, "xla": "jit_compile=True"}[mode]

    def compile_options(self, mode: str, rate: float, policy: str | None = None) -> str:
        """The arguments of `compile` for plain gradient descent in this mode."""
        # Loss scaling would skip a first step that overflows.
        unscaled = ", auto_scale_loss=False" if policy == "mixed_float16" else ""
        return f"optimizer={self.sgd(mode, rate)}, {self.mode_options(mode)}{unscaled}"

    def sgd(self, mode: str, rate: float) -> str:
        """An optimizer that does plain gradient descent."""
        return f"keras.optimizers.SGD({rate})"

    def losses(self, mode: str) -> str:
        """The penalties of the model's last call."""
        return "model.losses"


class Keras2:
    """Keras 2, which is also tf_keras."""

    generation = 2
    mean = "tf.reduce_mean"
    cast = "tf.cast"
    assign = "keras.backend.set_value({}, {})"
    value_of = "keras.backend.get_value({})"
    reset = "reset_states"
    initial_state_arguments = "batch_size={}, dtype='float32'"
    zero_state = "rnn.get_initial_state(tf.zeros({shape}, {dtype!r}))"
    restart_names = "keras.backend.reset_uids()"
    casts_given_state = False  # it casts only a call's first argument
    lists_a_lone_state = False

    def __init__(self, package: str) -> None:
        alias = "" if package == "keras" else " as keras"
        self.header = f"import {package}{alias}\nfrom {package} import layers"

    def dtype_behaviour(self, keras: ModuleType, is_v2: bool) -> AbstractContextManager[Any]:
        """Within it, layers have the dtype behaviour of TensorFlow 2, or else that of 1."""
        return mock.patch.object(keras.src.engine.base_layer_utils, "V2_DTYPE_BEHAVIOR", is_v2)

    def on_device(self, keras: ModuleType, device: str) -> AbstractContextManager[Any]:
        """Within it, operations run on the first "cpu" or "gpu"."""
        return sys.modules["tensorflow"].device(f"{device}:0")

    def show_whole_tracebacks(self, keras: ModuleType) -> None:
        """Keras 2 follows TensorFlow's switch."""

    def mode_options(self, mode: str) -> str:
        """The arguments of `compile` that choose this mode."""
        return {"eager": "run_eagerly=True", "xla": "jit_compile=True"}.get(mode, "")

    def compile_options(self, mode: str, rate: float, policy: str | None = None) -> str:
        """The arguments of `compile` for plain gradient descent in this mode."""
        optimizer = self.sgd(mode, rate)
        if policy == "mixed_float16":
            optimizer = f"keras.mixed_precision.LossScaleOptimizer({optimizer}, False, 1)"
        return ", ".join(filter(None, [f"optimizer={optimizer}", self.mode_options(mode)]))

    def sgd(self, mode: str, rate: float) -> str:
        """An optimizer that does plain gradient descent."""
        if mode == "session":
            return f"keras.optimizers.legacy.SGD({rate})"
        # By default this optimizer compiles its own update with XLA, whatever the mode.
        return f"keras.optimizers.SGD({rate}, jit_compile=False)"

    def losses(self, mode: str) -> str:
        """The penalties of the model's last call."""
        if mode == "session":
            return "[loss for loss in model.losses if loss not in earlier_losses]"
        return "model.losses"


Generation = Keras2 | Keras3
