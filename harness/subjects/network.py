"""A model around one layer under test: what makes the mask, the layer, and what follows it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from rnnconform.adapters import Framework, Shape, Signature
from rnnconform.compare import TOLERANCES
from rnnconform.space import Case, Condition, when
from rnnconform.subject import Mistakes, once
from rnnconform.subjects import parts
from rnnconform.subjects.cell_recipes import RANKS, SPACE
from rnnconform.subjects.common import (
    MASKED,
    PATTERNS,
    Differentiated,
    assemble,
    mask_pattern,
    random_input,
    random_weight,
)
from rnnconform.subjects.network_reference import LEARNING_RATE, Data, NetworkReference
from rnnconform.subjects.parts import Part
from rnnconform.subjects.recurrent import recurrent


@dataclass(frozen=True)
class Sizes:
    rows: int
    steps: int
    features: int
    units: int


SIZES = {
    "distinct": Sizes(3, 4, 2, 5),
    "equal": Sizes(3, 3, 3, 3),
    "one_step": Sizes(3, 1, 2, 5),
    "one_row": Sizes(1, 4, 2, 5),
    "smallest": Sizes(2, 3, 1, 1),
}
HALF = ("float16", "mixed_float16", "mixed_bfloat16")
# Rounding can put a half-precision value on the other side of a kink.
KINKED = [
    when(dtype=HALF, activation="relu"),
    when(dtype=HALF, recurrent_activation="hard_sigmoid"),
]
FOLDER = "import tempfile\nfolder = scope.enter_context(tempfile.TemporaryDirectory())\n"
SAVE = FOLDER + "model.save(folder + '/model.keras')"
LOADED = "keras.models.load_model(folder + '/model.keras')"
FROM_CONFIG = "keras.utils.deserialize_keras_object(keras.utils.serialize_keras_object(model))"


class Network(Differentiated):
    mistakes: ClassVar[Mapping[str, Condition]] = {
        "output_mask_lost": MASKED,
        "input_mask_ignored": when(initial_state=True, mask=PATTERNS),
        "mask_lost_in_cast": when(dtype_scope="layer", mask=PATTERNS),
        "output_mask_not_reversed": when(mask=PATTERNS, go_backwards=True, return_sequences=True),
        "unrolled_zeroing_not_reversed": when(mask=PATTERNS, return_sequences=True),
        "last_output_zeroed": when(mask=PATTERNS, zero_output_for_mask=True),
        "zeroing_ignored": MASKED,
        "masked_step_emits_state": MASKED,
        "masked_step_emits_first_row": when(mask=PATTERNS, layer="custom_stack"),
        "state_not_stored": when(stateful=True),
        "backward_output_flipped": when(layer="lstm", return_sequences=True, mask="none"),
        "frozen_layer_trains": when(trainable=False),
        "activity_regularizer_ignored": when(activity_regularizer=True),
        "activity_loss_not_averaged": when(activity_regularizer=True),
        "activity_loss_divided_by_steps": when(activity_regularizer=True, time_major=True),
        "step_mask_weighs_sequence_loss": when(mask=PATTERNS, loss="per_sequence"),
    }

    def __init__(self, case: Case, seed: int, framework: Framework) -> None:
        super().__init__(case, seed, framework)
        self.sizes = self.choose_sizes()
        policy, everywhere = str(case["dtype"] or "float32"), case["dtype_scope"] == "global"
        self.dtype = policy.removeprefix("mixed_")  # what the layer computes in
        self.input_dtype = policy if everywhere and policy == self.dtype else "float32"
        self.outer_dtype = self.dtype if everywhere else "float32"  # what the other layers do
        self.tolerance = TOLERANCES[self.outer_dtype if self.dtype == "float64" else self.dtype]
        self.parts = {**self._source(), "rnn": self.core(case), **self._follower()}
        described = [weight for part in self.parts.values() for weight in part.weights]
        self.weights = [random_weight(self.random, weight.shape) for weight in described]
        self.data = self.make_data(self.sizes.rows, self.sizes.steps)
        arrays = self.arrays(self.data)
        self.watched = [i for i, array in enumerate(arrays) if array.dtype.kind == "f"]
        self.pack = "{}" if len(arrays) > 1 else "{}[0]"  # from a list to what the model takes
        if case["unknown"] not in ("none", None):
            self.signature = self.declared_inputs

    # What a suite of another kind of layer overrides.

    call_options = ""

    def choose_sizes(self) -> Sizes:
        return SIZES[str(self.case["sizes"] or "distinct")]

    def bind_inputs(self) -> None:
        self.tensors("inputs", self.arrays(self.data))

    def core(self, case: Case) -> Part:
        return recurrent(case, self.keras, self.sizes.features, self.sizes.units)

    def step_shape(self) -> tuple[int, ...]:
        space = SPACE[: RANKS.get(str(self.case["layer"]), 0)]
        first = self.case["data_format"] == "channels_first"
        return (self.sizes.features, *space) if first else (*space, self.sizes.features)

    def make_mask(self, rows: int, steps: int) -> np.ndarray:
        return mask_pattern(self.case["mask"], rows, steps)

    # The data.

    def make_data(self, rows: int, steps: int) -> Data:
        x, mask = random_input(self.random, rows, steps, *self.step_shape()), None
        valid = self.make_mask(rows, steps)
        match self.case["mask_source"]:
            case "argument":
                mask = valid
            case "masking" | "masking_inf":
                x[~valid] = self.padding
            case "embedding" | "merge":
                x = self.random.integers(1, parts.VOCABULARY, valid.shape) * valid
        shapes = self.parts["rnn"].state_shapes if self.case["initial_state"] else ()
        return Data(x, mask, [random_input(self.random, rows, *shape) for shape in shapes])

    @property
    def padding(self) -> float:
        return np.inf if self.case["mask_source"] == "masking_inf" else 0

    def arrays(self, data: Data) -> list[np.ndarray]:
        x = data.x.astype(self.input_dtype if data.x.dtype.kind == "f" else "int32")
        stepped = [x] if data.mask is None else [x, data.mask]
        if self.case["time_major"]:
            stepped = [array.swapaxes(0, 1) for array in stepped]
        return stepped + [state.astype(self.input_dtype) for state in data.states]

    def as_keras(self, output: Any, index: int = 0) -> Any:
        """The reference is batch-major. A time-major layer's sequences are not."""
        swap = output is not None and self.case["time_major"] and index < self.sequences
        return np.swapaxes(output, 0, 1) if swap else output

    @property
    def sequences(self) -> int:
        """How many of the layer's outputs have a time axis."""
        if not self.case["return_sequences"]:
            return 0
        return 2 if self.case["bidirectional"] == "separate" else 1

    def has_time(self, index: int) -> bool:
        return index < self.sequences and (index > 0 or "follower" not in self.parts)

    def declared(self, shape: Shape, has_time: bool) -> Shape:
        """A real shape, with None for what this case leaves unknown."""
        known = list(shape)
        batch, time = (1, 0) if has_time and self.case["time_major"] else (0, 1)
        if self.case["unknown"] in ("batch", "both"):
            known[batch] = None
        if has_time and self.case["unknown"] in ("time", "both"):
            known[time] = None
        return tuple(known)

    @cached_property
    def declared_inputs(self) -> Signature:
        arrays = self.arrays(self.data)
        stepped = len(arrays) - len(self.data.states)
        return [(self.declared(a.shape, i < stepped), a.dtype.name) for i, a in enumerate(arrays)]

    @cached_property
    def targets(self) -> list[np.ndarray]:
        random = np.random.default_rng(len(self.weights))  # the same whichever checks ran before
        return [random_input(random, *y.shape) for y in self.reference().first.outputs]

    @property
    def batches(self) -> list[slice]:
        size = self.sizes.rows - 1 if self.case["last_batch"] == "smaller" else self.sizes.rows
        return [slice(start, start + size) for start in range(0, self.sizes.rows, size)]

    def make_reference(self, mistakes: Mistakes) -> NetworkReference:
        return NetworkReference(
            self.case, self.keras, self.parts, self.weights, self.data, mistakes
        )

    # The model.

    def _source(self) -> dict[str, Part]:
        match self.case["mask_source"]:
            case "masking" | "masking_inf":
                return {"source": parts.masking(self.padding)}
            case "embedding":
                return {"source": parts.embeddings(1, self.sizes.features)[0]}
            case "merge":
                made = parts.embeddings(2, self.sizes.features)
                return dict(zip(["left", "right", "merge"], made, strict=True))
        return {}

    def _follower(self) -> dict[str, Part]:
        if self.case["follows"] == "rnn":
            return {"follower": parts.next_rnn(self.core(self.case).width, self.sizes.features)}
        return {"follower": parts.pooling()} if self.case["follows"] == "pooling" else {}

    def _wire(self) -> str:
        states = [f"s{i}" for i in range(len(self.data.states))]
        names = ["x", *([] if self.data.mask is None else ["mask"]), *states]
        x = "merge([left(x), right(x)])" if "merge" in self.parts else "x"
        call = "source(x)" if "source" in self.parts else x
        call += ", mask=mask" * ("mask" in names)
        if self.dtype != self.input_dtype and not self.keras.casts_given_state:
            states = [f"{self.keras.cast}({state}, {self.dtype!r})" for state in states]
        if states:
            call += f", initial_state={self.parts['rnn'].state_nest.format(*states)}"
        y = "follower(y)" if "follower" in self.parts else "y"
        start = f"def wire(inputs):\n    {', '.join(names)} = inputs\n    "
        if len(self.reference().first.outputs) == 1:
            return f"{start}y = rnn({call})\n    return {y}"
        return f"{start}y, *rest = {self.backend.flatten}(rnn({call}))\n    return [{y}, *rest]"

    @once
    def construct(self) -> None:
        if self.case["dtype_scope"] == "global":
            self.do(
                "scope.callback(keras.mixed_precision.set_global_policy, 'float32')\n"
                f"keras.mixed_precision.set_global_policy({self.case['dtype']!r})",
                "construct",
            )
        if self.input_dtype == "float64":  # or predict and the loss would round to float32
            self.do("scope.callback(keras.backend.set_floatx, 'float32')", "construct")
            self.do("keras.backend.set_floatx('float64')", "construct")
        self.do(self.parts["rnn"].definitions, "construct")
        for name, part in self.parts.items():
            self.do(f"{name} = {part.code}", "construct")
        if self.case["round_trip"] == "config":
            self.do("rnn = type(rnn).from_config(rnn.get_config())", "round_trip")

    @once
    def assemble(self) -> None:
        self.construct()
        self.bind_inputs()
        self.do(self._wire(), "build")
        symbols = ", ".join(
            f"keras.Input({shape[1:]}, {shape[0]}, dtype={dtype!r})"
            for shape, dtype in self.declared_inputs
        )
        symbols = symbols if len(self.declared_inputs) == 1 else f"[{symbols}]"
        case, real = self.case, self.pack.format("inputs")
        names = ", ".join(self.parts)
        self.do(assemble(case, names, symbols, real), "build")
        if case["model"] == "subclass":
            self.do("model.built = True", "build")

    @property
    def read_weights(self) -> str:
        return f"[w for layer in [{', '.join(self.parts)}] for w in layer.get_weights()]"

    @once
    def build(self) -> None:
        """Defines `model`, with known weights. After a round trip, it is the copy."""
        self.assemble()
        trip = self.case["round_trip"]
        if trip == "clone":
            self._replace_model("keras.models.clone_model(model)")
        self.set_weights()
        if trip == "keras":
            self.do(SAVE, "round_trip")
            self._replace_model(LOADED)
        if trip == "weights":
            self.do(
                FOLDER + "model.save_weights(folder + '/model.weights.h5')\n"
                "model.set_weights([w * 0 for w in model.get_weights()])\n"
                "model.load_weights(folder + '/model.weights.h5')",
                "round_trip",
            )
        frozen = "rnn" if self.case["trainable"] is False else None
        trained = [f"{n}.weights" for n, p in self.parts.items() if p.weights and n != frozen]
        looped = self.case["entry"] == "loop"
        penalized = self.case["regularizers"] or self.case["activity_regularizer"]
        penalties = self.keras.losses(self.case) if penalized else "[]"
        given = self.pack.format("inputs") + self.call_options
        self.do(f"""
            weights = {"model.trainable_weights" if looped else " + ".join(trained) or "[]"}
            def forward(inputs):
                outputs = {self.backend.flatten}(model({given}))
                traced[:] = [y.shape for y in outputs]
                masks = [{self.backend.mask_of.format("y")} for y in outputs]
                return dict(outputs=outputs, masks=masks, penalties={penalties})
            traced = []
        """)

    def set_weights(self) -> None:
        shares = parts.split(self.weights, [len(part.weights) for part in self.parts.values()])
        for name, share in zip(self.parts, shares, strict=True):
            if share:
                self.program.bind(f"{name}_weights", share)
                self.do(f"{name}.set_weights({name}_weights)", "build")

    def _replace_model(self, copy: str) -> None:
        names = ", ".join(self.parts)
        self.do(
            f"model = {copy}\n[{names}] = [model.get_layer(layer.name) for layer in [{names}]]",
            "round_trip",
        )

    def reset(self) -> None:
        # Keras 3 also keeps the older name, so half of the cases use that.
        name = self.keras.reset if self.case["keras_tensors"] else "reset_states"
        self.do(f"rnn.{name}()", "reset")

    def rewind(self) -> None:
        """Zeroes a stored state by hand, so that a fault in the reset fails only its own check."""
        if self.case["stateful"]:
            zero = self.keras.assign.format("state", "np.zeros(state.shape)")
            self.do(f"for state in {self.stored_states}: {zero}", "reset")

    @property
    def stored_states(self) -> str:
        both = self.case["bidirectional"] not in ("no", None) and self.keras.generation == 2
        states = "[rnn.forward_layer.states, rnn.backward_layer.states]" if both else "rnn.states"
        return f"{self.backend.flatten}({states})"

    def wants_gradients(self) -> bool:
        return not any(map(self.case.meets, KINKED))

    @property
    def sgd(self) -> str:
        return self.keras.sgd(self.case, LEARNING_RATE)

    @once
    def enter(self) -> None:
        """Calls `predict`, `evaluate` or `fit`, and names what it gives `got`."""
        method = str(self.case["entry"])
        self.build()
        self.rewind()
        losses = []
        for i, target in enumerate(self.targets):
            # One loss for each entry of the mask, if there is one.
            kept = max(1 + self.has_time(i), np.ndim(self.reference().first.masks[i]))
            kept = 1 if self.case["loss"] == "per_sequence" else kept
            axes = tuple(range(kept, target.ndim))
            error = f"y - {self.keras.cast}(p, y.dtype)"
            losses.append(f"lambda y, p: {self.keras.mean}(({error}) ** 2, {axes})")
        loss = f"[{', '.join(losses)}]" if len(losses) > 1 else losses[0]
        optimizer = self.keras.compile_options(self.case, self.sgd)
        self.do(f"model.compile(loss={loss}, optimizer={optimizer})", "compile")
        data = self.pack.format("inputs_arrays")
        if method != "predict":
            self.program.bind("targets", [t.astype(self.input_dtype) for t in self.targets])
            data += ", targets" if len(losses) > 1 else ", targets[0]"
        options = ", shuffle=False" if method == "fit" else ""
        size = self.batches[0].stop
        with self.proving_mode("rnn", method):
            self.do(f"got = model.{method}({data}, batch_size={size}, verbose=0{options})", method)
