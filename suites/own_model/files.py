"""Opens a user's model file. No code that is stored in it is run, and nothing is unpickled."""

import importlib
import json
import re
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rnnconform.reports.errors import BadInput
from rnnconform.reports.text import core_message
from rnnconform.suites.own_model.tools import Tools

MAX_CONFIG_MB = 64
MISSING_NAME = re.compile(r"(?:Could not locate (?:class|function)|Unknown [a-z ]+:) '?([\w.>]+)")


def own_objects(modules: Sequence[str]) -> dict[str, Any]:
    """Imports the modules, and gives what they define, which need not be registered with Keras."""
    found = {}
    for name in modules:
        try:
            module = importlib.import_module(name)
        except Exception as error:
            why = f"{type(error).__name__}: {core_message(error)}"
            raise BadInput(f"importing {name} raises {why}") from None
        for key, value in vars(module).items():
            if callable(value) and not str(getattr(value, "__module__", "")).startswith(
                ("keras", "tf_keras", "tensorflow")
            ):
                found[key] = value
    return found


def stored_config(path: Path) -> Any:
    """The model's config as its file has it, before any Keras has read it."""
    try:
        if path.suffix.lower() != ".keras":
            with importlib.import_module("h5py").File(path, "r") as file:
                return json.loads(file.attrs["model_config"])
        with zipfile.ZipFile(path) as archive:
            if any(name.endswith(".npz") for name in archive.namelist()):
                raise BadInput(
                    f"{path} has NumPy weights, which Keras would unpickle. Save it anew."
                )
            if archive.getinfo("config.json").file_size > MAX_CONFIG_MB << 20:
                raise BadInput(f"the config in {path} is past the limit of {MAX_CONFIG_MB} MB.")
            return json.loads(archive.read("config.json"))
    except (OSError, KeyError, ValueError, RecursionError, zipfile.BadZipFile) as error:
        raise BadInput(
            f"{path} is damaged, or is not a whole model ({core_message(error)}). "
            "Give a file that model.save wrote."
        ) from None


def objects_in(config: Any) -> Iterator[dict[str, Any]]:
    """Each serialized object in a config, at any depth."""
    if isinstance(config, dict):
        if "class_name" in config and isinstance(config.get("config"), dict):
            yield config
        config = list(config.values())
    for item in config if isinstance(config, list) else ():
        yield from objects_in(item)


def load_model(path: Path, config: Any, tools: Tools, notes: list[str]) -> Any:
    """The model, with its loss if that can be loaded too."""
    for each in objects_in(config):  # older releases have no safe mode for .h5 files
        if each["class_name"] == "__lambda__" or each["config"].get("function_type") == "lambda":
            raise BadInput(
                f"{path} holds the code of a Python lambda, which Keras's safe mode does not run. "
                "If you trust the file, load it in a function and check that as MODULE:NAME."
            )
    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder, f"model{path.suffix.lower()}")  # Keras goes by the exact suffix
        link.symlink_to(path.resolve())
        try:
            return tools.keras.models.load_model(str(link), safe_mode=True)
        except Exception as error:
            with_loss = error
        try:
            model = tools.keras.models.load_model(str(link), compile=False, safe_mode=True)
        except Exception as error:
            raise _refusal(path, error) from None
    notes.append(f"The file's loss could not be loaded: {core_message(with_loss)[:160]}")
    return model


def _refusal(path: Path, error: Exception) -> BadInput:
    if names := MISSING_NAME.findall(str(error)):
        return BadInput(
            f"{path} needs {names[-1].rstrip('.')}, which this Keras does not know. "
            "If it is your own, name the module that defines it with --import."
        )
    why = core_message(str(error).rpartition("Exception encountered: ")[2])
    return BadInput(f"this Keras cannot load {path}: {type(error).__name__}: {why}")
