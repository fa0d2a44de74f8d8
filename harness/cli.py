"""The command line. Each command imports what it needs, so that --help is instant."""

import argparse
import gc
import sys
import traceback
from collections.abc import Sequence
from typing import NoReturn

from rnnconform import __version__, options
from rnnconform.reports.errors import BadInput
from rnnconform.reports.text import printable


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message}. See `{self.prog} --help`.")


def parser() -> Parser:
    top = Parser(prog="rnnconform", description="Conformance checks for Keras RNNs.")
    top.epilog = "Exit status: 0 nothing unexpected, 1 something unexpected, 2 could not judge."
    top.add_argument("--version", action="version", version=__version__)
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, text: str, shared: Sequence[str] = ()) -> Parser:
        added = commands.add_parser(name, help=text, description=text, allow_abbrev=False)
        options.declare(added.add_argument, shared)
        return added

    run = command("run", "run the matrix", options.EVERY)
    own = [name for name in options.EVERY if name != "factory"]
    check = command("check", "check your own cell or recurrent layer", own)
    check.add_argument(
        "factory", metavar="MODULE:FACTORY", help="a class or function that makes it"
    )
    for each in run, check:
        each.add_argument("-n", type=int, help="workers (default: one per core, as memory allows)")
        each.add_argument("-x", action="store_true", help="stop at the first unexpected case")
    command("plan", "print the cases of a run, and their coverage", options.PLAN)
    explain = command("explain", "shrink a deviation and print its script", options.EXPLAIN)
    explain.add_argument("id", metavar="ID", help="a case, CASE::CHECK, or a finding in --out")
    bisect = command("bisect", "name the commit that brought a finding", ["out", "timeout"])
    bisect.add_argument("id", metavar="FINDING", help="the id of a finding in --out")
    bisect.add_argument("--keras-src", metavar="DIR", required=True, help="a git checkout of Keras")
    bisect.add_argument("--good", metavar="REV", required=True, help="a revision without the fault")
    bisect.add_argument("--bad", metavar="REV", default="HEAD", help="one with it (default HEAD)")
    diff = command("diff", "show what changed between two stored runs")
    diff.add_argument("before", metavar="A")
    diff.add_argument("after", metavar="B")
    for name, text in [("merge", "join the shards of a run"), ("report", "build one report")]:
        files = command(name, text, ["out"])
        what = "a results.json" + ", or a folder of runs" * (name == "report")
        files.add_argument("files", metavar="FILE", nargs="+", help=what)
    return top


def main(words: Sequence[str] | None = None) -> int:
    gc.set_threshold(100_000)  # results are many small objects, and none is garbage
    try:
        given, unread = parser().parse_known_args(words)
        if unread:
            raise BadInput(
                f"unrecognized arguments: {' '.join(unread)}. "
                f"See `rnnconform {given.command} --help`."
            )
        from rnnconform import commands

        return getattr(commands, given.command)(given, options.read(given))
    except BadInput as error:
        print(printable(f"rnnconform: {error}"), file=sys.stderr)
    except KeyboardInterrupt:
        print("rnnconform: interrupted", file=sys.stderr)
    except BrokenPipeError:
        sys.stdout = None  # nobody reads any more, so nothing is left to flush
    except Exception:  # a fault of ours, which Python's status 1 would blame on Keras
        traceback.print_exc()
    return 2
