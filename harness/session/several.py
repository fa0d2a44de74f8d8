"""`--on`: the same run on several targets, and one report of them all."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from rnnconform.options import Options
from rnnconform.reports import results, write
from rnnconform.reports.comparison import Comparison
from rnnconform.reports.errors import BadInput
from rnnconform.reports.results import Run
from rnnconform.session.start import run_matrix
from rnnconform.targets.discovery import find_target
from rnnconform.targets.releases import options_on


def run_on(
    specs: Sequence[str],
    options: Options,
    workers: int | None = None,
    stop_early: bool = False,
    when_done: Callable[[Run, Options], None] = lambda run, options: None,
) -> Comparison:
    """Fetches every target first, so that a wrong one is refused before anything slow."""
    for name in "keras", "keras_src", "baseline", "shard":
        if getattr(options, name):
            raise BadInput(f"--on cannot go with --{name.replace('_', '-')}. Give only one.")
    if workers == 0:
        raise BadInput("--on needs a process for each Keras, so it cannot go with -n0.")
    options.require_sound()
    if not options.factory:  # a report over targets is there to say when a feature fails
        options = replace(options, extents=True, real_compiler=True)
    each_target = list(
        {each.out: each for each in (options_on(s, options) for s in specs)}.values()
    )
    names = [find_target(each).name for each in each_target]
    out, comparison = Path(options.out), Comparison()
    with write.reserved(out):
        write.make_way(out)
        (out / results.FILE).unlink(missing_ok=True)  # only an unfinished run can be left there
        for name, each in zip(names, each_target, strict=True):
            try:
                comparison.runs.append(run_matrix(each, workers, stop_early))
            except BadInput as error:
                comparison.refusals[name] = str(error)
                continue
            when_done(comparison.runs[-1], each)
        if not comparison.runs:
            raise BadInput(next(iter(comparison.refusals.values())))
        write.report(comparison.runs, out, comparison.remarks)
    return comparison
