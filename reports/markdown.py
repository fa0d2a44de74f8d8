"""`summary.md`, which fits a pull-request comment, and the table of features against targets."""

from collections.abc import Iterable, Sequence

from rnnconform.reports.features import FEATURES, STATES, Standing, Table
from rnnconform.reports.results import Run
from rnnconform.reports.templates import labels, tally, unmeasured_notice
from rnnconform.reports.text import counted, markdown

SHOWN = 5


def summary(runs: Sequence[Run], remarks: Sequence[str] = ()) -> str:
    """Each run's verdict, and its first few unexpected findings."""
    lines = ["## rnnconform", "", *table(["Target", "Verdict", "Results"], [])]
    details = [line for remark in remarks for line in ("", markdown(remark))]
    for run, name in zip(runs, labels(runs), strict=True):
        lines.append(_row(map(markdown, [name, run.verdict, tally(run.results)])))
        unexpected = [finding for finding in run.findings if finding.unexpected]
        if unexpected:
            details += ["", f"### Unexpected on {markdown(name)}", ""]
        for finding in unexpected[:SHOWN]:
            size = counted(len(finding.results), "result")
            details += [
                f"- **{markdown(finding.title[:200])}** ({size})",
                f"  - {markdown(finding.symptom.text[:200])}",
                f"  - Rerun: {markdown(run.rerun(finding.case)[:600])}",
            ]
        details += [f"- and {len(unexpected) - SHOWN} more"] * (len(unexpected) > SHOWN)
        details += _caveats(run, name)
    if len(runs) == 1:
        (run,) = runs
        known = sum(not f.unexpected and f.is_fault for f in run.findings)
        details += [
            "",
            f"Known faults: {known}. Fixed: {len(run.fixed)}. Stale rules: {len(run.stale)}. "
            f"{run.coverage.text}. Command: {markdown(run.command[:600])}",
        ]
    return "\n".join([*lines, *details, ""])


def _caveats(run: Run, name: str) -> list[str]:
    """What a verdict does not cover: checks that did not run, and faults excused on trust."""
    lines = []
    for gap in run.coverage.gaps:
        lines += ["", markdown(f"{name}: {gap}.")]
    trusted = [f for f in run.findings if f.unmeasured and f.is_fault and not f.unexpected]
    if trusted:
        lines += ["", markdown(f"{unmeasured_notice(run, len(trusted))}:"), ""]
        lines += [f"- {markdown(finding.title)}" for finding in trusted]
    return lines


def compatibility(runs: Sequence[Run], tables: Sequence[Table]) -> str:
    """A table for each group of features that some run tested."""
    lines = []
    for group in dict.fromkeys(feature.group for feature in FEATURES):
        rows = [[f.name, *(_mark(t[f]) for t in tables)] for f in FEATURES if f.group == group]
        if any(t[f].state != "untested" for t in tables for f in FEATURES if f.group == group):
            lines += [*table([group, *map(markdown, labels(runs))], rows), ""]
    legend = ", ".join(f"{sign} {words}" for sign, words in STATES.values())
    for run, name in zip(runs, labels(runs), strict=True):
        lines += [markdown(f"- Not tested on {name}: {why}.") for why in run.coverage.not_tested]
    return "\n".join([f"{legend}. (some): only in some cases.", "", *lines])


def _mark(standing: Standing) -> str:
    return STATES[standing.state][0] + " (some)" * standing.partly


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """The lines of a Markdown table. The cells must be escaped already."""
    return [_row(head), _row(["---"] * len(head)), *map(_row, rows)]


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
