"""Names a deviation by finding the mistakes with which the reference gives exactly the same."""

import functools
import itertools
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

from rnnconform.define import Case, Condition
from rnnconform.define.suite import Imitation

Part = TypeVar("Part")
Mistakes = Sequence[Imitation]
MOST_AT_ONCE = 4


def with_mistakes(part: Part, mistakes: Mistakes) -> Part:
    """Makes this part of a reference take over the steps that the mistakes replace in its class."""
    replacements = [each.replacement for each in mistakes]
    fitting = tuple(each for each in replacements if isinstance(part, each.__bases__))
    if fitting:
        clean: type = type(part)
        part.__class__ = _combined(fitting, clean)
    return part


@functools.cache
def _combined(replacements: tuple[type, ...], clean: type) -> type:
    return type(clean.__name__, (*replacements, clean), {})


class References:
    """A case's clean reference, and as many that imitate faults as a deviation calls for."""

    def __init__(
        self,
        make: Callable[[Mistakes], Any],
        case: Case,
        imitations: Mistakes,
        likely: Sequence[tuple[str, Condition]],
        make_in_float32: Callable[[], Any],
    ) -> None:
        self.make, self.make_in_float32 = make, make_in_float32
        self.case, self.likely = case, likely
        self.imitations = [each for each in imitations if each.could_show_in(case)]
        self.made: dict[tuple[str, ...], Any] = {}

    def making(self, names: tuple[str, ...]) -> Any:
        """The reference that makes these mistakes. With none, it is the clean one."""
        if names not in self.made:
            self.made[names] = self.make([each for each in self.imitations if each.name in names])
        return self.made[names]

    @functools.cached_property
    def in_float32(self) -> Any:
        """The clean reference with float32's rounding, or None for a case that cannot drift."""
        return self.make_in_float32()

    def mistakes_of(self, reference: Any) -> Mistakes:
        """The mistakes that one of these references makes."""
        names = next(names for names, made in self.made.items() if made is reference)
        return [each for each in self.imitations if each.name in names]

    def is_by_chance(self, like: str) -> bool:
        """Whether one of the mistakes in a symptom's `like` gives other numbers in each run."""
        return any(each.by_chance and each.name in like.split("+") for each in self.imitations)

    def name_mistakes(self, gives_the_same: Callable[[Any], bool]) -> str:
        """The fewest mistakes that reproduce what was seen, joined by "+". Known ones go first."""
        possible = list(dict.fromkeys(each.name for each in self.imitations))
        known = {name for name, where in self.likely if self.case.meets(where)}
        for candidates in [name for name in possible if name in known], possible:
            for count in range(1, MOST_AT_ONCE + 1):
                for names in itertools.combinations(candidates, count):
                    # A mistake may leave the reference with shapes that do not fit.
                    with np.errstate(all="ignore"), suppress(ValueError):
                        if gives_the_same(self.making(names)):
                            return "+".join(names)
        return ""
