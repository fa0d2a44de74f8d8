"""What a worker tells the controller. Each message travels inside a pytest report."""

import msgspec
import pytest

from rnnconform.reports.results import Result, Target

PHASE = "rnnconform"  # of the reports that carry a message


class Message(msgspec.Struct, tag=True):
    """A message is about the case of its report."""


class Started(Message):
    """Keras is loaded, and the case begins."""

    target: Target
    cached: bool  # whether this worker uses the XLA cache
    stack_file: str


class Checked(Message):
    """One check is done."""

    result: Result


class Scripted(Message):
    """The case has given a script for a known fault."""

    title: str
    script: str


class Traced(Message):
    """The traceback of a failure, in the style of pytest's `--tb`."""

    text: str


class Reached(Message):
    """The keys of what the case ran. The other lists hold only what is not told yet."""

    keys: list[str]
    shared: list[str]
    files: list[str]


class Inapplicable(Message):
    """The case means nothing for the user's layer."""


class Retiring(Message):
    """The worker leaves, and another must take the case."""


class Refused(Message):
    """No case can run, because of something that the user can mend."""

    problem: str


_DECODER = msgspec.json.Decoder(
    Started | Checked | Scripted | Traced | Reached | Inapplicable | Retiring | Refused
)


def send(item: pytest.Item, message: Message) -> None:
    """Sends it at once, so that what finished before a crash is kept."""
    report = pytest.TestReport(item.nodeid, item.location, {}, "passed", None, PHASE)  # type: ignore[arg-type]
    vars(report)["message"] = msgspec.json.encode(message).decode()
    item.ihook.pytest_runtest_logreport(report=report)


def read(report: pytest.TestReport) -> Message | None:
    """The message that a report of our phase carries, if any."""
    text = vars(report).get("message")
    return _DECODER.decode(text) if text else None
