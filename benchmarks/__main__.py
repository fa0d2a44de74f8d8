"""`python -m benchmarks COMMAND` repeats a measurement of docs/figures.md."""

import argparse
from pathlib import Path

from benchmarks import commits, features, planted, plausible, shipped, speed

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("--out", type=Path, default=Path("rnnconform-report-benchmarks"))
commands = parser.add_subparsers(required=True)
for module in planted, plausible, shipped, speed, commits, features:
    command = commands.add_parser(module.__name__.split(".")[1], help=module.__doc__)
    command.set_defaults(main=module.main)
    module.declare(command.add_argument)
given = parser.parse_args()
given.out = given.out.resolve()
given.out.mkdir(parents=True, exist_ok=True)
given.main(given)
