"""Findings as GitHub Actions shows them on a pull request."""

from collections.abc import Iterator

from rnnconform.reports.results import Run

LIMIT = 10  # GitHub shows no more for one step


def workflow_commands(run: Run) -> Iterator[str]:
    for finding in [finding for finding in run.findings if finding.unexpected][:LIMIT]:
        title = _escaped(finding.title).replace(":", "%3A").replace(",", "%2C")
        message = f"{finding.symptom.text}\n{run.rerun(finding.case)}"
        yield f"::error title={title}::{_escaped(message)}"


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
