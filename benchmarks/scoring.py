"""Puts faults into copies of Keras, and sees whether a tier catches each against a baseline."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.timing import RNNCONFORM, finished, timed
from rnnconform.reports import results

Fault = Mapping[
    str, Callable[[str], str]
]  # for each file of the package, its new text from its old


def recorded(keras: Path, tier: str, out: Path) -> Path:
    """A baseline of the unchanged Keras, which is made only once."""
    file = out / f"baseline-{tier}" / results.FILE
    if not file.exists():
        options = [f"--tier={tier}", f"--keras-src={keras}", f"--out={file.parent}"]
        finished([*RNNCONFORM, "run", "--record", *options])
    if results.load(file).status:
        raise RuntimeError(f"the unchanged Keras fails in {file}, so any fault would")
    return file


def attempt(fault: Fault, keras: Path, baseline: Path) -> dict[str, object]:
    """Runs the cases that `--changed` picks, up to the first failure."""
    with tempfile.TemporaryDirectory(dir=baseline.parent) as folder:
        package = shutil.copytree(keras / "keras", Path(folder, "keras"))
        for name, edit in fault.items():
            (package / name).write_text(edit((package / name).read_text()))
        options = [f"--baseline={baseline}", f"--keras-src={folder}", f"--out={folder}/out"]
        cost = timed([*RNNCONFORM, "run", "--changed", "-x", "-n1", "--timeout=60", *options])
        run = results.load(Path(folder, "out", results.FILE))
    unexpected = [result for result in run.results if result.unexpected]
    if not (unexpected or run.complete):
        raise RuntimeError(f"a fault in {list(fault)} gave no verdict: {run.problem}")
    by = "value" if any(result.outcome == "wrong" for result in unexpected) else "exception"
    where = " ".join(unexpected[0].key) if unexpected else ""
    return {"by": by if unexpected else None, "seconds": cost.wall, "in": where}


def score(faults: Mapping[str, Fault], keras: Path, tiers: Sequence[str], file: Path) -> dict:
    """For each tier, what became of each fault. The file lets a run that was stopped go on."""
    scores = json.loads(file.read_text()) if file.exists() else {}
    for tier in tiers:
        baseline, done = recorded(keras, tier, file.parent), scores.setdefault(tier, {})
        left = [name for name in faults if name not in done]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            attempts = [pool.submit(attempt, faults[name], keras, baseline) for name in left]
            for name, outcome in zip(left, attempts, strict=True):
                done[name] = outcome.result()
                file.write_text(json.dumps(scores, indent=1))
    return scores
