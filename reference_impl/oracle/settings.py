"""A layer's config as the oracle reads it, and what Keras 2 and Keras 3 mean differently by it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


class CannotDescribe(ValueError):
    """The config holds something whose equations the oracle does not know."""


@dataclass(frozen=True)
class Conventions:
    """Where the two generations of Keras differ, and each follows its own documentation."""

    hard_sigmoid_slope: float
    convolution_gate: str  # a ConvLSTM's default recurrent_activation
    regularizes_frozen_weights: bool
    given_state_always_wins: bool  # over the stored state of a stateful layer


CONVENTIONS = {
    2: Conventions(
        hard_sigmoid_slope=0.2,
        convolution_gate="hard_sigmoid",
        regularizes_frozen_weights=True,
        given_state_always_wins=False,
    ),
    3: Conventions(
        hard_sigmoid_slope=1 / 6,
        convolution_gate="sigmoid",
        regularizes_frozen_weights=False,
        given_state_always_wins=True,
    ),
}


@dataclass(frozen=True)
class Settings:
    """The arguments of one layer or cell. Whoever reads one supplies Keras's default for it."""

    class_name: str
    arguments: Mapping[str, Any]
    conventions: Conventions

    def get(self, name: str, default: Any = None) -> Any:
        """The argument, or `default` if the config leaves it out."""
        return self.arguments.get(name, default)

    def required(self, name: str) -> Any:
        """An argument that has no default."""
        if name not in self.arguments:
            raise CannotDescribe(f"The config of {self.class_name} has no {name!r}.")
        return self.arguments[name]
