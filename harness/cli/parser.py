"""The commands and their arguments. This imports little, so that --help is instant."""

import argparse
from collections.abc import Sequence
from typing import NoReturn

from rnnconform import __version__, options
from rnnconform.reports.errors import BadInput


class Parser(argparse.ArgumentParser):
    """Reports a wrong argument as any other bad input."""

    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message}. See `{self.prog} --help`.")


def make_parser() -> Parser:
    """The parser of the whole command line."""
    top = Parser(prog="rnnconform", description="Conformance checks for Keras RNNs.")
    top.epilog = "Exit status: 0 nothing unexpected, 1 something unexpected, 2 could not judge."
    top.add_argument("--version", action="version", version=__version__)
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, text: str, shared: Sequence[str] = ()) -> Parser:
        added = commands.add_parser(name, help=text, description=text, allow_abbrev=False)
        options.declare(added.add_argument, shared)
        return added

    run = command("run", "run the matrix", options.EVERY)
    without_factory = [name for name in options.EVERY if name != "factory"]
    check = command("check", "check your own model, cell or recurrent layer", without_factory)
    check.add_argument(
        "factory",
        metavar="FILE|MODULE:FACTORY",
        help="a .keras or .h5 file, or a class or function",
    )
    for each in run, check:
        each.add_argument("-n", type=int, help="workers (default: one per core, as memory allows)")
        each.add_argument(
            "--on",
            action="append",
            metavar="VERSION[:BACKEND]",
            help="fetch this release of Keras, or tf_keras, and run on it; repeatable",
        )
        each.add_argument("--pdb", action="store_true", help="debug each unexpected case")
        each.add_argument(
            "--tb", choices=["long", "short", "native"], help="print whole tracebacks"
        )
        each.add_argument("-x", action="store_true", help="stop at the first unexpected case")

    command("plan", "print the cases of a run, and their coverage", options.PLAN)

    explain = command("explain", "shrink a deviation and print its script", options.EXPLAIN)
    explain.add_argument("id", metavar="ID", help="a case, CASE::CHECK, or a finding in --out")

    explain.add_argument(
        "--as",
        dest="form",
        choices=["script", "issue"],
        help="print a script (the default), or Markdown for an issue",
    )

    bisect = command("bisect", "name the commit that brought a finding", ["out", "timeout"])
    bisect.add_argument("id", metavar="FINDING", help="the id of a finding in --out")
    bisect.add_argument("--keras-src", metavar="DIR", required=True, help="a git checkout of Keras")
    bisect.add_argument("--good", metavar="REV", required=True, help="a revision without the fault")
    bisect.add_argument("--bad", metavar="REV", default="HEAD", help="one with it (default HEAD)")

    diff = command("diff", "show what changed between two stored runs")
    diff.add_argument("before", metavar="A")
    diff.add_argument("after", metavar="B")

    merge = command("merge", "join the shards of a run", ["out"])
    merge.add_argument("files", metavar="FILE", nargs="+", help="a results.json")

    report = command("report", "build one report", ["out"])
    report.add_argument(
        "files", metavar="FILE", nargs="+", help="a results.json, or a folder of runs"
    )
    return top
