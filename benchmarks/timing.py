"""Commands, timed from the start of their process to its end."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

RNNCONFORM = [sys.executable, "-m", "rnnconform"]
PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]


@dataclass
class Cost:
    status: int
    wall: float
    cpu: float  # of the whole process tree
    peak_mb: float  # of its largest process


def timed(words: Sequence[object], cwd: Path | None = None, **env: str) -> Cost:
    began, cpu, peak = time.perf_counter(), {}, 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen(list(map(str, words)), cwd=cwd, env=os.environ | env, **quiet)
    while True:
        with suppress(psutil.Error):
            for each in [process, *process.children(recursive=True)]:
                cpu[each.pid], peak = sum(each.cpu_times()[:2]), max(peak, each.memory_info().rss)
        with suppress(psutil.TimeoutExpired):
            status = process.wait(0.25)
            return Cost(status, time.perf_counter() - began, sum(cpu.values()), peak / 1e6)


def finished(words: Sequence[object], cwd: Path | None = None, **env: str) -> Cost:
    """A command that stopped early would look fast."""
    cost = timed(words, cwd, **env)
    if cost.status not in (0, 1):
        raise RuntimeError(f"{words} gave no verdict")
    return cost


def row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells),
        "|",
        flush=True,
    )
