"""Fetches releases of Keras into the cache for `--on`, and leaves the environment alone."""

import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import replace
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from rnnconform.options import Options
from rnnconform.reports.errors import BadInput, one_of
from rnnconform.targets import xla_cache
from rnnconform.targets.discovery import BACKENDS, package_folder, version_in

RELEASE = re.compile(r"\d+\.\d+\.\d+(?:(?:a|b|rc|\.dev)\d+)?")
FETCH_SECONDS = 300


def options_on(spec: str, options: Options) -> Options:
    """The options for one `--on`, which is VERSION[:BACKEND] or tf_keras, with its subfolder."""
    release, _, backend = (part.strip() for part in spec.lower().partition(":"))
    release = release.removeprefix("v").replace("tf-keras", "tf_keras")
    backend = one_of("backend", backend or options.backend or "tensorflow", BACKENDS)
    if release != "tf_keras" and not RELEASE.fullmatch(release):
        raise BadInput(f"--on {spec} names no release. Write 3.16.0, 3.16.0:jax or tf_keras.")
    if not find_spec(backend):
        raise BadInput(f"--on {spec} needs {backend}, which is not installed. Install it first.")
    package = "tf_keras" if release == "tf_keras" else "keras"
    name = release if backend == "tensorflow" else f"{release}-{backend}"
    source = _source(package, release)
    return replace(
        options, keras=package, backend=backend, keras_src=source, out=Path(options.out, name)
    )


def _source(package: str, release: str) -> Path | None:
    """The folder of the release. None if it is the one that is installed."""
    with suppress(BadInput):
        if release in ("tf_keras", version_in(package_folder(package, None))):
            return None
    if package == "tf_keras":  # each release of which belongs to one of TensorFlow
        release = ".".join([*metadata.version("tensorflow").split(".")[:2], "*"])
    folder = xla_cache.root() / "releases" / f"{package}-{release.rstrip('.*')}"
    if not folder.is_dir():
        _fetch(f"{package}=={release}", folder)
    return folder


def _fetch(requirement: str, folder: Path) -> None:
    if find_spec("pip"):
        installer = [sys.executable, "-m", "pip", "install", "--retries=1"]
    elif uv := shutil.which("uv"):
        installer = [uv, "pip", "install", f"--python={sys.executable}", "--compile-bytecode"]
    else:
        raise BadInput(f"--on needs pip or uv to fetch {requirement}. Install one of them.")
    print(f"Fetching {requirement}", file=sys.stderr)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as draft:
            target = Path(draft, "release")
            words = ["--quiet", "--no-deps", "--only-binary=:all:", f"--target={target}"]
            done = subprocess.run(
                [*installer, *words, requirement], capture_output=True, timeout=FETCH_SECONDS
            )
            if done.returncode == 0 and not folder.is_dir():  # another run may have been quicker
                target.rename(folder)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BadInput(f"cannot fetch {requirement} into {folder.parent}: {error}") from None
    if done.returncode:
        raise BadInput(
            f"cannot fetch {requirement}. There is no such release, or the package index cannot "
            f"be reached. `pip download --no-deps '{requirement}'` shows which."
        )
