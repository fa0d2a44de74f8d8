"""The commands as Python functions, which the package itself offers: `rnnconform.run(...)`."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from rnnconform.options import Options
from rnnconform.reports.accounts import finding_lines
from rnnconform.reports.errors import BadInput
from rnnconform.session.live import check_live, package_of
from rnnconform.session.several import run_on
from rnnconform.session.start import run_matrix


def run(workers: int | None = None, on: Sequence[str] = (), **options: Any) -> Any:
    """`rnnconform run`. It takes the command's options. Without `out`, no file is kept.

    It gives a Run, or with `on` a Comparison. Both have a `status` and a `verdict`.
    """
    with tempfile.TemporaryDirectory() as out:
        options.setdefault("out", out)
        if on:
            return run_on([on] if isinstance(on, str) else on, Options(**options), workers)
        return run_matrix(Options(**options), workers)


def check(factory: Any, step: str | Callable[..., Any] | None = None, **options: Any) -> Any:
    """`rnnconform check`, of a factory, a model's file, or a live model.

    `arg` may be a dict of the factory's arguments. For a live model, `inputs` may be arrays.
    """
    if package_of(factory):
        if options.pop("on", None):
            raise BadInput("a live model runs on its own Keras. Save it to check it on another.")
        with tempfile.TemporaryDirectory() as out:
            inputs = options.pop("inputs", None)
            options.setdefault("out", out)
            return check_live(factory, inputs, Options(**options))
    if not isinstance(options.get("inputs"), str | Path | None):
        raise BadInput(
            "another process must read the inputs. Give the path of a .npy or .npz file."
        )
    if isinstance(options.get("arg"), dict):
        options["arg"] = [f"{name}={value!r}" for name, value in options["arg"].items()]
    return run(factory=_importable(factory), step=step and _importable(step), **options)


def assert_conforms(factory: Any, **options: Any) -> None:
    """`check`, as the body of a test."""
    __tracebackhide__ = True
    outcome = check(factory, **options)
    if outcome.status:
        lines = [outcome.verdict, *getattr(outcome, "remarks", [])]
        for each in getattr(outcome, "runs", [outcome]):
            for finding in each.findings:
                lines += finding_lines(finding) if finding.unexpected else []
        raise AssertionError("\n".join(lines))


def _importable(function: str | Path | Callable[..., Any]) -> str:
    if isinstance(function, str | Path):
        return str(function)
    name = f"{function.__module__}:{getattr(function, '__qualname__', '<')}"
    if "<" in name or "." in name.partition(":")[2] or function.__module__ == "__main__":
        raise BadInput(
            f"another process must import {name}. Define it at the top level of a module."
        )
    return name
