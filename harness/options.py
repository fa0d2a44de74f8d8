"""The options of a run, written once for the command line, pytest and Python."""

import argparse
import ast
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rnnconform.reports.errors import BadInput, one_of

PYTEST_PREFIX = "rnnconform-"
MAX_FEATURES = 100_000
MODEL_SUFFIXES = (".keras", ".h5", ".hdf5")
EXPORTED_SUFFIXES = {".onnx": "onnx", ".tflite": "litert"}
LIVE_MODEL = "the live model"


@dataclass(frozen=True)
class UserCode:
    """The user's own cell, layer or model. Functions are named as MODULE:NAME."""

    factory: str
    step: str | None = None
    features: int = 3
    arg: tuple[str, ...] = ()
    inputs: Any = None  # a path, or for a live model also arrays
    imports: tuple[str, ...] = ()
    exports: tuple[str, ...] = ()
    exported: str | Path | None = None
    live: Any = None

    @property
    def exported_format(self) -> str | None:
        """The format of `exported`. A SavedModel is a folder."""
        if self.exported and Path(self.exported).is_dir():
            return "saved_model"
        return EXPORTED_SUFFIXES.get(Path(self.exported or "").suffix.lower())

    @property
    def is_file(self) -> bool:
        """Whether `factory` names a saved model."""
        return Path(self.factory).suffix.lower() in MODEL_SUFFIXES

    @property
    def is_model(self) -> bool:
        """Whether it is known to be a model. A factory may turn out to give one too."""
        return self.is_file or self.factory == LIVE_MODEL

    @property
    def arguments(self) -> dict[str, Any]:
        """What the factory is called with."""
        return _factory_arguments(self.arg)


@dataclass(frozen=True)
class Options:
    """Each field is the option of the same name, which `_HELP` describes."""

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
    record: bool = False
    changed: bool = False
    extents: bool = False
    strict: bool = False
    timeout: float | None = None
    shrink_seconds: float = 60
    no_cache: bool = False
    real_compiler: bool = False
    out: str | Path = "rnnconform-report"
    factory: str | None = None
    step: str | None = None
    features: int = 3
    arg: Sequence[str] = ()
    inputs: str | Path | None = None
    imports: Sequence[str] = ()
    export: str | None = None
    exported: str | Path | None = None

    @property
    def user_code(self) -> UserCode | None:
        """What `check` was asked to check."""
        if not self.factory:
            return None
        formats = ["saved_model", *EXPORTED_SUFFIXES.values()]
        exports = [
            one_of("format", name, formats) for name in (self.export or "").split(",") if name
        ]
        return UserCode(
            self.factory,
            self.step,
            self.features,
            tuple(self.arg),
            self.inputs,
            tuple(self.imports),
            tuple(exports),
            self.exported,
        )

    def require_sound(self) -> None:
        """Refuses a number that is out of range, and options that contradict each other."""
        if not 0 <= (self.seed or 0) < 2**63:
            raise BadInput("--seed cannot be negative, or have more than 18 digits.")
        if self.timeout is not None and not 0 < self.timeout < 1e6:
            raise BadInput("--timeout must be a positive number of seconds, below a million.")
        if not 1 <= self.features <= MAX_FEATURES:
            raise BadInput(f"--features must be between 1 and {MAX_FEATURES}.")
        if self.baseline and self.strict:
            raise BadInput(
                "--strict fails on every fault, and --baseline on new ones. Give only one."
            )
        if self.changed and not self.baseline:
            raise BadInput("--changed needs a --baseline to carry results over from.")
        if self.record and (self.changed or self.shard):
            raise BadInput("--record needs a whole run, with no --changed and no --shard.")
        if self.factory and (self.record or self.changed or self.extents):
            raise BadInput(
                "--record, --changed and --extents are for Keras, not for your own code."
            )
        for name in OWN_CODE:
            if getattr(self, name) and not self.factory:
                raise BadInput(
                    f"{_flag(name, '')} belongs to your own code. Use `rnnconform check`."
                )
        _factory_arguments(self.arg)
        if code := self.user_code:
            _require_present(code)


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
    "record": ("", "also record which code of Keras each case runs, for a later --changed"),
    "changed": (
        "",
        "run only the cases that an edit can affect, and carry the baseline's others over",
    ),
    "extents": ("", "also measure under which conditions each fault holds, for the table"),
    "strict": ("", "count known faults as unexpected"),
    "timeout": ("SECONDS", "the limit for one case (default 180, and 1800 on torch)"),
    "shrink_seconds": ("SECONDS", "the time allowed for shrinking findings (default 60)"),
    "no_cache": ("", "neither read nor write compiled programs"),
    "real_compiler": ("", "let XLA optimise as it does for users, as full and check always do"),
    "out": ("DIR", "where results and reports go (default rnnconform-report)"),
    "factory": (
        "MODULE:NAME",
        "check this cell, layer or model, or a model's file, in place of Keras",
    ),
    "step": ("MODULE:NAME", "a NumPy step function for the cell to agree with"),
    "features": ("N", "the width of the cell's input (default 3)"),
    "arg": ("NAME=VALUE", "an argument for the cell's constructor; repeatable"),
    "inputs": ("FILE", "a batch for the model, as .npy or .npz (default: one is made up)"),
    "imports": ("MODULE", "import this first, for the classes that a file needs; repeatable"),
    "export": (
        "FORMAT[,FORMAT]",
        "also export the model as saved_model, onnx or litert, and run that",
    ),
    "exported": ("FILE", "also run this .onnx or .tflite file, or SavedModel, against the model"),
}
_NUMBERS = {"seed": int, "features": int, "timeout": float, "shrink_seconds": float}
TARGET = ("keras", "backend", "device", "keras_src")
OWN_CODE = ("step", "arg", "inputs", "imports", "export", "exported")
PLAN = ("tier", "where", "case", "seed", "shard", "rules", *TARGET, "factory", "step")
EXPLAIN = (*TARGET, "seed", "rules", "out", "shrink_seconds", "factory", "features", *OWN_CODE)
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
        add(
            _flag(name, prefix),
            dest=prefix.replace("-", "_") + name,
            default=None,
            help=text,
            **how,
        )


def read_options(parsed: object, prefix: str = "") -> Options:
    """The options that argparse or pytest has parsed."""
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


def _factory_arguments(words: Sequence[str]) -> dict[str, Any]:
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


def _require_present(code: UserCode) -> None:
    for file in filter(None, [code.factory if code.is_file else None, code.inputs]):
        if not Path(file).is_file():
            raise BadInput(f"there is no file {file}. Check the path.")
    if code.exported and not (code.exported_format and Path(code.exported).exists()):
        raise BadInput(f"{code.exported} is no .onnx or .tflite file, and no SavedModel's folder.")
    if code.is_model and code.arg:
        raise BadInput("--arg is for a factory, and a saved model has none. Leave it out.")
    modules = list(code.imports)
    for name in filter(None, [not code.is_model and code.factory, code.step]):
        if not re.fullmatch(r"\w+(?:\.\w+)*(?<!\.py):\w+", str(name)):
            raise BadInput(
                f"{name} is not MODULE:NAME, nor a .keras or .h5 file. "
                "For Cell in cells.py, write cells:Cell."
            )
        modules.append(str(name).partition(":")[0])
    for module in modules:
        if not re.fullmatch(r"\w+(?:\.\w+)*(?<!\.py)", module):
            raise BadInput(f"{module} is no module's name. For my_layers.py, write my_layers.")
        top = module.partition(".")[0]
        if not PathFinder.find_spec(top, [str(Path.cwd())]) and not find_spec(top):
            raise BadInput(f"there is no module {top}. Run from its folder, or install it.")


def _path(text: str) -> str:
    if not text:  # as from an unset shell variable
        raise argparse.ArgumentTypeError("the path is empty")
    return os.path.expanduser(text)  # noqa: PTH111  (a shell leaves --out=~/x as it is)


def _flag(name: str, prefix: str) -> str:
    return f"--{prefix}{'import' if name == 'imports' else name.replace('_', '-')}"
