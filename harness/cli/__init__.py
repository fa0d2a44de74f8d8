"""The command line. Each command has a module here, which is imported only if it is asked for."""

import gc
import importlib
import sys
import traceback
from collections.abc import Sequence

from rnnconform.cli.parser import make_parser
from rnnconform.options import read_options
from rnnconform.reports.errors import BadInput
from rnnconform.reports.text import printable


def main(words: Sequence[str] | None = None) -> int:
    """Runs a command, and gives its exit status."""
    gc.set_threshold(100_000)  # results are many small objects, and none is garbage
    try:
        given, unread = make_parser().parse_known_args(words)
        if unread:
            raise BadInput(
                f"unrecognized arguments: {' '.join(unread)}. "
                f"See `rnnconform {given.command} --help`."
            )
        module = "run" if given.command == "check" else given.command  # which only adds a factory
        return importlib.import_module(f"{__name__}.{module}").main(given, read_options(given))
    except BadInput as error:
        print(printable(f"rnnconform: {error}"), file=sys.stderr)
    except KeyboardInterrupt:
        print("rnnconform: interrupted", file=sys.stderr)
    except BrokenPipeError:
        sys.stdout = None  # nobody reads any more, so nothing is left to flush
    except Exception:  # a fault of ours, which Python's status 1 would blame on Keras
        traceback.print_exc()
    return 2
