"""`rnnconform run`, and `rnnconform check`, which runs the suites for the user's own code."""

from argparse import Namespace

from rnnconform.options import Options
from rnnconform.reports import terminal
from rnnconform.reports.errors import BadInput
from rnnconform.reports.results import Run
from rnnconform.session.several import run_on
from rnnconform.session.start import run_matrix


def main(given: Namespace, options: Options) -> int:
    """Runs the cases and prints the summary."""

    def summarise(run: Run, own: Options) -> None:
        terminal.summarise(run, own.out)

    if given.on:
        if given.pdb or given.tb:
            raise BadInput("--pdb and --tb are for one target. Use the rerun command of a finding.")
        comparison = run_on(given.on, options, given.n, given.x, when_done=summarise)
        terminal.show_comparison(comparison, options.out)
        return comparison.status
    debugging = ["--pdb", "--tb=short"] * given.pdb + [f"--tb={given.tb}"] * bool(given.tb)
    run = run_matrix(options, 0 if given.pdb else given.n, given.x, debugging)
    summarise(run, options)
    return run.status
