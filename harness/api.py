"""The commands as Python functions, which the package itself offers: `rnnconform.run(...)`."""

import tempfile
from collections.abc import Callable
from typing import Any

from rnnconform.options import Options
from rnnconform.reports.errors import BadInput
from rnnconform.reports.results import Run
from rnnconform.session.start import run_matrix


def run(workers: int | None = None, **options: Any) -> Run:
    """`rnnconform run`. It takes the command's options. Without `out`, no file is kept."""
    with tempfile.TemporaryDirectory() as out:
        options.setdefault("out", out)
        return run_matrix(Options(**options), workers)


def check(
    factory: str | Callable[[], Any], step: str | Callable[..., Any] | None = None, **options: Any
) -> Run:
    """`rnnconform check`. `arg` may be a dict of the factory's arguments."""
    if isinstance(options.get("arg"), dict):
        options["arg"] = [f"{name}={value!r}" for name, value in options["arg"].items()]
    return run(factory=_importable(factory), step=step and _importable(step), **options)


def assert_conforms(factory: str | Callable[[], Any], **options: Any) -> None:
    """`check`, as the body of a test."""
    __tracebackhide__ = True
    outcome = check(factory, **options)
    if outcome.status:
        found = [f for f in outcome.findings if f.unexpected]
        lines = [f"{f.check}: {f.symptom.text}\n  {f.reason}" for f in found]
        raise AssertionError("\n".join([outcome.verdict, *lines]))


def _importable(function: str | Callable[..., Any]) -> str:
    if isinstance(function, str):
        return function
    name = f"{function.__module__}:{getattr(function, '__qualname__', '<')}"
    if "<" in name or "." in name.partition(":")[2] or function.__module__ == "__main__":
        raise BadInput(
            f"another process must import {name}. Define it at the top level of a module."
        )
    return name
