"""The axes of the `assemblies` suite, how its cases are built, and what each tier covers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rnnconform.case.blueprint import Blueprint
from rnnconform.case.model import SNIPPETS
from rnnconform.define import Axis, Goal, Invalid, Space, Suite, flag, when
from rnnconform.define.modes import on_keras_2
from rnnconform.reference_impl.oracle.network import Batch
from rnnconform.suites.layers import LAYERS
from rnnconform.suites.layers.axes import LayerCase
from rnnconform.suites.layers.constraints import CONSTRAINTS
from rnnconform.suites.layers.scenario import SIZES, Sizes
from rnnconform.suites.layers.subject import Network

MIXED = ("mixed_float16", "mixed_bfloat16")
VOCABULARY = 20_000  # most of its ids have no exact form in half precision
BLOCKS = {"rnn": "encoder", "follower": "decoder"}


class AssemblyCase(LayerCase):
    """An Embedding with a real vocabulary, and then two recurrent layers.

    With `nesting`, each of those is inside a model of its own, and both have the same name.
    """

    mode = LayerCase.mode.having("eager", "graph", "xla")
    model = LayerCase.model.having()
    keras_tensors = LayerCase.keras_tensors.having()
    values = LayerCase.values
    entry = LayerCase.entry.having("call", "predict", "fit")
    layer = LayerCase.layer.having("simple", "gru", "lstm")
    return_sequences = Axis((True,))
    mask = LayerCase.mask.having("none", "right", "left")
    mask_source = Axis(("embedding",))
    follows = Axis(("rnn",))
    ids_as = Axis(("int32", "int64", "float32"))
    nesting = Axis(("none", "sequential", "functional"))
    passes_mask = flag(when(nesting="none", mask=mask.but("none")))  # by hand, to both layers
    sizes = LayerCase.sizes.having()
    dtype = LayerCase.dtype.having("float32", *MIXED)
    dtype_scope = Axis(("global",), when(dtype=MIXED))
    round_trip = LayerCase.round_trip.having("none", "clone", "keras", "weights")
    recursive = flag(when(round_trip="clone", nesting=nesting.but("none")))


class Assembled(Network[AssemblyCase]):
    """Nesting changes nothing that is computed, so the reference is that of the flat model."""

    def choose_sizes(self) -> Sizes:
        return replace(SIZES["distinct"], vocabulary=VOCABULARY)

    def make_weights(self) -> list[np.ndarray]:
        table, *rest = super().make_weights()
        return [table / np.abs(table).max(), *rest]  # only one of its rows counts at a time

    def arrays(self, data: Batch) -> list[np.ndarray]:
        return [data.x.astype(self.case.ids_as)]

    def name_layers(self, blueprints: dict[str, Blueprint]) -> dict[str, Blueprint]:
        if self.case.nesting == "none":
            return blueprints
        return blueprints | {name: blueprints[name].having(name="recurrent") for name in BLOCKS}

    def define_wire(self, signature: str) -> str:
        if self.case.passes_mask:
            call = "follower(rnn(source(inputs), mask=mask), mask=mask)"
            return f"def {signature}:\n    mask = source.compute_mask(inputs)\n    return {call}"
        if self.case.nesting == "none":
            return super().define_wire(signature)
        lines = []
        widths = self.sizes.features, self.sizes.units
        for (layer, block), width in zip(BLOCKS.items(), widths, strict=True):
            made = f"Sequential([x, {layer}]"
            if self.case.nesting == "functional":
                made = f"Model(x, {layer}(x)"
            lines.append(f"x = keras.Input((None, {width}), dtype={self.dtype!r})")
            lines.append(f"{block} = keras.{made}, name={block!r})")
        return "\n".join([*lines, f"def {signature}:\n    return decoder(encoder(source(inputs)))"])

    def replace_by_copy(self, round_trip: str, layers: Sequence[str] = ()) -> None:
        if self.case.nesting == "none":
            super().replace_by_copy(round_trip, layers)
            return
        copy = f"keras.models.clone_model(model{', recursive=True' * bool(self.case.recursive)})"
        if round_trip == "keras":
            self.do(SNIPPETS("saved_and_loaded"), "round_trip")
            copy = "saved_and_loaded(model, scope)"
        self.do(f"model = {copy}\nsource = model.get_layer(source.name)", "round_trip")
        for layer, block in BLOCKS.items():
            self.do(f"{layer} = model.get_layer({block!r}).get_layer('recurrent')", "round_trip")


ASSEMBLIES = Suite(
    Space(
        "assemblies",
        AssemblyCase,
        [*CONSTRAINTS, Invalid("Keras 2 has no recursive clone", when(recursive=True), on_keras_2)],
    ),
    Assembled,
    goals={
        "smoke": [
            Goal(1, ("recursive",), when(recursive=True)),
            Goal(2, ("ids_as", "dtype"), when(ids_as="float32", dtype="mixed_bfloat16")),
        ],
        "gate": [
            Goal(2, ("nesting", "round_trip", "recursive", "mask"), when(mask=("none", "right"))),
            Goal(2, ("ids_as", "dtype")),
            Goal(1, ("entry", "layer", "mode"), when(mode=("eager", "graph"))),
        ],
        "full": [Goal(3)],
    },
    weak=[when(dtype=MIXED, nesting=AssemblyCase.nesting.but("none"))],
)
ASSEMBLIES.borrow(LAYERS, ["outputs", "predict", "fit"])
