"""Makes text from a run, which may come from anyone's exception, safe to store and show."""

import re
from pathlib import Path

MESSAGE_LENGTH = 400
# Control characters other than tab and newline, lone surrogates, and what XML forbids.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# What frameworks wrap a message in: colours, stack traces, configs and lists of arguments.
_FRAMING = re.compile(
    r"\x1b\[\d+m"
    r"|Exception encountered when calling .*"
    r"|(?s:(Call a|A)rguments received by .*)"
    r"|(?s:\n\nconfig=\{.*Exception encountered:)"
    r"|in user code:|Graph execution error:|Detected at node .*|\{\{function_node .*?\}\}"
    r"|(?m:^ *File \".*, in .*  \*+\n.*$)"
    r"|(?m:^ *File \".*(\n {8}.*)?$)"
)


def printable(text: object) -> str:
    """The text, with a character that no file or terminal can take spelt as Python spells it."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def message_of(error: BaseException | str) -> str:
    """`str(error)`, which some exceptions cannot give."""
    try:
        return str(error)
    except Exception:
        return "(the exception's own __str__ raises)"


def core_message(error: BaseException | str) -> str:
    """The message on one line, without what frameworks wrap it in."""
    message = " ".join(_FRAMING.sub("", message_of(error)).split())
    return printable(message.replace(f"{Path.home()}/", "~/")[:MESSAGE_LENGTH])


def markdown(text: object) -> str:
    """One line, with no character that could begin markup, a link or a mention."""
    line = printable(" ".join(str(text).split()))
    line = re.sub(r"[\\`*_\[\]|~#$!]", r"\\\g<0>", line)
    return re.sub(r"[&<>@]|:(?=\S)|(?<=www)\.", lambda found: f"&#{ord(found[0])};", line)


def counted(count: int, noun: str) -> str:
    """The count and the noun, which is plural unless there is one."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
