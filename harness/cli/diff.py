"""`rnnconform diff`: what changed between two stored runs."""

from argparse import Namespace
from pathlib import Path

from rnnconform.options import Options
from rnnconform.reports import results, terminal
from rnnconform.reports.diff import compare


def main(given: Namespace, options: Options) -> int:
    """Prints the changes, and judges them as a run with a baseline would."""
    before, after = results.load_baseline(Path(given.before)), results.load(Path(given.after))
    changes = compare(before, after)
    terminal.show_diff(changes, before, after)
    return changes.status
