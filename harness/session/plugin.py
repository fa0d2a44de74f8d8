"""The pytest plugin. It loads in every pytest run, and does nothing unless the suites are named."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from rnnconform import options

pytest_plugins = ["rnnconform.helpers.fixtures"]


def pytest_addoption(parser: pytest.Parser) -> None:
    """Adds each option of `rnnconform run`, with a prefix."""
    group = parser.getgroup("rnnconform", "the matrix of pytest --pyargs rnnconform.suites")
    options.declare(group.addoption, prefix=options.PYTEST_PREFIX)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, Any]:
    """pytest-cov decides now whether there will be workers, and we start some only later."""
    early = early_config.known_args_namespace
    is_open = getattr(early, "dist", "") == "no" and early.numprocesses is None
    words = early.file_or_dir or early_config.getini("testpaths")
    if is_open and any(_names_the_suites(early_config, word) for word in words):
        early.dist = "load"
    return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, Any]:
    """Takes charge of a session that names the suites."""
    if config.option.help or not any(_names_the_suites(config, word) for word in config.args):
        return (yield)
    from rnnconform.session.start import around_session  # slow, so only when it is needed

    return (yield from around_session(config))


def _names_the_suites(config: pytest.Config, word: str) -> bool:
    name = word.partition("::")[0]
    if config.known_args_namespace.pyargs and name in (
        "rnnconform.suites",
        "rnnconform.suites.matrix",
    ):
        return True
    path = Path(config.invocation_params.dir, name)
    folder = path.parent if path.name == "matrix.py" else path
    matrix = folder / "matrix.py"
    return (
        folder.name == "suites" and matrix.is_file() and b"rnnconform.suites" in matrix.read_bytes()
    )
