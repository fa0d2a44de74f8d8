"""The error that means "could not judge", and its messages."""

import difflib
from collections.abc import Iterable
from typing import TypeVar

Choice = TypeVar("Choice", bound=str)


class BadInput(Exception):
    """Something the user can fix. Shown as one message, with exit status 2."""


def unknown(what: str, name: object, choices: Iterable[str]) -> BadInput:
    """The error for a name that is not among `choices`, with the nearest that is."""
    names = list(dict.fromkeys(choices))
    nearest = difflib.get_close_matches(str(name), names, n=1)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(names[:60])}."
    return BadInput(f"unknown {what} {name!r}. {hint}")


def one_of(what: str, name: object, choices: Iterable[Choice]) -> Choice:
    """The choice that `name` spells, in any letter case."""
    names, spelling = list(choices), str(name).strip().lower()
    if spelling not in names:
        raise unknown(what, name, names)
    return names[names.index(spelling)]
