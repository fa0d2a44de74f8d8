"""Something that Keras gave, beside what the reference gives for the same thing."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

Expected = Callable[[Any], Any]  # from a reference, which may imitate a fault, to what it gives


@dataclass(frozen=True)
class Reading:
    """Indexing one indexes both sides, so `outputs[0][:, -1]` is a reading too."""

    name: str  # what a symptom calls it
    expression: str  # program text for what Keras gave
    expected: Expected
    stage: str = "call"

    def __getitem__(self, index: Any) -> "Reading":
        return replace(
            self,
            expression=f"{self.expression}[{_index_text(index)}]",
            expected=lambda reference: self.expected(reference)[index],
        )

    def named(self, name: str) -> "Reading":
        """The same reading, under another name."""
        return replace(self, name=name)

    def items(self, count: int) -> list["Reading"]:
        """One reading for each item of a list. The reference works the list out only once."""
        whole = replace(self, expected=functools.cache(self.expected))
        return [whole[i] for i in range(count)]


def fixed(value: Any) -> Expected:
    """For an expected value that no imitated fault can change."""
    return lambda reference: value


def _index_text(index: Any) -> str:
    if isinstance(index, tuple):
        return ", ".join(map(_index_text, index))
    if isinstance(index, int):
        return str(index)
    if isinstance(index, slice) and index.step is None:
        return f"{index.start or ''}:{'' if index.stop is None else index.stop}"
    raise TypeError(
        f"not every backend can index a tensor by {index!r}. Use integers, and slices with no step."
    )
