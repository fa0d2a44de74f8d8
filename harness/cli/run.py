"""`rnnconform run`, and `rnnconform check`, which runs the suites for the user's own code."""

from argparse import Namespace

from rnnconform.options import Options
from rnnconform.reports import terminal
from rnnconform.reports.results import Run
from rnnconform.session.several import run_on
from rnnconform.session.start import run_matrix


def main(given: Namespace, options: Options) -> int:
    """Runs the cases and prints the summary."""

    def summarise(run: Run, own: Options) -> None:
        terminal.summarise(run, own.out)

    if given.on:
        comparison = run_on(given.on, options, given.n, given.x, when_done=summarise)
        terminal.show_comparison(comparison, options.out)
        return comparison.status
    run = run_matrix(options, workers=given.n, stop_early=given.x)
    summarise(run, options)
    return run.status
