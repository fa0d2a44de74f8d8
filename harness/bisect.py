"""Names the commit that brought a finding, through `git bisect run` in a worktree of our own.

Each revision runs the finding's case, not its stored script: a results file is data.
"""

import json
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from rnnconform import engine
from rnnconform.explain import as_in, stored_finding
from rnnconform.options import Options
from rnnconform.reports.diff import gist
from rnnconform.reports.errors import BadInput
from rnnconform.reports.results import Symptom

GOOD, BAD, UNTESTABLE = 0, 1, 125


def first_bad_commit(finding_id: str, good: str, bad: str, options: Options) -> str:
    stored_finding(finding_id, options.out)
    checkout = Path(str(options.keras_src)).resolve()
    good, bad = (_git(checkout, "rev-parse", "--verify", "--end-of-options", f"{rev}^{{commit}}")
                 for rev in (good, bad))  # fmt: skip
    below_top = _git(checkout, "rev-parse", "--show-prefix")
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder, "keras")
        # A clone that borrows the objects leaves nothing behind in the user's repository.
        _git(Path(folder), "clone", "-q", "--shared", "--no-checkout",
             _git(checkout, "rev-parse", "--show-toplevel"), str(tree))  # fmt: skip
        job = [finding_id, str(Path(options.out).resolve()), str(tree / below_top), options.timeout]
        judge = [sys.executable, "-P", "-m", __name__, json.dumps(job)]
        for revision, name, expected in [(bad, "bad", BAD), (good, "good", GOOD)]:
            _git(tree, "checkout", "-q", "--detach", revision)
            if (status := subprocess.run(judge).returncode) != expected:
                seen = {GOOD: "lacks the fault", BAD: "has the fault"}.get(
                    status, "cannot be tested"
                )
                raise BadInput(f"the {name} revision {revision[:10]} {seen}. Choose another.")
        _git(tree, "bisect", "start", bad, good)
        _git(tree, "bisect", "run", *judge)
        return _git(tree, "show", "-s", "--format=%H %s", "refs/bisect/bad")


def _git(folder: Path, *words: str) -> str:
    done = subprocess.run(["git", "-C", str(folder), *words], stdout=subprocess.PIPE, text=True)
    if done.returncode:
        last = done.stdout.strip().splitlines()[-12:]
        raise BadInput(
            "\n".join([f"git {words[0]} failed. Check --keras-src, --good and --bad.", *last])
        )
    return done.stdout.strip()


def _alike(a: Symptom, b: Symptom) -> bool:
    if a.like:
        return bool(set(a.like.split("+")) & set(b.like.split("+")))
    return a.signature == b.signature and (not a.exception or gist(a.message) == gist(b.message))


def judge_revision(finding_id: str, out: str, source: str, timeout: float | None) -> int:
    stored, finding = stored_finding(finding_id, out)
    options = Options(case=[finding.case], keras_src=source, timeout=timeout, shrink_seconds=0)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            run = engine.run(replace(as_in(stored, options), out=scratch))
    except BadInput:
        return UNTESTABLE
    result = next(result for result in run.results if result.check == finding.check)
    if any(_alike(finding.symptom, symptom) for symptom in result.symptoms):
        return BAD
    # Another fault that ends the check early says nothing about this one.
    return GOOD if result.outcome in ("pass", "wrong") else UNTESTABLE


if __name__ == "__main__":
    sys.exit(judge_revision(*json.loads(sys.argv[1])))
