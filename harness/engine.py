"""One pytest session that runs the matrix, and the function that starts one."""

import contextlib
import io
import os
import signal
import sys
import threading
import time
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

import psutil
import pytest

from rnnconform import options as option_words
from rnnconform import suite
from rnnconform.controller import Controller
from rnnconform.job import Job
from rnnconform.options import PYTEST_PREFIX, Options
from rnnconform.planning import make_plan
from rnnconform.reports import terminal, write
from rnnconform.reports.errors import BadInput
from rnnconform.reports.results import Run
from rnnconform.reports.text import printable
from rnnconform.worker import Worker

WORKER_BYTES = 2 << 30
CASES_WORTH_A_WORKER = 8  # each worker pays for importing the framework


def run(options: Options, workers: int | None = None, stop_early: bool = False) -> Run:
    """Runs the matrix, whatever pytest configuration and plugins are about."""
    words = [
        str(suite.folder() / "matrix.py"), f"--rootdir={suite.folder()}", "-c", os.devnull,
        "--noconftest", "--assert=plain", "--import-mode=importlib", "-p", "xdist.plugin",
        "-p", "rnnconform.plugin", "-p", "no:cacheprovider", "-p", "no:faulthandler",
        *option_words.arguments(options, PYTEST_PREFIX),
    ]  # fmt: skip
    if workers is not None and workers < 0:
        raise BadInput("-n cannot be negative.")
    words += ["-x"] * stop_early + [f"-n{workers}"] * (workers is not None)
    front, chatter = Front(), io.StringIO()
    alone = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": "", "PYTEST_PLUGINS": ""}
    with mock.patch.dict(os.environ, alone), contextlib.redirect_stdout(chatter):
        pytest.main(words, [front])
    if not front.outcome:
        raise BadInput(f"pytest did not start. {chatter.getvalue()}")
    return front.outcome


class Front:
    """Receives the outcome, when the session was started by `run`."""

    outcome: Run | None = None


def around_session(config: pytest.Config) -> Generator[None, Any, int]:
    if sent := getattr(config, "workerinput", None):
        config.pluginmanager.register(Worker(Job.decode(sent["rnnconform"]), replaceable=True))
        return (yield)
    front = next((p for p in config.invocation_params.plugins or () if isinstance(p, Front)), None)
    try:
        with contextlib.ExitStack() as held:
            controller = _prepare(config, held, show_progress=bool(front))
            with _sigterm_interrupts():
                status = yield
            if not controller:
                return status
            outcome = controller.finish(shrink=not config.option.maxfail)
    except BadInput as error:
        if front:
            raise
        print(printable(f"rnnconform: {error}"), file=sys.stderr)
        raise SystemExit(2) from None
    if front:
        front.outcome = outcome
    else:
        terminal.summarise(outcome, controller.options.out)
    if outcome.status or not status:
        return outcome.status
    # Other tests share the session. Under xdist, -x turns their failure into an interruption.
    return 1 if controller.session.testsfailed else 2


def _prepare(
    config: pytest.Config, held: contextlib.ExitStack, show_progress: bool
) -> Controller | None:
    began, option = time.monotonic(), config.option
    options = option_words.read(option, PYTEST_PREFIX)
    if named := [word.partition("::")[2] for word in config.args if "matrix.py::" in word]:
        options = replace(options, case=named)
    if options.timeout is not None and not 0 < options.timeout < 1e6:
        raise BadInput("--timeout must be a positive number of seconds, below a million.")
    plan = make_plan(options)
    if option.collectonly:
        config.pluginmanager.register(Worker(Job.of(plan, options)))
        return None
    held.enter_context(write.reserved(Path(options.out)))
    controller = Controller(plan, options, began)
    config.pluginmanager.register(controller)
    distributed = hasattr(option, "numprocesses")
    if distributed and option.numprocesses is None and not (option.tx or option.usepdb):
        option.numprocesses = _workers(
            len(plan.cases)
        )  # even one keeps a crash from ending the run
    if distributed and (option.numprocesses or option.tx):
        # The other schedulers hand a crashing case to worker after worker.
        option.dist, option.distload, option.maxschedchunk = "load", False, 2
        option.maxworkerrestart = str(len(plan.cases) + 1)
    else:
        config.pluginmanager.register(Worker(controller.job))
    if show_progress:
        controller.progress.start(plan.target.name, len(plan.cases))
    return controller


def _workers(cases: int) -> int:
    process = psutil.Process()
    cores = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count()
    fit = psutil.virtual_memory().available // WORKER_BYTES
    return max(1, min(cores, fit, cases // CASES_WORTH_A_WORKER))


@contextlib.contextmanager
def _sigterm_interrupts() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
