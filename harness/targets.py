"""Finds the Keras to test without importing it, and imports exactly that one."""

import importlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

import msgspec

from rnnconform import xla_cache
from rnnconform.adapters import Framework, framework_for
from rnnconform.blame import core_message
from rnnconform.options import Options
from rnnconform.program import Program
from rnnconform.reports.errors import BadInput, one_of
from rnnconform.reports.results import Target

PACKAGES = ("keras", "tf_keras")
BACKENDS = ("tensorflow", "jax", "torch")
DEVICES = ("cpu", "gpu")
# Variables that change what a framework computes or whether it compiles. A run ignores them.
STRAY_SETTING = re.compile(
    r"KERAS_.*|JAX_(?!PLATFORMS).*|TORCH(DYNAMO|_COMPILE)_.*|AUTOGRAPH_.*|TF_XLA_FLAGS"
    r"|TF2_BEHAVIOR|TF_DETERMINISTIC_OPS|TF_ENABLE_(CONTROL_FLOW|COND|WHILE|TENSOR_ARRAY)_V2"
)


def legacy_keras_chosen() -> bool:
    return os.environ.get("TF_USE_LEGACY_KERAS") in ("1", "true", "True")


def find(options: Options) -> Target:
    package = options.keras or ("tf_keras" if legacy_keras_chosen() else "keras")
    package = one_of("package", package, PACKAGES)
    backend = options.backend or os.environ.get("KERAS_BACKEND") or "tensorflow"
    backend = one_of("backend", backend, BACKENDS)
    folder = package_folder(package, options.keras_src)
    commit, dirty = _git_state(folder) if options.keras_src else (None, None)
    device = one_of("device", options.device, DEVICES)
    target = Target(package, _version(folder), backend, device=device, commit=commit, dirty=dirty)
    if target.generation == 2 and backend != "tensorflow":
        raise BadInput(f"Keras 2 runs only on TensorFlow, not on {backend}. Change --backend.")
    if not (spec := find_spec(backend)) or not spec.origin:
        raise BadInput(f"{backend} is not installed. Install it, or choose another --backend.")
    return target


def package_folder(package: str, source: str | Path | None) -> Path:
    spec = PathFinder.find_spec(package, [str(source)]) if source else find_spec(package)
    if spec and spec.origin:
        return Path(spec.origin).resolve().parent
    if source:
        raise BadInput(
            f"{source} holds no {package} package. Give --keras-src the folder that has "
            f"{package}/__init__.py in it."
        )
    raise BadInput(f"{package} is not installed. Install it, or give --keras-src.")


def _version(folder: Path) -> str:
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


def environment(target: Target) -> dict[str, str]:
    """What makes a process import this target."""
    chosen = {
        "KERAS_BACKEND": target.backend,
        "TF_USE_LEGACY_KERAS": str(int(target.package == "tf_keras")),
        "TF_CPP_MIN_LOG_LEVEL": "3",
        # Its default depends on the CPU, and a baseline may come from another machine.
        "TF_ENABLE_ONEDNN_OPTS": "1",
        "TF_FORCE_GPU_ALLOW_GROWTH": "true",  # workers share the device
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }
    if target.device == "cpu":
        chosen |= {
            "CUDA_VISIBLE_DEVICES": "-1",
            "JAX_PLATFORMS": "cpu",
            "KERAS_TORCH_DEVICE": "cpu",
        }
    # The models are tiny and each worker has one core, so thread pools only cost time.
    pools = ["TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS", "OMP_NUM_THREADS"]
    return chosen | dict.fromkeys(pools, "1")


def load(target: Target, source: str | None, cache: bool) -> tuple[Framework, Target]:
    """Imports the target, and completes its description. Refuses any other Keras."""
    for name in [name for name in os.environ if STRAY_SETTING.fullmatch(name)]:
        del os.environ[name]
    os.environ.update(environment(target))
    if source:
        sys.path.insert(0, source)
    if cache and target.backend not in sys.modules:
        xla_cache.enable(target)
    try:
        with tempfile.TemporaryDirectory() as home:
            os.environ["KERAS_HOME"] = home  # so that the user's keras.json is not read
            framework = framework_for(target)
            Program().do(framework.keras.header, "import")
    except Exception as error:  # a broken install can raise anything
        why = core_message(error)
        raise BadInput(f"cannot import {target.name}: {why}. Mend that install.") from error
    keras = importlib.import_module(target.package)
    asked = package_folder(target.package, source)
    found = Target(
        target.package, _version(asked), keras.backend.backend(), "", framework.backend.device()
    )
    if Path(str(keras.__file__)).resolve().parent != asked:
        raise BadInput(
            "another Keras was imported before the one in --keras-src. "
            "Remove that import, which may be in a conftest.py, a plugin or sitecustomize."
        )
    if found != msgspec.structs.replace(target, commit=None, dirty=None, backend_version=""):
        raise BadInput(
            f"{target.name} was asked for, but {found.name} was imported. "
            "Check the install, and that nothing imports Keras before the run."
        )
    framework.backend.make_exact()
    keras.backend.set_floatx("float32")
    keras.backend.set_epsilon(1e-7)
    keras.backend.set_image_data_format("channels_last")
    framework.keras.show_whole_tracebacks(keras)
    return framework, msgspec.structs.replace(target, backend_version=framework.backend.version())
