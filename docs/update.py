"""Rewrites the pages and the schema that come from the code, and compatibility.md from a report."""

import inspect
import json
import sys
from collections.abc import Iterable
from pathlib import Path

from rnnconform.define import Suite
from rnnconform.define.axes import spelt
from rnnconform.define.registry import every_suite
from rnnconform.judge import rule_files
from rnnconform.judge.rules import Rule
from rnnconform.reports import results
from rnnconform.reports.markdown import table
from rnnconform.reports.text import markdown

FAULTS = """\
# Known faults

These are the shipped [rules](rules.md). `rnnconform explain CASE` prints a standalone script for
a fault's smallest case. Keras's maintainers have confirmed only those that say so.
Where no workaround is given, none is known.
[Some rules for a GPU](reports.md) are not confirmed on one.
"""
NATURES = {
    "fault": "Faults",
    "intended": "Intended changes that give users wrong answers",
    "outside_contract": "Behaviour that was never promised otherwise",
}
AXES = """\
# Axes and checks

These are the names for `--case`, `--where` and a [rule](rules.md). An axis's first value is its
default. In a case's id, a bare name means true. `suite` is an axis too, and shrinking tries
`sizes=smallest`. A mistake is a fault that the reference can imitate, for a rule's `like`.
"""
COMPATIBILITY = """\
# Compatibility

This table comes from the `gate` tier with `--extents`, on a CPU. The JAX column comes from the
smaller `smoke` tier, and the torch column from eager mode alone. [`report.html`](reports.md)
shows the same with filters, scripts and workarounds, and is easier to read.

"""


def row_of(rule: Rule) -> list[str]:
    backends = [f"{backend}{rule.backend_version}" for backend in rule.backends]
    where = ", ".join(filter(None, [rule.keras, *backends, rule.device])) or "all"
    notes = [rule.reason]
    if rule.workaround:
        notes.append(f"Workaround: {rule.workaround}")
    if rule.hidden_by:
        notes.append(f'It is hidden wherever this holds: "{rule.hidden_by}".')
    if rule.source:
        notes.append(f"Source: {rule.source}.")
    if rule.confirmed:
        notes.append(f"Confirmed: {rule.confirmed}.")
    text = f"**{markdown(rule.title)}.** {markdown(' '.join(notes))}"
    return [text, f"`{where}`", f"`{rule.example}`"]


def known_faults() -> str:
    rules = [rule for rule in rule_files.load(rule_files.shipped()) if not rule.unsupported]
    first_entries = {(rule.title, rule.keras): rule for rule in reversed(rules) if rule.example}
    lines = [FAULTS]
    for nature, heading in NATURES.items():
        rows = [row_of(rule) for rule in reversed(first_entries.values()) if rule.nature == nature]
        if rows:
            lines += [
                f"## {heading}\n",
                *table(["What and why", "Keras", "Smallest case"], rows),
                "",
            ]
    return "\n".join(lines)


def listed(names: Iterable[object]) -> str:
    return ", ".join(f"`{spelt(name)}`" for name in names)


def explained(heading: str, meanings: dict[str, str], seen: set[tuple[str, str]]) -> list[str]:
    """A table of what is new in this suite, and a list of what an earlier one has explained."""
    new = {name: text for name, text in meanings.items() if (name, text) not in seen}
    seen.update(meanings.items())
    rows = [[f"`{name}`", text] for name, text in new.items()]
    lines = ["", *table(heading.split(" | "), rows)] if rows else []
    if borrowed := [name for name in meanings if name not in new]:
        lines += ["", f"{heading.split(' | ')[0]}s as above: {listed(borrowed)}."]
    return lines


def section(suite: Suite, seen: set[tuple[str, str]]) -> str:
    lines = [f"\n## `{suite.name}`\n", inspect.getdoc(suite.space.case_class) or "", ""]
    lines += [f"- **{markdown(axis.name)}**: {listed(axis.values)}" for axis in suite.space.axes]
    claims = {check.name: check.claim for check in suite.checks}
    mistakes = {each.name: each.meaning for each in suite.imitations}
    lines += explained("Check | Its claim", claims, seen)
    lines += explained("Mistake | What goes wrong", mistakes, seen)
    return "\n".join(lines) + "\n"


def axes_and_checks() -> str:
    seen: set[tuple[str, str]] = set()
    return AXES + "".join(section(suite, seen) for suite in every_suite().values())


if __name__ == "__main__":
    docs = Path(__file__).parent
    (docs / "axes.md").write_text(axes_and_checks())
    (docs / "known-faults.md").write_text(known_faults())
    schema = json.dumps(results.schema(), indent=2) + "\n"
    (docs.parent / "reports/results.schema.json").write_text(schema)
    for folder in sys.argv[1:]:
        marks = Path(folder, "compatibility.md").read_text()
        (docs / "compatibility.md").write_text(COMPATIBILITY + marks)
