"""Rewrites axes.md and known-faults.md from the code, and compatibility.md from a report folder."""

import sys
from collections.abc import Iterable
from pathlib import Path

from rnnconform import rules
from rnnconform.reports.markdown import table
from rnnconform.reports.text import markdown
from rnnconform.space import spelt
from rnnconform.suite import Suite, every_suite

FAULTS = """\
# Known faults

These are the shipped [rules](rules.md). `rnnconform explain CASE` prints a standalone script for
a fault's smallest case. Keras's maintainers have confirmed only those that say so.

"""
AXES = """\
# Axes

These are the names for `--case`, `--where` and a [rule](rules.md). The first value is the default.
In a case's id, a bare name means true. `suite` is an axis too, and shrinking tries
`sizes=smallest`. `rnnconform check` runs the suite `own_cell`, where a case makes one `trial`.
"""
COMPATIBILITY = """\
# Compatibility

From the `gate` tier with seed 0, on a CPU. [`report.html`](reports.md) has the detail.

"""


def described(rule: rules.Rule) -> list[str]:
    where = ", ".join(filter(None, [rule.keras, *rule.backend, rule.device])) or "all"
    cause = f"{rule.reason} Confirmed: {rule.confirmed}" if rule.confirmed else rule.reason
    return [f"**{markdown(rule.title)}.** {markdown(cause)}", f"`{where}`", f"`{rule.example}`"]


def listed(names: Iterable[object]) -> str:
    return ", ".join(f"`{spelt(name)}`" for name in names)


def section(suite: Suite) -> str:
    lines = [f"\n## `{suite.space.name}`\n"]
    lines += [f"- **{markdown(axis.name)}**: {listed(axis.values)}" for axis in suite.space.axes]
    lines.append(f"\nChecks: {listed(check.name for check in suite.checks)}.")
    if suite.subject.mistakes:
        lines.append(f"\nMistakes, for `like`: {listed(suite.subject.mistakes)}.")
    return "\n".join(lines) + "\n"


docs = Path(__file__).parent
(docs / "axes.md").write_text(AXES + "".join(map(section, every_suite().values())))
known = [rule for rule in rules.load(rules.shipped()) if rule.example and not rule.unsupported]
rows = table(["Fault and cause", "Keras", "Smallest case"], map(described, known))
(docs / "known-faults.md").write_text(FAULTS + "\n".join(rows) + "\n")
for folder in sys.argv[1:]:
    marks = Path(folder, "compatibility.md").read_text()
    (docs / "compatibility.md").write_text(COMPATIBILITY + marks)
