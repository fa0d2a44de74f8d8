"""All of a network's case that needs no Keras: its sizes, dtypes, weights, data and reference."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, TypeVar

import numpy as np

from rnnconform.case.blueprint import Blueprint
from rnnconform.case.compare import TOLERANCES
from rnnconform.case.data import mask_pattern, random_input, random_weight
from rnnconform.case.imitation import Mistakes
from rnnconform.case.model import ModelSubject
from rnnconform.case.subject import Setting
from rnnconform.reference_impl.oracle.config import CellMaker
from rnnconform.reference_impl.oracle.network import Batch
from rnnconform.reference_impl.oracle.settings import CONVENTIONS
from rnnconform.reports.results import Value
from rnnconform.suites.layers import blueprints
from rnnconform.suites.layers.axes import LayerCase
from rnnconform.suites.layers.custom_cells import CUSTOM_CELLS
from rnnconform.suites.layers.layout import Layout
from rnnconform.suites.layers.reference import Reference
from rnnconform.targets.backend import Shape, Signature

L = TypeVar("L", bound=LayerCase)


@dataclass(frozen=True)
class Sizes:
    """The sizes of the input and of the layer."""

    rows: int
    steps: int
    features: int
    units: int
    space: tuple[int, ...] = (5, 2, 3)  # of a convolution's input, cut to its rank
    window: tuple[int, ...] = blueprints.WINDOW
    stack_repeats: int = 1
    vocabulary: int = 5


SIZES = {
    "distinct": Sizes(rows=3, steps=4, features=2, units=5),
    "equal": Sizes(rows=3, steps=3, features=3, units=3),
    "one_step": Sizes(rows=3, steps=1, features=2, units=5),
    "one_row": Sizes(rows=1, steps=4, features=2, units=5),
    "smallest": Sizes(rows=2, steps=3, features=1, units=1),
}


class Scenario(ModelSubject[L]):
    """A case's id decides its data, so the order of the random draws here must never change."""

    custom_cells: ClassVar[Mapping[str, CellMaker]] = CUSTOM_CELLS

    def __init__(self, case: L, seed: int, setting: Setting, reads: Collection[str] = ()) -> None:
        super().__init__(case, seed, setting, reads)
        policy, is_global = case.dtype or "float32", case.dtype_scope == "global"
        self.dtype = policy.removeprefix("mixed_")  # what the layer computes in
        self.input_dtype = policy if is_global and policy == self.dtype else "float32"
        self.outer_dtype = self.dtype if is_global else "float32"  # that of the other layers
        self.tolerance = TOLERANCES[self.outer_dtype if self.dtype == "float64" else self.dtype]
        self.sizes = self.choose_sizes()
        layers = {
            **blueprints.sources(
                case, self.sizes.features, self.step_shape(), self.sizes.vocabulary
            ),
            "rnn": self.layer_under_test(),
            **blueprints.follower(case, self.sizes.features),
        }
        layers = self.name_layers(layers)
        self.layout = Layout(layers, self.step_shape(), self.keras.generation, self.custom_cells)
        self.weights = self.make_weights()
        self.data = self.make_data(self.sizes.rows, self.sizes.steps)
        given = [self.data.x, self.data.mask, *self.data.states]
        kinds = [array.dtype.kind for array in given if array is not None]
        self.watched = [i for i, kind in enumerate(kinds) if kind == "f"]
        if case.unknown not in ("none", None):
            self.signature = self.declared_inputs

    # What a suite around another kind of layer overrides.

    def choose_sizes(self) -> Sizes:
        """The sizes of this case."""
        return SIZES[self.case.sizes or "distinct"]

    def layer_under_test(self) -> Blueprint:
        """The layer that the program calls `rnn`."""
        sizes = self.sizes
        maker = blueprints.RecurrentMaker(self.case, self.keras.generation)
        return replace(maker, window=sizes.window, stack_repeats=sizes.stack_repeats).layer(
            sizes.units
        )

    def name_layers(self, blueprints: dict[str, Blueprint]) -> dict[str, Blueprint]:
        """The layers, with any names that they are not to choose for themselves."""
        return blueprints

    def step_shape(self) -> tuple[int, ...]:
        """The shape of one step of one row."""
        space, features = self.sizes.space[: blueprints.rank_of(self.case)], self.sizes.features
        if self.case.mask_source == "concatenate":
            features *= 2
        return (
            (features, *space) if self.case.data_format == "channels_first" else (*space, features)
        )

    def make_weights(self) -> list[np.ndarray]:
        """The weights of all the layers, in order."""
        described = [weight for own in self.layout.weights.values() for weight in own]
        return [random_weight(self.random, weight.shape) for weight in described]

    def make_mask(self, rows: int, steps: int) -> np.ndarray:
        """Which steps are real."""
        return mask_pattern(self.case.mask, rows, steps)

    def given_state_always_wins(self) -> bool:
        """Whether an initial state overrides the stored state of a stateful layer."""
        return CONVENTIONS[self.keras.generation].given_state_always_wins

    # The data.

    def make_data(self, rows: int, steps: int) -> Batch:
        """New random data, in the form that the case's source of masks takes."""
        x, mask = random_input(self.random, rows, steps, *self.step_shape()), None
        real = self.make_mask(rows, steps)
        match self.case.mask_source:
            case "argument":
                mask = real
            case "masking" | "masking_inf" | "nested":
                x[~real] = self.padding
            case "masking_value":
                x[:, 0] = 0  # which is not padding here
                x[~real] = self.padding
            case "embedding" | "merge" | "concatenate":
                x = self.random.integers(1, self.sizes.vocabulary, real.shape) * real
        shapes = self.layout.state_shapes if self.case.initial_state else ()
        states = [random_input(self.random, rows, *shape) for shape in shapes]
        if self.case.time_major:
            return Batch(x.swapaxes(0, 1), None if mask is None else mask.T, states)
        return Batch(x, mask, states)

    @property
    def padding(self) -> float:
        """The value that marks a step as padding."""
        return blueprints.padding_of(self.case)

    def arrays(self, data: Batch) -> list[np.ndarray]:
        """The model's inputs: the sequence, then any mask, then any states."""
        x = data.x.astype(self.input_dtype if data.x.dtype.kind == "f" else "int32")
        masks = [] if data.mask is None else [data.mask]
        return [x, *masks, *(state.astype(self.input_dtype) for state in data.states)]

    @cached_property
    def targets(self) -> list[np.ndarray]:
        """One for each output. They are the same whichever checks ran before."""
        random = np.random.default_rng(len(self.weights))
        return [random_input(random, *y.shape) for y in self.reference.first.outputs]

    @property
    def batches(self) -> list[slice]:
        """The rows of each batch of `predict`, `evaluate` and `fit`."""
        size = self.sizes.rows - 1 if self.case.last_batch == "smaller" else self.sizes.rows
        return [slice(start, start + size) for start in range(0, self.sizes.rows, size)]

    # The shapes.

    @property
    def output_count(self) -> int:
        """How many outputs the model has, with its states."""
        return len(self.reference.first.outputs)

    def is_state(self, index: int) -> bool:
        """Whether this output of the model is a final state."""
        return index >= (2 if self.case.bidirectional == "separate" else 1)

    def has_time(self, index: int) -> bool:
        """Whether this output of the model is a sequence."""
        is_read_by_follower = index == 0 and "follower" in self.layout.blueprints
        return bool(self.case.return_sequences) and not (
            self.is_state(index) or is_read_by_follower
        )

    def declared(self, shape: Shape, has_time: bool) -> Shape:
        """A real shape, with None for what this case leaves unknown."""
        known = list(shape)
        batch, time = (1, 0) if has_time and self.case.time_major else (0, 1)
        if self.case.unknown in ("batch", "both"):
            known[batch] = None
        if has_time and self.case.unknown in ("time", "both"):
            known[time] = None
        return tuple(known)

    @cached_property
    def declared_inputs(self) -> Signature:
        """The shape and dtype of each of the model's inputs."""
        arrays = self.arrays(self.data)
        sequences = len(arrays) - len(self.data.states)
        return [(self.declared(x.shape, i < sequences), x.dtype.name) for i, x in enumerate(arrays)]

    # The reference.

    def make_reference(self, mistakes: Mistakes) -> Reference:
        network = self.layout.network(mistakes, self.case.loss == "per_sequence")
        return Reference(network, self.weights, self.data, self.given_state_always_wins())

    def twin_layer(self, **changes: Value) -> Blueprint:
        """The recurrent layer of this case with other values on some axes."""
        maker = blueprints.RecurrentMaker(self.case.changed(**changes), self.keras.generation)
        return maker.layer(self.sizes.units)

    def with_layer(self, reference: Reference, layer: Blueprint) -> Reference:
        """A reference that makes the same mistakes as this one, around another layer."""
        layout = replace(self.layout, blueprints={**self.layout.blueprints, "rnn": layer})
        network = layout.network(self.references.mistakes_of(reference), False)
        return replace(reference, network=network)
