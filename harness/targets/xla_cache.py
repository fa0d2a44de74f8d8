"""XLA's own cache of compiled programs, kept between runs.

Its key is the program itself. So it skips only a compile: every case is still traced, run and
compared, and a changed Keras gives another program and misses. A damaged entry or a full disk
makes TensorFlow fail, so a compiled case that fails with the cache is run again without it.
"""

import contextlib
import hashlib
import os
import platform
from pathlib import Path

import numpy as np
from packaging.version import Version

from rnnconform.reports.results import Target

LIMIT_MB = 512
ENTRIES = "[0-9a-f]" * 16 + "/*"  # the root holds fetched releases too
OLDEST = Version("2.22")  # with the cache on, TensorFlow 2.15 compiles nothing for a CPU


def root() -> Path:
    """The folder of all that rnnconform keeps between runs."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rnnconform"


def enable(target: Target) -> None:
    """Call this before the backend is imported."""
    release = target.backend_version
    if target.backend == "torch" or target.device != "cpu" or not release:
        return
    with contextlib.suppress(OSError):  # a run needs no cache
        if target.backend == "tensorflow" and Version(release) < OLDEST:
            return
        cpu = platform.machine(), np.show_config("dicts")["SIMD Extensions"]
        built_for = target.backend, release, cpu, os.getenv("XLA_FLAGS")
        folder = root() / hashlib.sha256(repr(built_for).encode()).hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        if os.access(folder, os.W_OK):
            os.environ.update(_settings(target.backend, folder))


def can_break_a_case(target: Target) -> bool:
    """Whether a bad cache makes this backend fail. JAX checks its entries, and only warns."""
    return target.backend == "tensorflow"


def _settings(backend: str, folder: Path) -> dict[str, str]:
    if backend == "jax":  # which compiles in eager mode too, and keeps only slow compiles unasked
        return {
            "JAX_COMPILATION_CACHE_DIR": str(folder),
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        }
    quoted = str(folder).replace("\\", "\\\\").replace('"', '\\"')
    return {"TF_XLA_FLAGS": f'--tf_xla_persistent_cache_directory="{quoted}"'}


def clear() -> None:
    """Drops every entry, since one of them has been seen to break a case."""
    for file in root().glob(ENTRIES):
        with contextlib.suppress(OSError):
            file.unlink()


def trim() -> None:
    """Drops the oldest entries past the limit."""
    with contextlib.suppress(OSError):
        entries, total = [(file.stat(), file) for file in root().glob(ENTRIES)], 0
        for stat, file in sorted(entries, key=lambda entry: -entry[0].st_mtime):
            total += stat.st_size
            if total > LIMIT_MB << 20:
                file.unlink()
