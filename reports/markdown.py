"""`summary.md`, which fits a pull-request comment, and the table of features against targets."""

from collections.abc import Iterable, Sequence

from rnnconform.reports.accounts import fenced
from rnnconform.reports.features import FEATURES
from rnnconform.reports.results import Finding, Run
from rnnconform.reports.standings import NOT_MEASURED, STATES, Standing, Table
from rnnconform.reports.templates import labels, short_labels, tally, unmeasured_notice
from rnnconform.reports.text import counted, markdown

SHOWN = 5
LONGEST_SCRIPT = 8000  # characters; a comment on GitHub may have 65,536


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
            details += _account(finding, run)
        details += [f"- and {len(unexpected) - SHOWN} more"] * (len(unexpected) > SHOWN)
        details += _caveats(run, name)
    if len(runs) == 1:
        (run,) = runs
        known = sum(not f.unexpected and f.is_fault for f in run.findings)
        details += [
            "",
            f"Known faults: {known}. Stale rules: {len(run.stale)}. {run.coverage.text}.",
            *fenced(run.command[:600], "sh"),
        ]
    return "\n".join([*lines, *details, ""])


def _account(finding: Finding, run: Run) -> list[str]:
    """What is wrong, when and where, and how to see it again."""
    lines = [f"**{markdown(finding.title[:200])}** ({counted(len(finding.results), 'result')})", ""]
    lines += [f"- What: {markdown(text[:300])}" for text in finding.hits or [finding.symptom.text]]
    facts = {"Expected": finding.claim, "When": finding.needs_text, "Why": finding.reason}
    if place := finding.symptom.place:
        facts["Where"] = f"{place.file}:{place.line}, in {place.function}"
    facts |= {"First seen": finding.parting, "What to do": finding.workaround}
    lines += [f"- {name}: {markdown(text[:300])}" for name, text in facts.items() if text]
    lines += fenced(run.rerun(finding.case)[:600], "sh")
    if finding.script and len(finding.script) < LONGEST_SCRIPT:
        lines += ["<details><summary>Script</summary>", *fenced(finding.script, "python")]
        lines += [*fenced(run.command_for_script, "sh")[1:], "</details>", ""]
    return lines


def _caveats(run: Run, name: str) -> list[str]:
    """What a verdict does not cover: checks that did not run, and faults excused on trust."""
    lines = []
    for heading, titles in run.changes.items():
        lines += ["", f"{markdown(heading)}: {counted(len(titles), 'fault')}.", ""]
        lines += [f"- {markdown(title[:200])}" for title in titles]
    for note in (note for result in run.results for note in result.notes):
        lines += ["", markdown(note)]
    for gap in run.coverage.gaps:
        lines += ["", markdown(f"{name}: {gap}.")]
    trusted = [f for f in run.findings if f.unmeasured and f.is_fault and not f.unexpected]
    if trusted:
        lines += ["", markdown(f"{unmeasured_notice(run, len(trusted))}:"), ""]
        lines += [f"- {markdown(finding.title)}" for finding in trusted]
    return lines


def compatibility(runs: Sequence[Run], tables: Sequence[Table]) -> str:
    """A table for each group of features that some run tested, and the conditions as notes."""
    legend = ", ".join(f"{sign} {words}" for sign, words in STATES.values())
    lines = [
        f"{legend}. A ✓ with notes works except in a corner. The notes say when a feature fails.",
        "",
    ]
    for run, name in zip(runs, labels(runs), strict=True):
        remarks = [NOT_MEASURED] * (run.extents is None and not run.selection.factory)
        remarks += [f"Not tested: {why}." for why in run.coverage.not_tested]
        remarks += ["Some results were carried over."] * any(each.carried for each in run.results)
        lines += [f"- {markdown(name)}: {markdown(' '.join(remarks))}"] * bool(remarks)
    notes: dict[str, int] = {}
    for group in dict.fromkeys(feature.group for feature in FEATURES):
        features = [feature for feature in FEATURES if feature.group == group]
        if any(each[feature].grid for each in tables for feature in features):
            rows = [[f.name, *(_mark(each[f], notes) for each in tables)] for f in features]
            lines += ["", *table([group, *map(markdown, short_labels(runs))], rows)]
    return "\n".join([*lines, "", *(f"{number}. {text}" for text, number in notes.items()), ""])


def _mark(standing: Standing, notes: dict[str, int]) -> str:
    """The cell's sign, and the numbers of its notes, with those of plain use in bold."""
    numbers: dict[int, str] = {}
    for caveat in standing.caveats:
        when = f"With {caveat.condition}: " if caveat.condition else ""
        text = markdown(f"{when}{STATES[caveat.state][1]}. {caveat.title}.")
        number = notes.setdefault(text[0].upper() + text[1:], len(notes) + 1)
        numbers.setdefault(number, str(number) if caveat.is_corner else f"**{number}**")
    sign = STATES[standing.summary()[0]][0]
    return f"{sign} <sup>{' '.join(numbers.values())}</sup>" if numbers else sign


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """The lines of a Markdown table. The cells must be escaped already."""
    return [_row(head), _row(["---"] * len(head)), *map(_row, rows)]


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
