"""Imports exactly the Keras that was asked for, with none of the user's own settings."""

import importlib
import os
import re
import sys
import tempfile
from pathlib import Path
from types import ModuleType

from msgspec.structs import replace

from rnnconform.reports.errors import BadInput
from rnnconform.reports.results import Target
from rnnconform.reports.text import core_message
from rnnconform.targets import xla_cache
from rnnconform.targets.discovery import package_folder, version_in
from rnnconform.targets.framework import Framework, framework_for

# Variables that change what a framework computes, or whether it compiles. A run ignores them.
STRAY_SETTING = re.compile(
    r"KERAS_.*|JAX_(?!PLATFORMS).*|TORCH(DYNAMO|_COMPILE)_.*|AUTOGRAPH_.*|TF_XLA_FLAGS"
    r"|TF2_BEHAVIOR|TF_DETERMINISTIC_OPS|TF_ENABLE_(CONTROL_FLOW|COND|WHILE|TENSOR_ARRAY)_V2"
)
# These leave what Keras traces, and XLA's own passes over it, as they are. Only LLVM does less.
QUICK_XLA = "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true"


def load(
    target: Target, source: str | None, cache: bool, quick_compiler: bool
) -> tuple[Framework, Target]:
    """Imports the target into this process, and adds the backend's version to its description."""
    for name in [name for name in os.environ if STRAY_SETTING.fullmatch(name)]:
        del os.environ[name]
    os.environ.update(_environment(target))
    quick_compiler &= target.device == "cpu"
    if quick_compiler:
        os.environ["XLA_FLAGS"] = f"{QUICK_XLA} {os.getenv('XLA_FLAGS', '')}".strip()
    if source:
        sys.path.insert(0, source)
    if cache and target.backend not in sys.modules:
        xla_cache.enable(target)
    try:
        with tempfile.TemporaryDirectory() as home:
            os.environ["KERAS_HOME"] = home  # so that the user's keras.json is not read
            framework = framework_for(target)
            if quick_compiler:
                framework.backend.compile_quickly()
            keras = importlib.import_module(target.package)
    except Exception as error:  # a broken install can raise anything
        why = f"{type(error).__name__}: {core_message(error)}"
        raise BadInput(f"cannot import {target.name}: {why}. Mend that install.") from error
    _require_as_asked(keras, framework, target, source)
    framework.backend.make_exact()
    keras.backend.set_floatx("float32")
    keras.backend.set_epsilon(1e-7)
    keras.backend.set_image_data_format("channels_last")
    framework.keras.show_whole_tracebacks(keras)
    return framework, replace(target, backend_version=framework.backend.version())


def _environment(target: Target) -> dict[str, str]:
    """The variables that make a process import this target."""
    chosen = {
        "KERAS_BACKEND": target.backend,
        "TF_USE_LEGACY_KERAS": str(int(target.package == "tf_keras")),
        "TF_CPP_MIN_LOG_LEVEL": "3",
        # Its default depends on the CPU, and a baseline may come from another machine.
        "TF_ENABLE_ONEDNN_OPTS": "1",
        # Workers share the GPU.
        "TF_FORCE_GPU_ALLOW_GROWTH": "true",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        # The models are tiny and each worker has one core, so thread pools only cost time.
        "TF_NUM_INTRAOP_THREADS": "1",
        "TF_NUM_INTEROP_THREADS": "1",
        "OMP_NUM_THREADS": "1",
    }
    if target.device == "cpu":
        chosen["CUDA_VISIBLE_DEVICES"] = "-1"
        chosen["JAX_PLATFORMS"] = chosen["KERAS_TORCH_DEVICE"] = "cpu"
    return chosen


def _require_as_asked(
    keras: ModuleType, framework: Framework, target: Target, source: str | None
) -> None:
    folder = package_folder(target.package, source)
    if Path(str(keras.__file__)).resolve().parent != folder:
        raise BadInput(
            "another Keras was imported before the one in --keras-src. "
            "Remove that import, which may be in a conftest.py, a plugin or sitecustomize."
        )
    device = framework.backend.device()
    found = Target(target.package, version_in(folder), keras.backend.backend(), device=device)
    if found != replace(target, commit=None, dirty=None, backend_version="", runtimes=()):
        raise BadInput(
            f"{target.name} was asked for, but {found.name} was imported. "
            "Check the install, and that nothing imports Keras before the run."
        )
