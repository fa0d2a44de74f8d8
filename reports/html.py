"""`report.html`: one page that works offline. It holds counts and findings, not every result."""

import itertools
from collections.abc import Sequence
from typing import Any

from rnnconform.reports import accounts
from rnnconform.reports.conditions import LAYER_NAMES, in_words, is_corner, needs_of
from rnnconform.reports.diff import changes
from rnnconform.reports.features import FEATURES
from rnnconform.reports.results import Finding, Run
from rnnconform.reports.standings import NOT_MEASURED, STATES, Standing, Table, state_of, touching
from rnnconform.reports.templates import TEMPLATES, labels, short_labels, tally

MODES = ("eager", "graph", "xla", "session")
# What people search for, in Keras's own words, by a part of a feature's name.
SYNONYMS = {
    "masking": "mask mask_zero Masking Embedding padding",
    "stacked": "stacking return_sequences StackedRNNCells",
    "frozen": "trainable freeze",
    "saving": "save load_model clone_model",
    "LiteRT": "tflite",
    "precision": "mixed_float16 float16 bfloat16 dtype",
}
MOST_COMPARED = 16  # targets; each pair of them takes room


def page(runs: Sequence[Run], tables: Sequence[Table], remarks: Sequence[str] = ()) -> str:
    """The page's text. Its script draws everything from the data that is embedded here."""
    of_keras = not all(run.selection.factory for run in runs)
    tested = [
        feature
        for feature in FEATURES
        if (of_keras and not feature.group.startswith("Your "))
        or any(table[feature].grid for table in tables)
    ]
    named = zip(runs, tables, labels(runs), short_labels(runs), strict=True)
    data = {
        "states": STATES,
        "remarks": list(remarks),
        "targets": [_target(*each) for each in named],
        "upgrades": _upgrades(runs[:MOST_COMPARED]),
        "features": [
            {
                "group": feature.group,
                "name": feature.name,
                "words": _searchable([feature.name]),
                "cells": [_cell(table[feature]) for table in tables],
            }
            for feature in tested
        ],
    }
    return TEMPLATES.get_template("report.html.jinja").render(data=data)


def _searchable(names: Sequence[str]) -> str:
    more = [words for part, words in SYNONYMS.items() if any(part in name for name in names)]
    return " ".join([*names, *more])


def _cell(standing: Standing) -> dict[str, Any]:
    return {
        "grid": standing.grid,
        "says": {mode: standing.summary(mode) for mode in ("", *MODES)},
        "caveats": [
            {
                "title": c.title,
                "state": c.state,
                "when": c.condition,
                "corner": c.is_corner,
                "modes": c.modes,
            }
            for c in standing.caveats
        ],
    }


def _upgrades(runs: Sequence[Run]) -> dict[str, Any]:
    return {
        f"{i} {j}": [
            [heading, [f.title for f in found]] for heading, found in changes(before, after).listed
        ]
        for (i, before), (j, after) in itertools.permutations(enumerate(runs), 2)
    }


def _target(run: Run, table: Table, name: str, short_name: str) -> dict[str, Any]:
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
    notes = [f"The baseline is {run.baseline}."] * bool(run.baseline)
    notes += [f"{heading}: {'; '.join(titles)}." for heading, titles in run.changes.items()]
    notes += [note for result in run.results for note in result.notes]
    notes += [NOT_MEASURED] * (run.extents is None and not selection.factory)
    modes = {result.key: result.axes.get("mode") for result in run.results}
    findings = [
        _finding(finding, run, table, {modes.get(key) for key in finding.results})
        for finding in run.findings
    ]
    return {
        "name": name,
        "short": short_name,
        "status": run.status,
        "verdict": run.verdict,
        "notes": notes,
        "facts": list(facts.items()),
        "findings": findings,
    }


def _finding(finding: Finding, run: Run, table: Table, modes: set[Any]) -> dict[str, Any]:
    extents = [each for each in run.extents or () if each.title == finding.title]
    needs = [needs_of(each) for each in extents] or [finding.needs]
    modes |= {mode for each in extents for mode in each.holds.get("mode", ())}
    layers = [LAYER_NAMES.get(str(v), "") for each in extents for v in each.holds.get("layer", ())]
    return {
        "title": finding.title,
        "state": state_of(finding),
        "unexpected": finding.unexpected,
        "known": finding.known,
        "corner": all(map(is_corner, needs)),
        "results": len(finding.results),
        "measured": bool(extents) or finding.shrunk,
        "when": "; or ".join(dict.fromkeys(filter(None, map(in_words, needs)))),
        "modes": sorted(filter(None, modes)),
        "words": _searchable(
            [*touching(finding.title, table), *dict.fromkeys(layers), finding.needs_text]
        ),
        "texts": finding.hits or [f"{finding.check}: {finding.symptom.text}"],
        "details": "\n".join(accounts.detail_lines(finding)),
        "errors": finding.symptom.errors,
        "fixedIn": accounts.fixed_in(finding),
        "rerun": run.rerun(finding.case),
        "runScript": run.command_for_script,
        **{name: getattr(finding, name) for name in SHOWN_AS_THEY_ARE},
    }


SHOWN_AS_THEY_ARE = (
    "case",
    "reason",
    "source",
    "script",
    "releases",
    "workaround",
    "proof",
    "unmeasured",
)
