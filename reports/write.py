"""The files of a report folder."""

import fcntl
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rnnconform.reports import html, junit, markdown, results
from rnnconform.reports.errors import BadInput
from rnnconform.reports.results import Run
from rnnconform.reports.standings import standings
from rnnconform.reports.storage import write_atomically
from rnnconform.reports.templates import TEMPLATES, labels
from rnnconform.reports.text import counted, printable

RENDERED = ("report.html", "summary.md", "compatibility.md", "junit.xml", "badge.svg")


@contextmanager
def reserved(out: Path) -> Iterator[None]:
    """Keeps other commands out of the folder. The system frees it even if this one is killed."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        folder = os.open(out, os.O_RDONLY)
    except OSError as error:
        raise _unwritable(out, error) from error
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BadInput(
                f"another run is writing to {out}. Wait for it, or choose another --out."
            ) from None
        yield
    finally:
        os.close(folder)


def _unwritable(out: Path, error: OSError) -> BadInput:
    return BadInput(f"cannot write in {out}: {error.strerror}. Choose another --out.")


def rehearse(run: Run, out: Path) -> None:
    """Fails if the run could not be saved, and leaves an earlier one as it is."""
    trial = out / f".trial.{os.getpid()}"
    results.save(run, trial)
    trial.unlink()


def make_way(out: Path) -> None:
    """Sets an earlier run aside, so that it is neither lost nor taken for the coming one."""
    try:
        if (out / results.FILE).is_file() and not _is_unfinished(out / results.FILE):
            (out / results.FILE).replace(out / results.PREVIOUS)
        for name in RENDERED:
            (out / name).unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(out, error) from error


def _is_unfinished(path: Path) -> bool:
    try:
        return not results.load(path).complete and path.with_name(results.PREVIOUS).exists()
    except BadInput:
        return False


def save(run: Run, out: Path) -> None:
    """Writes only the results, as a run does while it is under way."""
    results.save(run, out / results.FILE)


def everything(run: Run, out: Path) -> None:
    """Writes the results and every report of one run."""
    save(run, out)
    report([run], out)


def report(runs: Sequence[Run], out: Path, remarks: Sequence[str] = ()) -> None:
    """Writes the reports of several runs, without their results."""
    tables = [standings(run) for run in runs]
    files = {
        "report.html": html.page(runs, tables, remarks),
        "summary.md": markdown.summary(runs, remarks),
        "compatibility.md": markdown.compatibility(runs, tables),
    }
    for run, name in zip(runs, labels(runs), strict=True):
        word = re.sub(r"[^a-z0-9.]+", "-", name.lower()).strip("-")[:100]
        files["badge.svg" if len(runs) == 1 else f"badge-{word}.svg"] = _badge(run, name)
    for name, text in files.items():
        write_atomically(out / name, text.encode())
    write_atomically(out / "junit.xml", junit.document(runs))


def _badge(run: Run, name: str) -> str:
    faults = sum(finding.is_fault for finding in run.findings)
    passed = (counted(faults, "known fault"), "#9a6700") if faults else ("conforms", "#1a7f37")
    text, colour = [passed, ("unexpected faults", "#cf222e"), ("no verdict", "#656d76")][run.status]
    return TEMPLATES.get_template("badge.svg.jinja").render(
        name=printable(name), text=text, colour=colour
    )
