"""Where an error, a crash or a hang was: the frames inside Keras or the user's own code."""

import linecache
import re
import sys
import sysconfig
import traceback
from collections.abc import Iterable
from pathlib import Path

from rnnconform.options import shown
from rnnconform.reports.results import Frame
from rnnconform.reports.text import message_of, printable

MOST_FRAMES = 8
# As Python, faulthandler and TensorFlow each write a frame.
WRITTEN_FRAME = re.compile(r'File "(.+?)", line (\d+),? in ([\w<>]+)')
ESCAPED_LETTER = re.compile(
    r"\\(x[\da-f]{2}|u[\da-f]{4}|U000[\da-f]{5})"
)  # faulthandler writes ASCII
KERAS_FILE = re.compile(r"(?:.*/)?((?:tf_)?keras/(?:src|api)/.*)")
KERAS_PLUMBING = re.compile(r"keras/src/(utils/traceback_utils|ops/operation)\.py")
NOT_THE_USERS = re.compile(r"^<|/(site|dist)-packages/|__autograph_generated_file")


def frames_of(error: BaseException) -> list[Frame]:
    """The outermost first."""
    found = []
    while True:
        found += [
            (f.filename, f.lineno or 0, f.name) for f in traceback.extract_tb(error.__traceback__)
        ]
        inner = error.__cause__ or error.__context__
        if inner is None or inner is error or message_of(inner)[:40] not in message_of(error):
            break
        error = inner  # which a framework has only wrapped
    # In a trace the real frames are gone, and TensorFlow writes them into the message.
    return _kept([*found, *WRITTEN_FRAME.findall(message_of(error))])


def frames_in_dump(text: str) -> list[Frame]:
    """Reads what faulthandler wrote, which has the innermost frame first."""
    text = ESCAPED_LETTER.sub(lambda found: chr(int(found[0][2:], 16)), text)
    return _kept(reversed(WRITTEN_FRAME.findall(text)))


def _kept(found: Iterable[tuple[str, int | str, str]]) -> list[Frame]:
    ours = tuple(str(Path(each).resolve()) for each in _our_folders())
    frames = []
    for file, line, function in found:
        in_keras = KERAS_FILE.fullmatch(file)
        if KERAS_PLUMBING.search(file):
            continue
        if in_keras or not (NOT_THE_USERS.search(file) or file.startswith(ours)):
            code = linecache.getline(file, int(line)).strip()[:200]
            name = in_keras[1] if in_keras else shown(file)
            frames.append(Frame(printable(name), int(line), function, printable(code)))
    return list(dict.fromkeys(reversed(frames)))[MOST_FRAMES - 1 :: -1]


def _our_folders() -> list[str]:
    packages = [
        "rnnconform",
        "rnnconform.suites",
        "rnnconform.reports",
        "rnnconform.reference_impl",
    ]
    folders = [path for name in packages for path in getattr(sys.modules.get(name), "__path__", [])]
    return [*folders, sysconfig.get_path("stdlib"), sysconfig.get_path("scripts")]
