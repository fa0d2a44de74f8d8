"""Decides whose fault an exception is: the tested code's, or ours and this machine's.

A case runs program text that we wrote, so an exception out of it is not always a finding.
"""

import dis
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from rnnconform.case.frames import frames_of
from rnnconform.reports.results import Symptom
from rnnconform.reports.text import core_message, message_of, printable

PROGRAM_FILE_PREFIX = "<case "
EXHAUSTED_MACHINE = (
    "No space left on device",
    "Disk quota exceeded",
    "File too large",
    "Too many open files",
)


class Raised(Exception):
    """The tested code raised. This is a result, and the check that met it cannot go on."""

    def __init__(self, stage: str, error: BaseException) -> None:
        self.error = error
        name = printable(type(error).__name__)
        self.symptom = Symptom(stage, "exception", exception=name, message=core_message(error))
        self.symptom.frames = frames_of(error)
        super().__init__(self.symptom.text)


class OurTrouble(Exception):
    """Our code or this machine failed. It says nothing about Keras, so the run has no verdict."""

    def __init__(self, error: BaseException) -> None:
        super().__init__(f"{type(error).__name__}: {core_message(error)}")


@contextmanager
def blaming(stage: str) -> Iterator[None]:
    """For a block that runs tested code. What it raises becomes a result, or else our trouble."""
    try:
        yield
    except Exception as error:
        if any(type(link).__name__ in ("BdbQuit", "Exit") for link in _chain(error)):
            raise KeyboardInterrupt from None  # the user has quit the debugger
        raise _blamed(stage, error) from error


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


def _blamed(stage: str, error: Exception) -> Raised | OurTrouble:
    if isinstance(error, Raised | OurTrouble):
        return error
    for link in _chain(error):
        if _is_slip_in_our_text(link) or any(
            words in message_of(link) for words in EXHAUSTED_MACHINE
        ):
            return OurTrouble(link)
    return Raised(stage, error)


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
    files = re.findall(r'File "(.*?)", line', message_of(error))
    files = files or [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
    return bool(files) and files[-1].startswith(PROGRAM_FILE_PREFIX)
