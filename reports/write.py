"""The files of a report folder."""

from pathlib import Path

from rnnconform.reports import results
from rnnconform.reports.errors import BadInput
from rnnconform.reports.results import Run


def make_way(out: Path) -> None:
    """Sets an earlier run aside, so that it is neither lost nor taken for the coming one."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        if (out / results.FILE).is_file() and not _is_unfinished(out / results.FILE):
            (out / results.FILE).replace(out / results.PREVIOUS)
        for name in "report.html", "summary.md", "junit.xml", "badge.svg":
            (out / name).unlink(missing_ok=True)
    except OSError as error:
        raise BadInput(f"cannot write in {out}: {error.strerror}. Choose another --out.") from error


def _is_unfinished(path: Path) -> bool:
    try:
        return not results.load(path).complete and path.with_name(results.PREVIOUS).exists()
    except BadInput:
        return False


def save(run: Run, out: Path) -> None:
    results.save(run, out / results.FILE)


def everything(run: Run, out: Path) -> None:
    save(run, out)
