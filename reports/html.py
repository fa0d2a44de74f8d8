"""`report.html`: one page that works offline. It holds counts and findings, not every result."""

from collections.abc import Sequence
from typing import Any

import msgspec

from rnnconform.reports.features import FEATURES, STATES, Table, state_of
from rnnconform.reports.results import Run
from rnnconform.reports.templates import TEMPLATES, labels, tally


def page(runs: Sequence[Run], tables: Sequence[Table], remarks: Sequence[str] = ()) -> str:
    """The page's text. Its script draws everything from the data that is embedded here."""
    of_keras = not all(run.selection.factory for run in runs)
    tested = [
        feature
        for feature in FEATURES
        if (of_keras and not feature.group.startswith("Your "))
        or any(table[feature].grid for table in tables)
    ]
    data = {
        "states": STATES,
        "remarks": list(remarks),
        "targets": [_target(run, name) for run, name in zip(runs, labels(runs), strict=True)],
        "features": [
            {
                "group": feature.group,
                "name": feature.name,
                "cells": [
                    {"grid": s.grid, "findings": [*s.findings]}
                    for s in (table[feature] for table in tables)
                ],
            }
            for feature in tested
        ],
    }
    return TEMPLATES.get_template("report.html.jinja").render(data=data)


def _target(run: Run, name: str) -> dict[str, Any]:
    target, selection = run.target, run.selection
    facts = {
        "Versions": ", ".join(
            [f"{target.name} {target.backend_version}", target.device, *target.runtimes]
        ),
        "Plan": " ".join([f"tier {selection.tier}, seed {selection.seed}", *selection.where]),
        "Results": tally(run.results),
        "Coverage": ". ".join([run.coverage.text, *run.coverage.gaps]),
        "Reproduce": run.command,
    }
    findings = [
        {
            **msgspec.structs.asdict(finding),
            "state": state_of(finding),
            "results": len(finding.results),
            "needs": finding.needs_text,
            "text": finding.symptom.text,
            "symptom": msgspec.to_builtins(finding.symptom),
            "rerun": run.rerun(finding.case),
        }
        for finding in run.findings
    ]
    verdict = {
        "status": run.status,
        "verdict": run.verdict,
        "plan": [selection.tier, selection.where, selection.cases],
    }
    return {"name": name, "facts": [*facts.items()], "findings": findings, **verdict}
