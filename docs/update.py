"""Rewrites known-faults.md from the shipped rules, and compatibility.md from a report folder."""

import sys
from pathlib import Path

from rnnconform import rules
from rnnconform.reports.markdown import table
from rnnconform.reports.templates import markdown

FAULTS = """\
# Known faults

These are the shipped [rules](rules.md). `rnnconform explain CASE` prints a standalone script for
a fault's smallest case. Keras's maintainers have confirmed only those that say so.

"""
COMPATIBILITY = """\
# Compatibility

From the `gate` tier with seed 0, on a CPU. [`report.html`](reports.md) has the detail.

"""


def described(rule: rules.Rule) -> list[str]:
    where = ", ".join(filter(None, [rule.keras, *rule.backend])) or "all"
    cause = f"{rule.reason} Confirmed: {rule.confirmed}" if rule.confirmed else rule.reason
    return [f"**{markdown(rule.title)}.** {markdown(cause)}", f"`{where}`", f"`{rule.example}`"]


docs = Path(__file__).parent
known = [rule for rule in rules.load(rules.shipped()) if rule.example and not rule.unsupported]
rows = table(["Fault and cause", "Keras", "Smallest case"], map(described, known))
(docs / "known-faults.md").write_text(FAULTS + "\n".join(rows) + "\n")
for folder in sys.argv[1:]:
    marks = Path(folder, "compatibility.md").read_text()
    (docs / "compatibility.md").write_text(COMPATIBILITY + marks)
