"""The progress bar and the summary. Text from a run is never read as markup."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import rich.progress
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from rnnconform.reports.accounts import finding_lines
from rnnconform.reports.annotations import annotated
from rnnconform.reports.comparison import Comparison
from rnnconform.reports.diff import Diff
from rnnconform.reports.results import Finding, Result, Run
from rnnconform.reports.templates import tally, unmeasured_notice
from rnnconform.reports.text import counted, printable

SHOWN = 10
STYLES = ("bold green", "bold red", "bold yellow")  # by exit status


class _PlainConsole(Console):
    """Never lets a control character from a run reach the terminal."""

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(printable(text), **options)


def _console(stderr: bool = False) -> Console:
    return _PlainConsole(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


class Progress:
    """A bar on a terminal, and a line for each tenth in a log."""

    def __init__(self) -> None:
        self.bar: rich.progress.Progress | None = None
        self.done = self.unexpected = 0

    def start(self, name: str, total: int) -> None:
        """Says what is about to run, and shows the bar."""
        # pytest redirects the standard streams, so the bar has a copy of its own.
        self.stream = os.fdopen(os.dup(2), "w")
        self.console = Console(file=self.stream, markup=False, highlight=False)
        self.console.print(f"Running {counted(total, 'case')} on {name}", soft_wrap=True)
        self.bar = rich.progress.Progress(
            rich.progress.BarColumn(),
            rich.progress.MofNCompleteColumn(),
            rich.progress.TimeElapsedColumn(),
            rich.progress.TextColumn("{task.description}"),
            console=self.console,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            refresh_per_second=2,
            disable=not self.console.is_terminal,
        )
        self.task = self.bar.add_task("importing Keras", total=total)
        self.bar.start()

    def advance(self, total: int, unexpected: bool) -> None:
        """Counts one finished case."""
        self.done, self.unexpected = self.done + 1, self.unexpected + unexpected
        if self.bar:
            state = f"{self.unexpected} unexpected"
            self.bar.update(self.task, completed=self.done, description=state)
            if self.bar.disable and self.done * 10 // total > (self.done - 1) * 10 // total:
                self.console.print(f"{self.done}/{total} cases, {state}")

    def stop(self) -> None:
        """Removes the bar."""
        if self.bar:
            self.bar.stop()
            self.stream.close()


def grid(run: Run) -> tuple[list[str], dict[str, list[str]]]:
    """The model types, and for each mode how its checks went on each."""
    cells: dict[str, dict[str, list[Result]]] = {}
    for result in run.results:
        mode, model = str(result.axes.get("mode", "eager")), str(result.axes.get("model", "none"))
        cells.setdefault(mode, {}).setdefault(model, []).append(result)
    models = sorted({model for row in cells.values() for model in row} - {"none"})

    def text(found: list[Result]) -> str:
        unexpected = sum(result.unexpected for result in found)
        passed = f"{sum(result.outcome == 'pass' for result in found)}/{len(found)} pass"
        return passed + f", {unexpected} UNEXPECTED" * bool(unexpected) if found else "not tested"

    return models, {mode: [text(cells[mode].get(m, [])) for m in models] for mode in sorted(cells)}


def summarise(run: Run, out: str | Path) -> None:
    """Prints what a run found, and its verdict as the last line."""
    console = _console()
    if run.counts["not_run"] < len(run.results):
        models, rows = grid(run)
        table = Table("", *models, box=box.SIMPLE_HEAD)
        for mode, texts in rows.items():
            table.add_row(mode, *texts)
        if models:
            console.print(table)
        with annotated(run):
            _findings(console, run)
        cases = counted(len({result.id for result in run.results}), "case")
        console.print(f"{run.target.name}: {cases} in {run.seconds:g} s; {tally(run.results)}")
        for note in (note for result in run.results for note in result.notes):
            console.print(note)
        if not run.is_of_a_model:
            console.print(f"Coverage: {run.coverage.text}")
        for gap in filter(None, [*run.coverage.gaps, run.remark]):
            console.print(gap)
        console.print(f"Report: {Path(out, 'report.html')}")
    sys.stdout.flush()
    console.print(run.verdict, style=STYLES[run.status])


def _findings(console: Console, run: Run) -> None:
    excused = [f for f in run.findings if not f.unexpected and f.outcome != "unsupported"]
    known = [finding for finding in excused if finding.is_fault and not finding.unmeasured]
    _excused(console, f"Not failing the run: {counted(len(known), 'known fault')}", known, SHOWN)
    unmeasured = [finding for finding in excused if finding.is_fault and finding.unmeasured]
    _excused(console, unmeasured_notice(run, len(unmeasured)), unmeasured, len(unmeasured))
    outside = [finding for finding in excused if not finding.is_fault]
    _excused(console, "Not failing the run: what Keras never promised", outside, SHOWN)
    for title in run.stale:
        console.print(f"Stale rule, which explained nothing or whose cases pass: {title}")
    for heading, titles in run.changes.items():
        console.print(f"{heading} since the baseline: {counted(len(titles), 'fault')}")
        console.print("\n".join(f"  {title}" for title in titles))
    unexpected = [finding for finding in run.findings if finding.unexpected]
    for finding in unexpected[:SHOWN]:
        show_finding(finding, run)
    if len(unexpected) > SHOWN:
        console.print(f"... and {len(unexpected) - SHOWN} more findings in the report\n")


def _excused(console: Console, heading: str, findings: Sequence[Finding], limit: int) -> None:
    if findings:
        console.print(heading)
        for finding in findings[:limit]:
            console.print(_line(finding, len(finding.results)))
        console.print("  ... and more in the report\n" if len(findings) > limit else "")


def show_comparison(comparison: Comparison, out: str | Path) -> None:
    """Prints each target's verdict side by side, and the worst as the last line."""
    console = _console()
    runs = comparison.runs
    names = [run.target.name for run in runs]
    table = Table(Column(no_wrap=True), *names, box=box.SIMPLE_HEAD)
    if runs[0].is_of_a_model:
        for check in dict.fromkeys(result.check for run in runs for result in run.results):
            table.add_row(check, *(_outcome_of(check, run) for run in runs))
    table.add_row("verdict", *(run.verdict.partition(":")[0] for run in runs))
    console.print(table)
    for remark in comparison.remarks:
        console.print(remark)
    console.print(f"Report: {Path(out, 'report.html')}")
    console.print(comparison.verdict, style=STYLES[comparison.status])


def _outcome_of(check: str, run: Run) -> str:
    outcomes = {result.outcome for result in run.results if result.check == check}
    return ", ".join(sorted(outcomes - {"pass"} or outcomes)) or "not tested"


def show_finding(finding: Finding, run: Run, with_script: bool = False) -> None:
    """A script is alone on the standard output, so that it can be sent to a file and run."""
    console = _console(stderr=with_script)
    title, *rest = finding_lines(finding)
    console.print(title, style="bold")
    console.print("\n".join(rest))
    console.print(f"  rerun: {run.rerun(finding.case)}\n")
    if with_script and finding.script:
        console.print(f"Save the script as script.py, and run: {run.command_for_script}")
        print(finding.script)
    elif with_script:
        console.print("There is no script for this finding.")


def show_diff(diff: Diff, before: Run, after: Run) -> None:
    """Prints what changed between two runs, and the verdict as the last line."""
    console = _console()
    console.print(f"From {before.target.name} to {after.target.name}:")
    for heading, findings in diff.findings.listed:
        _excused(console, f"{heading}: {len(findings)}", findings, len(findings))
    for title, results in [
        ("Passed before and not now", diff.broken),
        ("Deviate in another way", diff.moved),
        ("New and unexpected", [result for result in diff.added if result.unexpected]),
    ]:
        _listed(console, title, [result.key for result in results])
    if diff.missing:
        console.print("The runs had different cases. `run --baseline` replays a run's own.")
    verdicts = ["PASSED: nothing got worse", "FAILED: results got worse"]
    console.print([*verdicts, "NO VERDICT: results are missing, or show nothing"][diff.status])


def _line(finding: Finding, results: int) -> str:
    return f"  {finding.label:15} {finding.title} ({counted(results, 'result')})"


def _listed(console: Console, title: str, keys: Sequence[tuple[str, str]]) -> None:
    if keys:
        console.print(f"{title}: {len(keys)}")
        for case_id, check in sorted(keys, key=lambda key: len(key[0]))[:5]:
            console.print(f"  {check} of {case_id}")
        if len(keys) > 5:
            console.print(f"  ... and {len(keys) - 5} more")
