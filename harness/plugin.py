"""The pytest plugin. It loads in every pytest run, and does nothing unless the suites are named."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from rnnconform import options

pytest_plugins = ["rnnconform.fixtures"]


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("rnnconform", "the matrix of pytest --pyargs rnnconform.suites")
    options.declare(group.addoption, prefix=options.PYTEST_PREFIX)


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, Any]:
    if config.option.help or not any(_names_the_suites(config, word) for word in config.args):
        return (yield)
    from rnnconform import engine

    return (yield from engine.around_session(config))


def _names_the_suites(config: pytest.Config, word: str) -> bool:
    name = word.partition("::")[0]
    if config.option.pyargs and name in ("rnnconform.suites", "rnnconform.suites.matrix"):
        return True
    path = Path(config.invocation_params.dir, name)
    folder = path.parent if path.name == "matrix.py" else path
    return folder.name == "suites" and (folder / "rules" / "both_generations.toml").is_file()
