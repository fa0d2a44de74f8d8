"""The share of planted faults that `smoke` and `gate` catch."""

import json
import os
import queue
import random
import shutil
import subprocess
import sys
import tempfile
import tomllib
from argparse import Namespace
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.mutants import Mutant, every_mutant
from benchmarks.timing import RNNCONFORM, row, timed
from rnnconform.options import Options
from rnnconform.plan.planner import make_plan
from rnnconform.reports import results

EQUIVALENT = tomllib.loads(Path(__file__).with_name("equivalent.toml").read_text())
CORES = os.cpu_count() or 1


def declare(add) -> None:
    add("keras", type=Path, help="a folder that holds Keras 3.15.1")
    add("--seed", type=int, default=0)
    add("--count", type=int, default=100)
    add("--tiers", nargs="+", default=["smoke", "gate"])


def reach(keras: Path, tier: str, out: Path) -> dict[str, set[str]]:
    """The lines that each case runs on the unchanged Keras, in the order of the plan."""
    plan = make_plan(Options(tier, keras_src=keras))
    files = [out / f"reach-{plan.selection.digest}-{i}.json" for i in range(CORES)]
    command = [sys.executable, "-m", "benchmarks.reach", str(keras), tier]
    missing = [
        [*command, f"{i + 1}/{CORES}", str(f)] for i, f in enumerate(files) if not f.exists()
    ]
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(lambda words: subprocess.run(words, check=True, capture_output=True), missing)
        )
    found = {k: v for file in files for k, v in json.loads(file.read_text()).items()}
    if alarms := [case_id for case_id, case in found.items() if case["alarm"]]:
        raise RuntimeError(f"the unchanged Keras fails, so any mutant would: {alarms}")
    return {case_id: set(found[case_id]["lines"]) for case_id in plan.cases}


def attempt(mutant: Mutant, copy: Path, reached: dict[str, set[str]]) -> dict[str, object]:
    """Runs the cases that reach the fault, up to the first failure."""
    lines = {f"{mutant.file}:{line}" for line in mutant.reach}
    cases = [f"--case={case_id}" for case_id, ran in reached.items() if ran & lines]
    if not cases:
        return {"by": None, "seconds": 0.0, "cases": 0}
    file = copy / "keras/src" / mutant.file
    original = file.read_text()
    file.write_text(mutant.apply(original))
    shutil.rmtree(file.parent / "__pycache__", ignore_errors=True)
    options = ["-x", "-n1", "--timeout=60", f"--keras-src={copy}", f"--out={copy}/out"]
    cost = timed([*RNNCONFORM, "run", *options, *cases], PYTHONDONTWRITEBYTECODE="1")
    file.write_text(original)
    run = results.load(copy / "out" / results.FILE)
    unexpected = [result for result in run.results if result.unexpected]
    if not (unexpected or run.complete):
        raise RuntimeError(f"{mutant.name} gave no verdict: {run.problem}")
    by = "value" if any(result.outcome == "wrong" for result in unexpected) else "exception"
    where = " ".join(unexpected[0].key) if unexpected else ""
    return {
        "by": by if unexpected else None,
        "seconds": cost.wall,
        "cases": len(cases),
        "in": where,
    }


def main(given: Namespace) -> None:
    every = every_mutant(given.keras / "keras/src")
    sample = random.Random(given.seed).sample(every, given.count)
    file = given.out / f"planted-{given.seed}.json"
    scores = json.loads(file.read_text()) if file.exists() else {}  # so that a run can go on
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(CORES) as pool:
        copies: queue.Queue[Path] = queue.Queue()
        for i in range(CORES):
            copies.put(shutil.copytree(given.keras / "keras", Path(folder, str(i), "keras")).parent)
        for tier in given.tiers:
            reached, done = reach(given.keras, tier, given.out), scores.setdefault(tier, {})

            def score(mutant: Mutant, reached=reached) -> dict[str, object]:
                copy = copies.get()
                try:
                    return attempt(mutant, copy, reached)
                finally:
                    copies.put(copy)

            left = [m for m in sample if m.name not in done and m.name not in EQUIVALENT]
            for mutant, outcome in zip(left, pool.map(score, left), strict=True):
                done[mutant.name] = outcome
                file.write_text(json.dumps(scores, indent=1))
    report(sample, len(every), scores)


def report(sample: list[Mutant], population: int, scores: dict[str, dict[str, dict]]) -> None:
    real = [mutant for mutant in sample if mutant.name not in EQUIVALENT]
    print(f"{len(sample)} of {population} mutants, {len(real)} not known to be equivalent.\n")
    row("tier", "caught", "by a wrong value", "by an exception")
    for tier, done in scores.items():
        by = Counter(done.get(mutant.name, {}).get("by") for mutant in real)
        row(tier, f"{len(real) - by[None]} of {len(real)}", by["value"], by["exception"])
    for mutant in sample:
        missed = [tier for tier, done in scores.items() if not done.get(mutant.name, {}).get("by")]
        if missed:
            why = EQUIVALENT.get(mutant.name) or f"survives {' and '.join(missed)}"
            print(f"- {mutant.name} in `{mutant.before[:70]}`: {why}")
