"""The share of plausible pull requests that `smoke` and `gate` catch.

Those in `pull_requests/` are model-written, with no sight of the suites. Each says what it
pretends to do, lists its EDITS of Keras 3.15.1, and has a function `holds` that they make false.
"""

import ast
import functools
from argparse import Namespace
from collections import defaultdict
from pathlib import Path

from benchmarks.scoring import Fault, score
from benchmarks.timing import row

FOLDER = Path(__file__).with_name("pull_requests")


def declare(add) -> None:
    add("keras", type=Path, help="a folder that holds Keras 3.15.1")
    add("--tiers", nargs="+", default=["smoke", "gate"])


def edited(replacements: list[tuple[str, str]], text: str) -> str:
    for old, new in replacements:
        if old not in text:
            raise RuntimeError(f"this is not Keras 3.15.1, which has {old!r}")
        text = text.replace(old, new)
    return text


def fault_of(file: Path) -> Fault:
    """Reads the file without importing it, which would import Keras."""
    (edits,) = [
        node.value for node in ast.parse(file.read_text()).body if isinstance(node, ast.Assign)
    ]
    by_file = defaultdict(list)
    for name, old, new in ast.literal_eval(edits):
        by_file[name].append((old, new))
    return {name: functools.partial(edited, own) for name, own in by_file.items()}


def main(given: Namespace) -> None:
    faults = {file.stem: fault_of(file) for file in sorted(FOLDER.glob("*.py"))}
    row("tier", "caught", "missed")
    for tier, done in score(faults, given.keras, given.tiers, given.out / "plausible.json").items():
        missed = [name for name in faults if not done[name]["by"]]
        row(tier, f"{len(faults) - len(missed)} of {len(faults)}", ", ".join(missed))
