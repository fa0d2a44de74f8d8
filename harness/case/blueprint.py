"""A call of a Keras constructor, written once and read twice: as program text, and as a config.

The oracle gets its config from here, and never from the Keras under test. So an argument that
Keras drops cannot vanish from the reference too.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from rnnconform.case.program import literal


class Code(str):
    """An argument that is program text, and so is not quoted."""

    __repr__ = str.__str__


@dataclass(frozen=True, repr=False)
class Spelt:
    """An argument that Keras is given in one form, and the oracle in the form that it means."""

    text: str
    meaning: Any

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True, repr=False)
class Blueprint:
    """An argument may be another blueprint, or a list of them."""

    constructor: str  # as the program names it, such as "layers.GRU"
    arguments: Mapping[str, Any] = field(default_factory=dict)
    behaves_like: str = ""  # the Keras class whose equations it has, if it is not that class
    positional: int = 0  # how many of the arguments are given without their names

    def __repr__(self) -> str:
        given = [
            literal(value) if position < self.positional else f"{name}={literal(value)}"
            for position, (name, value) in enumerate(self.arguments.items())
        ]
        return f"{self.constructor}({', '.join(given)})"

    @property
    def class_name(self) -> str:
        """The name by which the oracle knows it."""
        return self.behaves_like or self.constructor.rpartition(".")[2]

    @property
    def config(self) -> dict[str, Any]:
        """What `keras.layers.serialize` would give, without the arguments that were left out."""
        arguments = {name: _serialized(value) for name, value in self.arguments.items()}
        return {"class_name": self.class_name, "config": arguments}

    def having(self, **arguments: Any) -> "Blueprint":
        """The same call with more arguments, or other values for some."""
        return replace(self, arguments={**self.arguments, **arguments})


def _serialized(value: Any) -> Any:
    if isinstance(value, Spelt):
        return _serialized(value.meaning)
    if isinstance(value, list):
        return [_serialized(item) for item in value]
    return value.config if isinstance(value, Blueprint) else value
