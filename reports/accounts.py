"""What a reader is told of one finding, in the terminal, in JUnit and in an upstream report."""

import re

from rnnconform.reports.results import Finding, Run, Symptom
from rnnconform.reports.text import counted, markdown, printable

NO_WORKAROUND = "No workaround is known."


def fixed_in(finding: Finding) -> str:
    """The release at which its rule's range ends, if it does."""
    found = re.search(r"<(3\.[\d.]+)", finding.releases)
    return found[1] if found else ""


def evidence_lines(symptom: Symptom) -> list[str]:
    """The frames of an error, or the numbers around a wrong one."""
    lines = list(symptom.excerpt)
    for frame in symptom.frames:
        lines.append(f"{frame.file}:{frame.line} in {frame.function}")
        lines += [f"    {frame.code}"] * bool(frame.code)
    return lines


def detail_lines(finding: Finding) -> list[str]:
    """The evidence, where the numbers first part, and what Keras warned of."""
    warnings = [f"Keras warned: {warning}" for warning in finding.warnings[:2]]
    return [*evidence_lines(finding.symptom), *filter(None, [finding.parting]), *warnings]


def finding_lines(finding: Finding) -> list[str]:
    """A finding's title, and then what a reader needs to know of it."""
    lines = [f"{finding.label}, in {counted(len(finding.results), 'result')}"]
    lines.append(f"{finding.check}: {finding.symptom.text}")
    if finding.hits:
        lines = ["This is a known fault of Keras, and it hits your model."] * finding.known
        lines += [hit if finding.symptom.exception else f"The {hit}." for hit in finding.hits]
    if not finding.hits or (finding.symptom.frames and not finding.known):
        lines += [f"  {line}" for line in detail_lines(finding)]
    lines.append(finding.reason)
    if finding.workaround or (finding.known and finding.hits):
        lines.append(f"What to do: {finding.workaround or NO_WORKAROUND}")
    lines.append(fixed_in(finding) and f"Keras {fixed_in(finding)} fixed it.")
    lines.append(finding.source and f"source: {finding.source}")
    if finding.needs:
        lines.append(f"{'needs' if finding.shrunk else 'seen with'}: {finding.needs_text}")
    return [f"[{finding.id}] {finding.title}", *(f"  {line}" for line in lines if line)]


def fenced(text: str, language: str = "") -> list[str]:
    """A block of Markdown that shows the text as it is, whatever backticks it holds."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return ["", fence + language, *printable(text).splitlines(), fence, ""]


def issue(finding: Finding, run: Run) -> str:
    """Markdown to paste into an issue of Keras."""
    symptom, target = finding.symptom, run.target
    versions = [f"{target.name} {target.backend_version}".strip(), target.device]
    versions += target.runtimes if "format" in finding.case else ()
    lines = [f"# {markdown(finding.title)}", "", markdown(f"Versions: {', '.join(versions)}.")]
    lines += ["", markdown(finding.reason)] if finding.reason else []
    if finding.script:
        lines += ["", "## To reproduce", *fenced(finding.script, "python")]
    expected = f" Here that is {symptom.expected}." if symptom.expected else ""
    lines += ["## Expected", "", markdown(finding.claim + expected), ""]
    lines += ["## Got", *fenced("\n".join([symptom.text, *detail_lines(finding)]))]
    return "\n".join(lines)
