"""What a debugger needs of a run. It can talk to the user only from the controlling process."""

import re
from pathlib import Path
from typing import Any, NoReturn

from rnnconform.options import Options
from rnnconform.reports.results import Target
from rnnconform.targets.discovery import package_folder

BREAKPOINT = re.compile(rb"^[^#\n]*\b(breakpoint|set_trace)\(\)", re.MULTILINE)


class BreakpointInAWorker(BaseException):
    """Not an Exception, so that nothing takes it for a fault of Keras."""


def has_a_breakpoint(options: Options, target: Target) -> bool:
    """Whether the Keras under test, or a module that the options name, stops for a debugger."""
    named = [options.factory or "", options.step or "", *options.imports]
    files = [
        Path(*name.partition(":")[0].split(".")).with_suffix(".py")
        for name in named
        if ":" in name or name in options.imports
    ]
    files += package_folder(target.package, options.keras_src).rglob("*.py")
    texts = (file.read_bytes() for file in files if file.is_file())
    return any(
        BREAKPOINT.search(text) for text in texts if b"breakpoint(" in text or b"set_trace(" in text
    )


def refuse_to_stop(*_: Any, **__: Any) -> NoReturn:
    """Stands in for `breakpoint()` in a worker, which has no terminal."""
    raise BreakpointInAWorker
