"""What each command does. Those that only read stored runs import neither pytest nor NumPy."""

import sys
from argparse import Namespace
from pathlib import Path

from rnnconform.options import Options
from rnnconform.reports import results, terminal, write
from rnnconform.reports.diff import compare
from rnnconform.reports.errors import BadInput
from rnnconform.reports.text import counted, printable


def run(given: Namespace, options: Options) -> int:
    from rnnconform import engine

    outcome = engine.run(options, given.n, given.x)
    terminal.summarise(outcome, options.out)
    return outcome.status


check = run


def plan(given: Namespace, options: Options) -> int:
    from rnnconform import planning
    from rnnconform.coverage import coverage

    made = planning.make_plan(options)
    blanks = made.blank_results()
    covered = coverage(made.selection, made.target, blanks).planned
    print(*made.cases, sep="\n")
    print(
        f"{counted(len(made.cases), 'case')} and {counted(len(blanks), 'check')} on "
        f"{made.target.name}, with {covered} combinations that {made.selection.tier} asks for."
    )
    return 0


def explain(given: Namespace, options: Options) -> int:
    from rnnconform.explain import explain

    outcome, findings = explain(given.id, options)
    for finding in findings:
        terminal.show_finding(finding, outcome, with_script=True)
    if not findings:
        print(f"{given.id} passes on {outcome.target.name}.", file=sys.stderr)
    return int(bool(findings))


def bisect(given: Namespace, options: Options) -> int:
    from rnnconform.bisect import first_bad_commit

    print("The first bad commit is", first_bad_commit(given.id, given.good, given.bad, options))
    return 0


def diff(given: Namespace, options: Options) -> int:
    before, after = results.load_baseline(Path(given.before)), results.load(Path(given.after))
    changes = compare(before, after)
    terminal.show_diff(changes, before, after)
    return changes.status


def merge(given: Namespace, options: Options) -> int:
    from rnnconform.merge import merge

    whole = merge([Path(file) for file in given.files])
    with write.reserved(Path(options.out)):
        write.make_way(Path(options.out))
        write.everything(whole, Path(options.out))
    terminal.summarise(whole, options.out)
    return whole.status


def report(given: Namespace, options: Options) -> int:
    files = [file for name in given.files for file in _runs_in(Path(name))]
    runs = [results.load_unsharded(file) for file in files]
    other = Path(options.out, results.FILE)
    if other.exists() and not any(map(other.samefile, files)):
        raise BadInput(f"{options.out} holds the reports of another run. Choose another --out.")
    with write.reserved(Path(options.out)):
        write.report(runs, Path(options.out))
    for each in runs:
        print(printable(f"{each.target.name}: {each.verdict}"))
    print(f"Report: {Path(options.out, 'report.html')}")
    statuses = {each.status for each in runs}
    return 1 if 1 in statuses else max(statuses)


def _runs_in(path: Path) -> list[Path]:
    """A folder stands for its own run and those of its subfolders."""
    found = [*path.glob(results.FILE), *sorted(path.glob(f"*/{results.FILE}"))]
    return found or [path / results.FILE if path.is_dir() else path]
