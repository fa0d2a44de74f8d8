"""`junit.xml`, with one testcase for each result."""

from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from rnnconform.reports.accounts import evidence_lines
from rnnconform.reports.results import Result, Run
from rnnconform.reports.templates import labels
from rnnconform.reports.text import printable


def document(runs: Sequence[Run]) -> bytes:
    """One testsuite for each run. A known fault is a skipped testcase."""
    root = Element("testsuites")
    for run, name in zip(runs, labels(runs), strict=True):
        suite, counts = SubElement(root, "testsuite", name=printable(name)), Counter[str]()
        for result in run.results:
            names = {"classname": printable(result.id), "name": printable(result.check)}
            case = SubElement(suite, "testcase", names, time=str(result.seconds))
            if result.outcome != "pass" or result.carried:
                tag, message = _verdict(result)
                counts[tag] += 1
                inner = SubElement(case, tag, message=printable(message))
                inner.text = None if tag == "skipped" else printable(_body(result, run))
        if run.status == 2:  # or a reader of this file alone would see a pass
            case = SubElement(suite, "testcase", classname="rnnconform", name="verdict")
            SubElement(case, "error", message=printable(run.verdict))
            counts["error"] += 1
        totals = {"failures": counts["failure"], "errors": counts["error"], "tests": len(suite)}
        totals["skipped"] = counts["skipped"]
        suite.set("time", str(run.seconds))
        suite.attrib |= {key: str(count) for key, count in totals.items()}
    return tostring(root, "utf-8", xml_declaration=True)


def _body(result: Result, run: Run) -> str:
    lines = [line for each in result.symptoms[:3] for line in (each.text, *evidence_lines(each))]
    lines += [f"Keras warned: {warning}" for warning in result.warnings[:2]]
    return "\n".join([*lines, f"Rerun: {run.rerun(result.id)}"])


def _verdict(result: Result) -> tuple[str, str]:
    if result.unexpected:
        tag = "failure" if result.outcome == "wrong" else "error"
        return tag, "; ".join(symptom.text for symptom in result.symptoms[:3])
    if result.carried:
        return "skipped", f"carried over from the baseline, where it was: {result.outcome}"
    return "skipped", f"{result.outcome}: {'; '.join(result.known)}".removesuffix(": ")
