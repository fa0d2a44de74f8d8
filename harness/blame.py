"""Decides whose fault an exception is: the tested code's, or ours and this machine's.

A case runs program text that we wrote, so an exception out of it is not always a finding.
"""

import dis
import re
import traceback
from collections.abc import Iterator
from pathlib import Path

from rnnconform.reports.results import Symptom
from rnnconform.reports.text import printable

PROGRAM_FILE_PREFIX = "<case "
MESSAGE_LENGTH = 400
EXHAUSTED_MACHINE = (
    "No space left on device",
    "Disk quota exceeded",
    "File too large",
    "Too many open files",
)

# What frameworks wrap a message in: colours, stack traces and lists of arguments.
_FRAMING = re.compile(
    r"\x1b\[\d+m"
    r"|Exception encountered when calling .*"
    r"|(?s:(Call a|A)rguments received by .*)"
    r"|in user code:|Graph execution error:|Detected at node .*|\{\{function_node .*?\}\}"
    r"|(?m:^ *File \".*, in .*  \*+\n.*$)"
    r"|(?m:^ *File \".*(\n {8}.*)?$)"
)


class Raised(Exception):
    """The tested code raised. This is a result, and the check that met it cannot go on."""

    def __init__(self, stage: str, error: BaseException) -> None:
        self.error = error
        name = printable(type(error).__name__)
        self.symptom = Symptom(stage, "exception", exception=name, message=core_message(error))
        super().__init__(self.symptom.text)


class OurTrouble(Exception):
    """Our code or this machine failed. It says nothing about Keras, so the run has no verdict."""

    def __init__(self, error: BaseException) -> None:
        super().__init__(f"{type(error).__name__}: {core_message(error)}")


def blamed(stage: str, error: Exception) -> Raised | OurTrouble:
    """The exception that a check should see, when running tested code ended in `error`."""
    if isinstance(error, Raised | OurTrouble):
        return error
    for link in _chain(error):
        if _is_slip_in_our_text(link) or any(words in _text(link) for words in EXHAUSTED_MACHINE):
            return OurTrouble(link)
    return Raised(stage, error)


def core_message(error: BaseException | str) -> str:
    """The message on one line, without what frameworks wrap it in."""
    message = " ".join(_FRAMING.sub("", _text(error)).split())
    return printable(message.replace(f"{Path.home()}/", "~/")[:MESSAGE_LENGTH])


def broke_while_raising(error: BaseException) -> bool:
    """Whether a `raise` statement failed to make its own exception, as with a broken message."""
    for frame, line in traceback.walk_tb(error.__traceback__):
        for instruction in dis.get_instructions(frame.f_code):
            if instruction.opname != "RAISE_VARARGS" or not instruction.positions:
                continue
            first, last = instruction.positions.lineno, instruction.positions.end_lineno
            inside = first is not None and last is not None and first <= line <= last
            if inside and frame.f_lasti < instruction.offset:
                return True
    return False


def _text(error: BaseException | str) -> str:
    try:
        return str(error)
    except Exception:
        return "(the exception's own __str__ raises)"


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    """The error, and those that a framework caught and wrapped to make it."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _is_slip_in_our_text(error: BaseException) -> bool:
    # Any other exception in our text may come from what Keras gave it.
    if isinstance(error, SyntaxError):
        return str(error.filename).startswith(PROGRAM_FILE_PREFIX)
    if not isinstance(error, NameError):
        return False
    # AutoGraph raises a copy of the error, and writes the real stack into its message.
    files = re.findall(r'File "(.*?)", line', _text(error))
    files = files or [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
    return bool(files) and files[-1].startswith(PROGRAM_FILE_PREFIX)
