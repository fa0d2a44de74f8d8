"""Runs a generator in a process of its own, and keeps what it gave before it ended or was ended."""

import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from rnnconform.reports.text import printable

Answer = TypeVar("Answer")


def aside(
    function: Callable[..., Iterator[Answer]], arguments: tuple[Any, ...], seconds: float
) -> list[Answer]:
    """The function must be at the top level of a module. No other process sees the files."""
    answers = []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "task").write_bytes(pickle.dumps((function, arguments)))
        Path(folder, "answers").touch()
        with contextlib.suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            done = subprocess.run(
                [sys.executable, "-P", "-m", __name__, folder],
                capture_output=True,
                timeout=seconds,
                env=os.environ | {"PYTHONBREAKPOINT": "0"},
            )
            if done.returncode:
                why = printable(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
                print(f"rnnconform: {function.__module__} ended early: {why}", file=sys.stderr)
        with (
            Path(folder, "answers").open("rb") as file,
            contextlib.suppress(EOFError, pickle.UnpicklingError),
        ):
            while True:  # the last may be cut short
                answers.append(pickle.load(file))
    return answers


def _serve(folder: Path) -> None:
    function, arguments = pickle.loads((folder / "task").read_bytes())
    with (folder / "answers").open("wb", buffering=0) as file:
        for answer in function(*arguments):
            file.write(pickle.dumps(answer))


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
