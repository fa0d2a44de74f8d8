"""`rnnconform explain`: runs one case again and shrinks what it shows, known or not."""

import re
import sys
import tempfile
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from rnnconform.define.registry import suite_of
from rnnconform.options import Options
from rnnconform.reports import accounts, results, terminal
from rnnconform.reports.errors import BadInput, one_of, unknown
from rnnconform.reports.results import Finding, Run
from rnnconform.session.start import run_matrix
from rnnconform.targets.discovery import find_target

FINDING_ID = re.compile(r"[0-9a-fA-F]+(-\d+)?")


def main(given: Namespace, options: Options) -> int:
    """Prints each finding with its script, and exits 1 if there is any."""
    explain = _explain_finding if FINDING_ID.fullmatch(given.id) else _explain_case
    run, findings = explain(given.id, options)
    for finding in findings:
        if given.form == "issue":
            print(accounts.issue(finding, run))
        else:
            terminal.show_finding(finding, run, with_script=True)
    if not findings:
        print(f"{given.id} passes on {run.target.name}.", file=sys.stderr)
    return 1 if findings else 0


def stored_finding(finding_id: str, out: str | Path) -> tuple[Run, Finding]:
    """The run in the folder `out`, and its finding of this id."""
    run = results.load(Path(out, results.FILE))
    findings = {finding.id: finding for finding in run.findings}
    if finding_id.lower() not in findings:
        raise unknown(f"finding in {out}:", finding_id, findings)
    return run, findings[finding_id.lower()]


def as_in(run: Run, options: Options) -> Options:
    """The options with the run's seed and kind of target. A stored file never names code to run."""
    return replace(
        options,
        seed=run.selection.seed,
        keras=run.target.package,
        backend=run.target.backend,
        device=run.target.device,
    )


def _explain_finding(finding_id: str, options: Options) -> tuple[Run, list[Finding]]:
    run, finding = stored_finding(finding_id, options.out)
    if finding.script:
        return run, [finding]
    options = as_in(run, options)
    if (found := find_target(options)).name != run.target.name:
        raise BadInput(
            f"that finding is of {run.target.name}, not {found.name}. Give its --keras-src."
        )
    return _explain_case(f"{finding.case}::{finding.check}", options)


def _explain_case(name: str, options: Options) -> tuple[Run, list[Finding]]:
    case_id, _, check = name.partition("::")
    suite = suite_of(case_id)
    checks = [each.name for each in suite.checks_of(suite.space.parse(case_id))]
    if check:
        checks = [one_of("check of this case", check, checks)]
    with tempfile.TemporaryDirectory() as out:
        run = run_matrix(replace(options, case=[case_id], strict=True, out=out))
    if not run.complete or not run.results:
        raise BadInput(run.problem or "the case was not run.")
    return run, [f for f in run.findings if any(key[1] in checks for key in f.results)]
