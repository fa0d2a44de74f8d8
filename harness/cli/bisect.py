"""`rnnconform bisect`: names the commit that brought a finding.

It runs `git bisect` in a clone of our own, which leaves the user's checkout as it is.
Each revision runs the finding's case, not its stored script, since a results file is only data.
This process gives git each verdict itself, so an error of ours can never mark a commit bad.
"""

import importlib
import os
import re
import subprocess
import sys
import tempfile
from argparse import Namespace
from pathlib import Path
from typing import Literal

from rnnconform.cli.explain import as_in, stored_finding
from rnnconform.options import Options
from rnnconform.reports.baseline import same_kind
from rnnconform.reports.errors import BadInput
from rnnconform.reports.results import Finding, Symptom
from rnnconform.reports.text import printable
from rnnconform.session.start import run_matrix

Verdict = Literal["good", "bad", "skip"]  # git's words
MEANINGS = {"good": "lacks the fault", "bad": "has the fault", "skip": "cannot be tested"}


def main(given: Namespace, options: Options) -> int:
    """Prints the commit."""
    commit = first_bad_commit(given.id, given.good, given.bad, options)
    print(printable(f"The first bad commit is {commit}"))
    return 0


def first_bad_commit(finding_id: str, good: str, bad: str, options: Options) -> str:
    """The hash and subject of the first commit between the two that shows the finding."""
    stored, finding = stored_finding(finding_id, options.out)
    checkout = Path(str(options.keras_src)).resolve()
    good, bad = _commit(checkout, good), _commit(checkout, bad)
    with tempfile.TemporaryDirectory() as folder:
        # A clone that borrows the objects leaves nothing behind in the user's repository.
        clone, top = Path(folder, "keras"), _git(checkout, "rev-parse", "--show-toplevel")
        _git(Path(folder), "clone", "-q", "--shared", "--no-checkout", top, str(clone))
        _inherit_promisors(checkout, clone)
        one_case = Options(
            case=[finding.case],
            keras_src=clone / _git(checkout, "rev-parse", "--show-prefix"),
            timeout=options.timeout,
            shrink_seconds=0,
            out=Path(folder, "out"),
        )
        one_case = as_in(stored, one_case)
        for revision, expected in [(bad, "bad"), (good, "good")]:
            _git(clone, "checkout", "-q", "--detach", revision)
            if (verdict := _judge_revision(finding, one_case)) != expected:
                raise BadInput(
                    f"the {expected} revision {revision[:10]} {MEANINGS[verdict]}. Choose another."
                )
        answer = _git(clone, "bisect", "start", bad, good)
        while not re.match(r"\w+ is the first \S*bad\S* commit", answer):
            answer = _git(clone, "bisect", _judge_revision(finding, one_case))
        return _git(clone, "show", "-s", "--format=%H %s", "refs/bisect/bad")


def _judge_revision(finding: Finding, options: Options) -> Verdict:
    importlib.invalidate_caches()  # the checkout has changed under this process
    try:
        run = run_matrix(options)
    except BadInput as error:
        print(f"This revision cannot be tested: {error}", file=sys.stderr)
        return "skip"
    result = next(result for result in run.results if result.check == finding.check)
    if result.trouble:
        raise BadInput(run.problem)
    if any(_alike(finding.symptom, symptom) for symptom in result.symptoms):
        return "bad"
    # Another fault that ends the check early says nothing about this one.
    return "good" if result.outcome in ("pass", "wrong") else "skip"


def _alike(a: Symptom, b: Symptom) -> bool:
    if a.like:
        return bool(set(a.like.split("+")) & set(b.like.split("+")))
    return not b.like and same_kind(a, b)


def _inherit_promisors(checkout: Path, clone: Path) -> None:
    """A partial clone fetches what it lacks from its remote, and ours must be able to as well."""
    for setting in _git(checkout, "config", "--local", "--list").splitlines():
        if found := re.fullmatch(r"remote\.(.+)\.promisor=true", setting):
            url = _git(checkout, "remote", "get-url", found[1])
            _git(clone, "config", f"remote.lender-{found[1]}.url", url)
            _git(clone, "config", f"remote.lender-{found[1]}.promisor", "true")


def _commit(checkout: Path, revision: str) -> str:
    return _git(checkout, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")


def _git(folder: Path, *words: str) -> str:
    done = subprocess.run(
        ["git", "-C", str(folder), *words],
        stdout=subprocess.PIPE,
        text=True,
        errors="replace",
        env=os.environ | {"LC_ALL": "C"},  # git's answers are read in English
    )
    if done.returncode:
        last = done.stdout.strip().splitlines()[-12:]
        raise BadInput(
            "\n".join([f"git {words[0]} failed. Check --keras-src, --good and --bad.", *last])
        )
    return done.stdout.strip()
