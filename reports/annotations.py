"""Findings as GitHub Actions shows them on a pull request."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from rnnconform.reports.accounts import detail_lines
from rnnconform.reports.results import Run
from rnnconform.reports.text import printable

LIMIT = 10  # GitHub shows no more for one step


@contextmanager
def annotated(run: Run) -> Iterator[None]:
    """On GitHub Actions, what is printed inside stays text, and the annotations follow it."""
    if os.environ.get("GITHUB_ACTIONS") != "true":
        yield
        return
    token = secrets.token_hex()
    print(f"::stop-commands::{token}")
    yield
    print(f"::{token}::", *workflow_commands(run), sep="\n")


def workflow_commands(run: Run) -> Iterator[str]:
    """One line for each unexpected finding, which GitHub turns into an annotation."""
    for finding in [finding for finding in run.findings if finding.unexpected][:LIMIT]:
        properties = {"title": finding.title}
        if place := finding.symptom.place:
            properties |= {"file": place.file, "line": str(place.line)}
        listed = ",".join(
            f"{name}={_escaped(text).replace(':', '%3A').replace(',', '%2C')}"
            for name, text in properties.items()
        )
        lines = [finding.symptom.text, *detail_lines(finding), run.rerun(finding.case)]
        yield f"::error {listed}::" + _escaped("\n".join(lines))


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
