"""What share of `gate` the option `--changed` runs, for each of Keras's real commits.

One baseline of v3.15.1 serves for all. Its record is given each commit's parent for the files
that the commit changes. A sample is then timed, each as v3.15.1 with that commit undone.
"""

import shutil
import statistics
import subprocess
import tempfile
from argparse import Namespace
from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from benchmarks.scoring import recorded
from benchmarks.timing import RNNCONFORM, finished, row
from rnnconform.plan.affected import Everything, unaffected
from rnnconform.reports import results
from rnnconform.reports.reach import Reach
from rnnconform.targets.units import units_of

SOURCE = ["--", "keras/src", ":!*_test.py"]


def declare(add) -> None:
    add("keras", type=Path, help="a folder that holds Keras 3.15.1")
    add("repository", type=Path, help="a clone of keras-team/keras")
    add("--count", type=int, default=100)
    add("--time-every", type=int, default=10, help="time each Nth commit, in order of its share")


def git(repository: Path, *words: str) -> bytes | None:
    done = subprocess.run(["git", "-C", str(repository), *words], capture_output=True)
    return None if done.returncode else done.stdout


def lines(repository: Path, *words: str) -> list[str]:
    return (git(repository, *words) or b"").decode().splitlines()


def carried(reach: Reach, repository: Path, commit: str, files: list[str]) -> set[str]:
    units, digests, changed = dict(reach.units), dict(reach.files), {}
    used = {*reach.keys, *reach.shared}
    for file in files:
        before, changed[file] = (
            git(repository, "show", f"{at}:keras/{file}") for at in (f"{commit}^", commit)
        )
        if before is None:
            digests.pop(file, None)
            units.pop(file, None)
            continue
        digests[file] = "the parent's"
        if file in units:
            units[file] = units_of(before)
            for name, unit in units[file].items():
                if unit.kind == "function" and f"{file}::{name}" not in used:
                    unit.mentions = []
    return unaffected(replace(reach, units=units, files=digests), changed, "tensorflow")


def time_undoing(commit: str, given: Namespace, baseline: Path) -> float | None:
    """Seconds to the verdict, or None if later commits changed the same lines."""
    patch = git(given.repository, "diff", f"{commit}^", commit, *SOURCE)
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(given.keras / "keras", Path(folder, "keras"))
        undo = subprocess.run(["git", "apply", "-R"], input=patch, cwd=folder, capture_output=True)
        if undo.returncode:
            return None
        options = [f"--baseline={baseline}", f"--keras-src={folder}", f"--out={folder}/out"]
        return finished([*RNNCONFORM, "run", "--changed", "--no-cache", *options]).wall


def main(given: Namespace) -> None:
    baseline = recorded(given.keras, "gate", given.out)
    run, seconds = results.load(baseline), Counter()
    for result in run.results:
        seconds[result.id] += result.seconds
    shares, of_rnn = {}, []
    for commit in lines(
        given.repository, "log", "--format=%h", f"-{given.count}", "v3.15.1", *SOURCE
    ):
        listed = lines(
            given.repository, "diff", "--name-only", "--no-renames", f"{commit}^", commit, "keras"
        )
        # A release has the files of keras/api at its top.
        files = [name.removeprefix("keras/") for name in listed if name.startswith("keras/src/")]
        try:
            safe, why = carried(run.reach, given.repository, commit, files), ""
        except Everything as reason:
            safe, why = set(), str(reason)
        except SyntaxError:
            safe, why = set(), "its parent is not valid Python"
        shares[commit] = sum(seconds[each] for each in seconds.keys() - safe) / seconds.total()
        if any("layers/rnn/" in file for file in files):
            of_rnn.append(shares[commit])
        row(commit, shares[commit], why)
    row(
        "median, mean, and mean in layers/rnn/",
        statistics.median(shares.values()),
        *map(statistics.mean, [shares.values(), of_rnn]),
    )
    step = given.time_every
    for commit in sorted(shares, key=shares.get)[step // 2 :: step]:
        wall = time_undoing(commit, given, baseline)
        row(f"{commit}: share and seconds", shares[commit], wall or "cannot be undone")
