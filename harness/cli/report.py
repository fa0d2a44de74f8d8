"""`rnnconform report`: one report of several stored runs."""

from argparse import Namespace
from pathlib import Path

from rnnconform.options import Options
from rnnconform.reports import results, write
from rnnconform.reports.errors import BadInput
from rnnconform.reports.text import printable


def main(given: Namespace, options: Options) -> int:
    """Writes the report. A failed run decides the exit status, before one with no verdict."""
    files = [file for name in given.files for file in _runs_in(Path(name))]
    runs = [results.load_unsharded(file) for file in files]
    out = Path(options.out)
    if (out / results.FILE).exists() and not any(map((out / results.FILE).samefile, files)):
        raise BadInput(f"{out} holds the reports of another run. Choose another --out.")
    with write.reserved(out):
        write.report(runs, out)
    for run in runs:
        print(printable(f"{run.target.name}: {run.verdict}"))
    print(printable(f"Report: {out / 'report.html'}"))
    statuses = {run.status for run in runs}
    return 1 if 1 in statuses else max(statuses)


def _runs_in(path: Path) -> list[Path]:
    """A folder stands for its own run and those of its subfolders."""
    if not path.is_dir():
        return [path]
    found = [*path.glob(results.FILE), *sorted(path.glob(f"*/{results.FILE}"))]
    return found or [path / results.FILE]
