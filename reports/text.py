"""Makes text from a run, which may come from anyone's exception, safe to store and show."""

import re

# Control characters other than tab and newline, lone surrogates, and what XML forbids.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: object) -> str:
    """The text, with a character that no file or terminal can take spelt as Python spells it."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def markdown(text: object) -> str:
    """One line, with no character that could begin markup, a link or a mention."""
    line = printable(" ".join(str(text).split()))
    line = re.sub(r"[\\`*_\[\]|~#$!]", r"\\\g<0>", line)
    return re.sub(r"[&<>@]|:(?=\S)|(?<=www)\.", lambda found: f"&#{ord(found[0])};", line)


def counted(count: int, noun: str) -> str:
    """The count and the noun, which is plural unless there is one."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
