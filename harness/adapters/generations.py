"""How Keras 3 and Keras 2 differ, where both are right."""

from types import ModuleType

from rnnconform.space import Case

# Only Keras 2 has symbolic tensor types.
REGISTER_SYMBOLIC = "keras.__internal__.utils.register_symbolic_tensor_type"
IS_SYMBOLIC = "keras.src.utils.tf_utils.is_symbolic_tensor"


class Keras3:
    generation = 3
    header = "import keras\nfrom keras import layers"
    mean = "keras.ops.mean"
    cast = "keras.ops.cast"
    reset = "reset_state"
    start_of = "batch_size={}"  # the arguments of a cell's get_initial_state
    zero_state = "rnn.get_initial_state({shape[0]})"
    restart_names = "keras.src.utils.naming.reset_uids()"
    assign = "{}.assign({})"
    value_of = "{}.value"
    hard_sigmoid_slope = 1 / 6
    convolution_gate = "sigmoid"  # a ConvLSTM's default recurrent_activation
    casts_given_state = True  # to the layer's dtype
    regularizes_frozen_weights = False
    given_state_always_wins = True  # over the stored state of a stateful layer
    lone_state = "[{}]"  # in a stack, the state of a cell that has only one

    def show_whole_tracebacks(self, keras: ModuleType) -> None:
        keras.config.disable_traceback_filtering()

    def compile_options(self, case: Case, optimizer: str) -> str:
        # Loss scaling would skip a first step that overflows.
        unscaled = ", auto_scale_loss=False" if case["dtype"] == "mixed_float16" else ""
        return f"{optimizer}, {self.mode_options(str(case['mode']))}{unscaled}"

    def mode_options(self, mode: str) -> str:
        # On torch, Keras's jit_compile is torch.compile, which is the graph mode there.
        graph = "jit_compile=keras.backend.backend() == 'torch'"
        return {"eager": "run_eagerly=True", "graph": graph, "xla": "jit_compile=True"}[mode]

    def losses(self, case: Case) -> str:
        return "model.losses"

    def sgd(self, case: Case, rate: float) -> str:
        return f"keras.optimizers.SGD({rate})"


class Keras2:
    generation = 2
    mean = "tf.reduce_mean"
    cast = "tf.cast"
    reset = "reset_states"
    start_of = "batch_size={}, dtype='float32'"
    zero_state = "rnn.get_initial_state(tf.zeros({shape}, {dtype!r}))"
    restart_names = "keras.backend.reset_uids()"
    assign = "keras.backend.set_value({}, {})"
    value_of = "keras.backend.get_value({})"
    hard_sigmoid_slope = 0.2
    convolution_gate = "hard_sigmoid"
    casts_given_state = False  # it casts only a call's first argument
    regularizes_frozen_weights = True
    given_state_always_wins = False
    lone_state = "{}"

    def __init__(self, package: str) -> None:
        alias = "" if package == "keras" else " as keras"
        self.header = f"import {package}{alias}\nfrom {package} import layers"

    def show_whole_tracebacks(self, keras: ModuleType) -> None:
        """Keras 2 follows TensorFlow's switch."""

    def compile_options(self, case: Case, optimizer: str) -> str:
        if case["dtype"] == "mixed_float16":
            optimizer = f"keras.mixed_precision.LossScaleOptimizer({optimizer}, False, 1)"
        return f"{optimizer}, {self.mode_options(str(case['mode']))}"

    def mode_options(self, mode: str) -> str:
        return {"eager": "run_eagerly=True", "xla": "jit_compile=True"}.get(mode, "")

    def losses(self, case: Case) -> str:
        if case["mode"] == "session":  # where a model keeps the losses of every call
            return "[loss for loss in model.losses if loss not in earlier_losses]"
        return "model.losses"

    def sgd(self, case: Case, rate: float) -> str:
        if case["mode"] == "session":
            return f"keras.optimizers.legacy.SGD({rate})"
        # This optimizer compiles its own update with XLA, whatever the mode.
        return f"keras.optimizers.SGD({rate}, jit_compile=False)"
