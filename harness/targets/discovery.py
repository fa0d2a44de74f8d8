"""Finds the Keras to test, and reads its version, without importing it."""

import os
import re
import shutil
import subprocess
from contextlib import suppress
from importlib import metadata
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from rnnconform.options import Options
from rnnconform.reports.errors import BadInput, one_of
from rnnconform.reports.results import Target

PACKAGES = ("keras", "tf_keras")
BACKENDS = ("tensorflow", "jax", "torch")
DEVICES = ("cpu", "gpu")
RUNTIMES = ("tensorflow", "ai-edge-litert", "tf2onnx", "onnxscript", "onnxruntime")


def legacy_keras_chosen() -> bool:
    """Whether TensorFlow would take tf_keras for its Keras."""
    return os.environ.get("TF_USE_LEGACY_KERAS") in ("1", "true", "True")


def find_target(options: Options) -> Target:
    """The target that the options and the environment name, which must be installed."""
    package = options.keras or ("tf_keras" if legacy_keras_chosen() else "keras")
    package = one_of("package", package, PACKAGES)
    backend = options.backend or os.environ.get("KERAS_BACKEND") or "tensorflow"
    backend = one_of("backend", backend, BACKENDS)
    folder = package_folder(package, options.keras_src)
    commit, dirty = _git_state(folder) if options.keras_src else (None, None)
    device = one_of("device", options.device, DEVICES)
    target = Target(
        package,
        version_in(folder),
        backend,
        backend_version=_version_of(backend),
        device=device,
        commit=commit,
        dirty=dirty,
        runtimes=_runtimes(),
    )
    if target.generation == 2 and backend != "tensorflow":
        raise BadInput(f"Keras 2 runs only on TensorFlow, not on {backend}. Change --backend.")
    if not (spec := find_spec(backend)) or not spec.origin:
        raise BadInput(f"{backend} is not installed. Install it, or choose another --backend.")
    return target


def _version_of(distribution: str) -> str:
    """Empty if nothing is installed under this name."""
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(distribution)
    return ""


def _runtimes() -> tuple[str, ...]:
    return tuple(f"{name} {version}" for name in RUNTIMES if (version := _version_of(name)))


def package_folder(package: str, source: str | Path | None) -> Path:
    """The folder of the package in `source`, or else of the installed one."""
    spec = PathFinder.find_spec(package, [str(source)]) if source else find_spec(package)
    if spec and spec.origin:
        return Path(spec.origin).resolve().parent
    if source:
        raise BadInput(
            f"{source} holds no {package} package. Give --keras-src the folder that has "
            f"{package}/__init__.py in it."
        )
    raise BadInput(f"{package} is not installed. Install it, or give --keras-src.")


def version_in(folder: Path) -> str:
    """The version that the package in this folder states."""
    for file in [folder / "src/version.py", folder / "version.py", folder / "__init__.py"]:
        text = file.read_text("utf-8") if file.is_file() else ""
        if found := re.search(r"""^__version__ = ["'](\d[^"']*)""", text, re.MULTILINE):
            return found[1]
    raise BadInput(f"{folder} states no Keras version. Give --keras-src a whole Keras.")


def _git_state(folder: Path) -> tuple[str | None, bool | None]:
    def git(*words: str) -> str:
        command = ["git", "--no-optional-locks", "-C", str(folder), *words]
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()

    # A release unpacked inside some other repository is not at that repository's commit.
    if not shutil.which("git") or not git("ls-files", "__init__.py"):
        return None, None
    return git("rev-parse", "HEAD"), bool(git("status", "--porcelain", "."))
