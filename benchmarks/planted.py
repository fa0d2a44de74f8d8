"""The share of planted faults that `smoke` and `gate` catch."""

import random
import tomllib
from argparse import Namespace
from collections import Counter
from pathlib import Path

from benchmarks.mutants import Mutant, every_mutant
from benchmarks.scoring import score
from benchmarks.timing import row

EQUIVALENT = tomllib.loads(Path(__file__).with_name("equivalent.toml").read_text())


def declare(add) -> None:
    add("keras", type=Path, help="a folder that holds Keras 3.15.1")
    add("--seed", type=int, default=0)
    add("--count", type=int, default=100)
    add("--tiers", nargs="+", default=["smoke", "gate"])


def main(given: Namespace) -> None:
    every = every_mutant(given.keras / "keras/src")
    sample = random.Random(given.seed).sample(every, given.count)
    real = [mutant for mutant in sample if mutant.name not in EQUIVALENT]
    faults = {mutant.name: {f"src/{mutant.file}": mutant.apply} for mutant in real}
    file = given.out / f"planted-{given.seed}.json"
    report(sample, len(every), score(faults, given.keras, given.tiers, file))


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
