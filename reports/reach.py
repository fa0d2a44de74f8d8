"""The stored record of what each case of a baseline ran, which `--changed` reads."""

from typing import Literal

from msgspec import Struct


class Unit(Struct, array_like=True):
    """One piece of a file of Keras."""

    kind: Literal["function", "class", "import", "value", "statement"]
    head: str  # a digest of all that is worked out on import, such as a signature
    body: str  # a digest of what runs only when it is called
    mentions: list[str]
    acts: bool  # whether its head could do more than bind its name


class Reach(Struct):
    """A key names a unit, as in `src/layers/layer.py::Layer.build`."""

    environment: str  # a digest of all but Keras that a result depends on
    files: dict[str, str]  # a digest of each
    units: dict[str, dict[str, Unit]]  # of the files that were imported
    shared: list[str]  # the keys of what ran on import, or only once for all cases
    keys: list[str]
    cases: dict[str, str]  # for each, a hexadecimal number with a bit for each key that it ran
