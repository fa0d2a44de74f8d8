"""`rnnconform run`, and `rnnconform check`, which runs the suites for the user's own code."""

from argparse import Namespace

from rnnconform.options import Options
from rnnconform.reports import terminal
from rnnconform.session.start import run_matrix


def main(given: Namespace, options: Options) -> int:
    """Runs the cases and prints the summary."""
    run = run_matrix(options, workers=given.n, stop_early=given.x)
    terminal.summarise(run, options.out)
    return run.status
