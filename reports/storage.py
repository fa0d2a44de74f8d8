"""Reading users' files within a limit, and writing ours atomically."""

import os
from pathlib import Path

from rnnconform.reports.errors import BadInput


def read_limited(path: Path, megabytes: int) -> bytes:
    """The file's content. A file past the limit is refused before it is read."""
    try:
        if path.exists() and not path.is_file():
            raise BadInput(f"{path} is not a file. Name the file itself.")
        if path.stat().st_size > megabytes << 20:
            raise BadInput(f"{path} is larger than the limit of {megabytes} MB.")
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}. Check the path.") from error


def write_atomically(path: Path, content: bytes) -> None:
    """A reader sees the old file or the new one, never part of either."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        why = f"cannot write in {path.parent}: {error.strerror}"
        raise BadInput(f"{why}. Choose another --out.") from error
