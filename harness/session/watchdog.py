"""Ends a process that hangs. It is a thread in C, so it also ends a hang in native code."""

import faulthandler
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SLOWEST_MODULE_SECONDS = 20  # TensorFlow's library, read from a cold disk


class Watchdog:
    """Has one deadline at a time."""

    def __init__(self, stack_file: str) -> None:
        self.stacks = Path(stack_file).open("w")  # noqa: SIM115
        self.seconds = self.armed_at = 0.0

    def catch_crashes(self) -> None:
        """Makes an abort or a segfault write its stack too."""
        faulthandler.enable(self.stacks, all_threads=False)

    def close(self) -> None:
        """Frees the file that the stacks would go to."""
        faulthandler.disable()
        self.stacks.close()

    @contextmanager
    def limit(self, seconds: float) -> Iterator[None]:
        """Ends the process if the block takes longer than this."""
        self.seconds = seconds
        self._arm()
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()

    @contextmanager
    def while_importing(self, seconds: float) -> Iterator[None]:
        """Gives the limit to each module in turn, since a whole framework is slow to import."""
        sys.meta_path.insert(0, self)
        try:
            with self.limit(max(seconds, SLOWEST_MODULE_SECONDS)):
                yield
        finally:
            sys.meta_path.remove(self)

    def find_spec(self, *_: object) -> None:
        """Python calls this as each import begins. It finds nothing, and moves the deadline."""
        if time.monotonic() > self.armed_at + 1:
            self._arm()

    def _arm(self) -> None:
        self.armed_at = time.monotonic()
        faulthandler.dump_traceback_later(self.seconds, exit=True, file=self.stacks)
