"""The kinds of composite value, as the harness sees them. `snippets/kinds.py` has their Keras side.

Each kind holds some values and says which of them to keep, so that every component affects the
numbers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import autograd.numpy as np

from rnnconform.define import Snippets
from rnnconform.reference_impl.oracle.arrays import Array
from rnnconform.targets.backend import Shape

ROWS, STEPS, FEATURES, UNITS, CONSTANTS = 3, 4, 2, 5, 6
KIND_SNIPPETS = Snippets(__file__, "kinds")


@dataclass(frozen=True)
class Kind:
    """Unless a subclass says otherwise, the values and the flags are two dense components."""

    snippet: str  # the name of its class in the program
    type_name: str
    values_at: int = 0  # among the components
    has_flags: bool = True  # otherwise every value is kept

    @property
    def is_sequence(self) -> bool:
        """Keras spreads a state of this kind, and may turn a list into a tuple."""
        return self.type_name in ("list", "tuple")

    def settled(self, keep: Array) -> Array:
        """The flags that this kind can hold."""
        return keep if self.has_flags else np.ones_like(keep)

    def components(self, values: Array, keep: Array) -> list[Array]:
        """In the order of tf.nest.flatten with expand_composites."""
        if not self.has_flags:
            return [values]
        flags = keep.astype("float32")
        return [flags, values] if self.values_at else [values, flags]

    def described(self, shape: Sequence[int]) -> Any:
        """What the program's `describe` gives for a value of this shape."""
        return self.type_name

    def symbol(self, shape: Shape, maker: str) -> str:
        """Program text for a model's input of this kind. `maker` is the module that has Input."""
        symbol = f"keras.Input({shape[1:]}, {shape[0]})"
        return f"{self.snippet}.pack({symbol}, {symbol})" if self.has_flags else symbol


class Extension(Kind):
    """An extension type, which may have static fields."""

    def described(self, shape: Sequence[int]) -> Any:
        statics = {"Shaped": (len(shape), shape[-1], "float32"), "Tagged": ("tag", 2)}
        return self.type_name, *statics.get(self.type_name, ())

    def components(self, values: Array, keep: Array) -> list[Array]:
        return [values, keep.astype("int32") * 3 if self.type_name == "Tagged" else keep]

    def symbol(self, shape: Shape, maker: str) -> str:
        return f"{maker}.Input(type_spec={self.snippet}.spec({shape}))"


class Ragged(Kind):
    """Ragged within a step: each row keeps its first so many values."""

    def settled(self, keep: Array) -> Array:
        return np.arange(keep.shape[-1]) < keep.sum(-1, keepdims=True)

    def components(self, values: Array, keep: Array) -> list[Array]:
        time_splits = [np.arange(len(keep) + 1) * keep.shape[1]] if keep.ndim == 3 else []
        return [values[np.nonzero(keep)], *time_splits, np.cumsum(np.append(0, keep.sum(-1)))]

    def symbol(self, shape: Shape, maker: str) -> str:
        return f"keras.Input({(*shape[1:-1], None)}, {shape[0]}, ragged=True)"


class Sparse(Kind):
    """It stores only the values that are kept."""

    def components(self, values: Array, keep: Array) -> list[Array]:
        return [np.argwhere(keep), values[np.nonzero(keep)], np.array(keep.shape)]

    def symbol(self, shape: Shape, maker: str) -> str:
        return f"keras.Input({shape[1:]}, {shape[0]}, sparse=True)"


def ragged_in_time(values: Array, present: Array) -> list[Array]:
    """The components of a tensor whose rows have only the steps that are present."""
    return [values[np.nonzero(present)], np.cumsum(np.append(0, present.sum(1)))]


DENSE = Kind("AsTensor", "Tensor", has_flags=False)
KINDS: dict[str, Kind] = {
    "dense": DENSE,
    "tuple": Kind("AsTuple", "tuple"),
    "list": Kind("AsList", "list"),
    "dict": Kind("AsDict", "dict", values_at=1),
    "namedtuple": Kind("AsNamedtuple", "Pair"),
    "in_step": Ragged("AsRagged", "RaggedTensor"),
    "in_time": DENSE,  # each step is dense
    "sparse": Sparse("AsSparse", "SparseTensor", values_at=1),
    "masked": Extension("AsMasked", "Masked"),
    "shaped": Extension("AsShaped", "Shaped"),
    "tagged": Extension("AsTagged", "Tagged"),
    "convertible": Kind("AsBox", "Tensor", has_flags=False),
}
