"""Sets a pytest session up to run the matrix, whether pytest or our own command started it."""

import contextlib
import io
import os
import signal
import sys
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest import mock

import psutil
import pytest

from rnnconform.define import registry
from rnnconform.options import PYTEST_PREFIX, Options, arguments, read_options
from rnnconform.plan.planner import make_plan
from rnnconform.reports import terminal, write
from rnnconform.reports.errors import BadInput
from rnnconform.reports.results import Run
from rnnconform.reports.text import printable
from rnnconform.session.controller import Controller
from rnnconform.session.debugging import has_a_breakpoint
from rnnconform.session.job import Job
from rnnconform.session.worker import Worker
from rnnconform.targets.discovery import find_target

WORKER_BYTES = 2 << 30
CASES_WORTH_A_WORKER = 8  # each worker pays for importing the framework
# These keep the user's own pytest configuration and plugins out of `rnnconform run`.
ISOLATING_OPTIONS = [
    f"--config-file={os.devnull}",
    "--noconftest",
    "--assert=plain",
    "--import-mode=importlib",
    "-pxdist.plugin",
    "-prnnconform.session.plugin",
    "-pno:cacheprovider",
    "-pno:faulthandler",
]
ISOLATING_VARIABLES = {
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "PYTEST_ADDOPTS": "",
    "PYTEST_PLUGINS": "",
}


@dataclass(eq=False)
class Caller:
    """A pytest plugin that only receives the run, when `run_matrix` started the session."""

    is_silent: bool  # whether pytest prints nothing, and we show the progress
    run: Run | None = None


def run_matrix(
    options: Options,
    workers: int | None = None,
    stop_early: bool = False,
    debugging: Sequence[str] = (),
) -> Run:
    """Runs the matrix in a pytest session of its own. `debugging` has pytest's --pdb or --tb."""
    words = [str(registry.folder() / "matrix.py"), f"--rootdir={registry.folder()}"]
    words += [*ISOLATING_OPTIONS, *arguments(options, PYTEST_PREFIX), "-qq", "--tb=no", *debugging]
    if workers is not None:
        if workers < 0:
            raise BadInput("-n cannot be negative.")
        words.append(f"-n{workers}")
    if stop_early:
        words.append("-x")
    is_silent = not (debugging or has_a_breakpoint(options, find_target(options)))
    caller, chatter = Caller(is_silent), io.StringIO()
    with (
        mock.patch.dict(os.environ, ISOLATING_VARIABLES),
        contextlib.redirect_stdout(chatter if is_silent else sys.stdout),
    ):
        pytest.main(words, [caller])
    if not caller.run:
        raise BadInput(f"pytest did not start. {chatter.getvalue()}")
    return caller.run


def around_session(config: pytest.Config) -> Generator[None, Any, int]:
    """Wraps pytest's own session, and gives the exit status."""
    if sent := getattr(config, "workerinput", None):
        config.pluginmanager.register(Worker(Job.decode(sent["rnnconform"])))
        return (yield)
    plugins = config.invocation_params.plugins or ()
    caller = next((plugin for plugin in plugins if isinstance(plugin, Caller)), None)
    try:
        began, options = time.monotonic(), _options_of(config)
        plan = make_plan(options)
        if config.option.collectonly:
            config.pluginmanager.register(Worker(Job.of(plan, options), lambda case_id: False))
            return (yield)
        with write.reserved(Path(options.out)):
            controller = Controller(plan, options, began)
            _register(controller, config, bool(caller and caller.is_silent))
            if caller and caller.is_silent:
                controller.progress.start(plan.target.name, len(plan.to_run))
            with _sigterm_interrupts():
                status = yield
            run = controller.finish(shrink=not config.option.maxfail)
    except BadInput as error:
        if caller:
            raise
        print(printable(f"rnnconform: {error}"), file=sys.stderr)
        raise SystemExit(2) from None
    if caller:
        caller.run = run
    else:
        terminal.summarise(run, options.out)
    if run.status or not status:
        return run.status
    # Other tests share the session. Under xdist, -x turns their failure into an interruption.
    return 1 if controller.session.testsfailed else 2


def _options_of(config: pytest.Config) -> Options:
    options = read_options(config.option, PYTEST_PREFIX)
    named = [word.partition("::")[2] for word in config.args if "matrix.py::" in word]
    return replace(options, case=named) if named else options


def _register(controller: Controller, config: pytest.Config, is_silent: bool) -> None:
    """Adds the controller, and either sets xdist up or adds a worker to this process."""
    config.pluginmanager.register(controller)
    option, case_count = config.option, len(controller.job.cases)
    has_xdist = hasattr(option, "numprocesses")
    is_open = has_xdist and option.numprocesses is None and not (option.tx or option.usepdb)
    if is_open and (is_silent or not has_a_breakpoint(controller.options, controller.plan.target)):
        code = controller.options.user_code
        # Each worker would load the model and survey it again.
        option.numprocesses = 1 if code and code.is_model else _worker_count(case_count)
    if has_xdist and (option.numprocesses or option.tx):
        if option.dist == "each":
            raise BadInput("--dist each would give every result twice. Choose another.")
        option.dist = "load" if option.dist == "no" else option.dist
        option.maxschedchunk = 2
        option.maxworkerrestart = str(2 * case_count + psutil.cpu_count())
    else:
        config.pluginmanager.register(Worker(controller.job, controller.has_failed))


def _worker_count(case_count: int) -> int:
    """At least one, since even one keeps a crash from ending the run."""
    process = psutil.Process()
    cores = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count()
    fitting_in_memory = psutil.virtual_memory().available // WORKER_BYTES
    return max(1, min(cores, fitting_in_memory, case_count // CASES_WORTH_A_WORKER))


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
