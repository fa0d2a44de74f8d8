"""The options of a run, written once for the command line, pytest and Python."""

import argparse
import ast
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from rnnconform.reports.errors import BadInput

PYTEST_PREFIX = "rnnconform-"


@dataclass(frozen=True)
class Options:
    tier: str | None = None
    where: Sequence[str] = ()
    case: Sequence[str] = ()
    seed: int | None = None
    shard: str | None = None
    keras: str | None = None
    backend: str | None = None
    device: str = "cpu"
    keras_src: str | Path | None = None
    rules: Sequence[str | Path] = ()
    baseline: str | Path | None = None
    strict: bool = False
    timeout: float | None = None
    shrink_seconds: float = 60
    no_cache: bool = False
    out: str | Path = "rnnconform-report"
    factory: str | None = None
    step: str | None = None
    features: int = 3
    arg: Sequence[str] = ()


_HELP = {
    "tier": ("TIER", "smoke, gate (the default) or full"),
    "where": ("AXIS=VALUE[,VALUE]", "plan within this restriction; repeatable"),
    "case": ("ID", "run this case in place of a plan; repeatable"),
    "seed": ("S", "another plan and other data (default 0)"),
    "shard": ("I/N", "run only the I-th of N parts of equal cost"),
    "keras": ("PACKAGE", "keras or tf_keras (default: as TF_USE_LEGACY_KERAS says)"),
    "backend": ("NAME", "tensorflow, jax or torch (default: KERAS_BACKEND, or tensorflow)"),
    "device": ("DEVICE", "cpu (the default) or gpu"),
    "keras_src": ("DIR", "test the Keras in this checkout or folder"),
    "rules": ("FILE", "more known faults, in TOML; repeatable"),
    "baseline": ("FILE", "replay the cases of this results.json, and fail on what changed"),
    "strict": ("", "count known faults as unexpected"),
    "timeout": ("SECONDS", "the limit for one case (default 180, and 1800 on torch)"),
    "shrink_seconds": ("SECONDS", "the time allowed for shrinking findings (default 60)"),
    "no_cache": ("", "neither read nor write compiled programs"),
    "out": ("DIR", "where results and reports go (default rnnconform-report)"),
    "factory": ("MODULE:NAME", "check this cell or layer in place of Keras's"),
    "step": ("MODULE:NAME", "a NumPy step function for the cell to agree with"),
    "features": ("N", "the width of the cell's input (default 3)"),
    "arg": ("NAME=VALUE", "an argument for the cell's constructor; repeatable"),
}
_NUMBERS = {"seed": int, "features": int, "timeout": float, "shrink_seconds": float}
TARGET = ("keras", "backend", "device", "keras_src")
PLAN = ("tier", "where", "case", "seed", "shard", "rules", *TARGET, "factory", "step")
EXPLAIN = (*TARGET, "seed", "rules", "out", "shrink_seconds", "factory", "step", "features", "arg")
EVERY = tuple(_HELP)


def declare(add: Callable[..., Any], names: Sequence[str] = EVERY, prefix: str = "") -> None:
    """Adds options through an `add_argument` or an `addoption`."""
    for name in names:
        (metavar, text), default = _HELP[name], getattr(Options, name)
        kind = _path if metavar in ("DIR", "FILE") else _NUMBERS.get(name, str)
        how: dict[str, Any] = {"metavar": metavar, "type": kind}
        if default is False:
            how = {"action": "store_true"}
        elif default == ():
            how["action"] = "append"
        add(_flag(name, prefix), default=None, help=text, **how)


def read(parsed: object, prefix: str = "") -> Options:
    given = {name: getattr(parsed, prefix.replace("-", "_") + name, None) for name in EVERY}
    return Options(**{name: value for name, value in given.items() if value is not None})


def arguments(options: Options, prefix: str = "") -> list[str]:
    """The words that would give these options."""
    words = []
    for field in fields(options):
        value, flag = getattr(options, field.name), _flag(field.name, prefix)
        if value is True:
            words.append(flag)
        elif value != field.default:
            values = value if isinstance(value, list | tuple) else [value]
            words += [f"{flag}={each}" for each in values]
    return words


def factory_arguments(words: Sequence[str]) -> dict[str, Any]:
    """Reads each NAME=VALUE of --arg. A value that is no Python literal is a string."""
    given: dict[str, Any] = {}
    for word in words:
        name, equals, text = (part.strip() for part in word.partition("="))
        if not (name.isidentifier() and equals):
            raise BadInput(f"--arg {word} is not NAME=VALUE. Write it as --arg units=8.")
        if name in given:
            raise BadInput(f"--arg gives {name} twice. Give it once.")
        # As a string, "false" would be true.
        if text.lower() in ("true", "false", "none"):
            text = text.capitalize()
        try:
            given[name] = ast.literal_eval(text)
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            given[name] = text
    return given


def shown(path: str | Path) -> str:
    """A path that works from here, and does not spell out the home folder."""
    path, home = Path(os.path.abspath(path)), Path.home()  # noqa: PTH100
    if path.is_relative_to(home) and not Path.cwd().is_relative_to(home):
        return f"~/{path.relative_to(home)}"
    return os.path.relpath(path)


def _path(text: str) -> str:
    if not text:  # as from an unset shell variable
        raise argparse.ArgumentTypeError("the path is empty")
    return os.path.expanduser(text)  # noqa: PTH111  (a shell leaves --out=~/x as it is)


def _flag(name: str, prefix: str) -> str:
    return f"--{prefix}{name.replace('_', '-')}"
