"""Runs one case again and shrinks what it shows, known or not."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

from rnnconform import engine, targets
from rnnconform.options import Options
from rnnconform.reports import results
from rnnconform.reports.errors import BadInput, one_of, unknown
from rnnconform.reports.results import Finding, Run
from rnnconform.suite import suite_of


def stored_finding(finding_id: str, out: str | Path) -> tuple[Run, Finding]:
    run = results.load(Path(out, results.FILE))
    findings = {finding.id: finding for finding in run.findings}
    if finding_id.lower() not in findings:
        raise unknown(f"finding in {out}:", finding_id, findings)
    return run, findings[finding_id.lower()]


def as_in(run: Run, options: Options) -> Options:
    """With the run's seed and kind of target. A stored file never names code to import."""
    target = run.target
    return replace(
        options, seed=run.selection.seed, keras=target.package, backend=target.backend,
        device=target.device,
    )  # fmt: skip


def explain(name: str, options: Options) -> tuple[Run, list[Finding]]:
    if re.fullmatch(r"[0-9a-fA-F]+(-\d+)?", name):
        run, finding = stored_finding(name, options.out)
        if finding.script:
            return run, [finding]
        name = f"{finding.case}::{finding.check}"
        options = as_in(run, options)
        if (found := targets.find(options)).name != run.target.name:
            raise BadInput(
                f"that finding is of {run.target.name}, not {found.name}. Give its --keras-src."
            )
    case_id, _, check = name.partition("::")
    suite = suite_of(case_id)
    checks = [each.name for each in suite.checks_of(suite.space.parse(case_id))]
    checks = [one_of("check of this case", check, checks)] if check else checks
    with tempfile.TemporaryDirectory() as out:
        run = engine.run(replace(options, case=[case_id], strict=True, out=out))
    if not run.complete:
        raise BadInput(run.problem or "the case was not run.")
    return run, [f for f in run.findings if any(key[1] in checks for key in f.results)]
