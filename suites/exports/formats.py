"""The formats that Keras exports, what each needs, and who is to blame when one fails."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from rnnconform.case.blame import Raised
from rnnconform.define import Invalid, Snippets, when
from rnnconform.reports.results import Target, is_release_in

RUNTIMES = Snippets(__file__, "runtimes")
CONVERTERS = ("/tf2onnx/", "/tensorflow/lite/", "/jax2onnx/", "/jax2tf/", "/torch/onnx/")


class Format(NamedTuple):
    """One format."""

    argument: str  # of model.export
    file: str
    releases: str  # of Keras that have it
    needs: dict[str, tuple[str, ...]]  # the packages, by each backend on which it is tested


FORMATS = {
    "saved_model": Format(
        "tf_saved_model", "model", "", {"tensorflow": (), "jax": ("tensorflow",)}
    ),
    "onnx": Format(
        "onnx",
        "model.onnx",
        ">=3.8",
        {"tensorflow": ("tf2onnx", "onnxruntime"), "torch": ("onnxscript", "onnxruntime")},
    ),
    "litert": Format("litert", "model.tflite", ">=3.13", {"tensorflow": ("ai-edge-litert",)}),
}


def _lacks_the_format(name: str, target: Target) -> bool:
    return not is_release_in(target, FORMATS[name].releases)


def _lacks_a_package(name: str, backend: str, target: Target) -> bool:
    installed = {each.split()[0] for each in target.runtimes}
    is_offered = target.backend == backend and not _lacks_the_format(name, target)
    return is_offered and not installed >= set(FORMATS[name].needs[backend])


def _is_untested(name: str, target: Target) -> bool:
    return target.backend not in FORMATS[name].needs


def format_constraints() -> Iterator[Invalid]:
    """Rules out each `format` on the targets that cannot write it or run it."""
    for name, each in FORMATS.items():
        chosen = when(format=name)
        yield Invalid(f"this Keras cannot export {name}", chosen, partial(_lacks_the_format, name))
        yield Invalid(
            f"{name} is not tested on this backend",
            chosen,
            partial(_is_untested, name),
            is_gap=True,
        )
        for backend, packages in each.needs.items():
            how = '".[export]"' if backend == "tensorflow" else " ".join(packages)
            reason = f"{name} needs {' and '.join(packages)}, which `pip install {how}` gives"
            yield Invalid(reason, chosen, partial(_lacks_a_package, name, backend), is_gap=True)


def export_arguments(name: str, generation: int) -> dict[str, object]:
    """What `model.export` takes after the path. Keras 2 writes only a SavedModel."""
    return {} if generation == 2 else {"format": FORMATS[name].argument, "verbose": False}


@contextmanager
def telling_the_converter_apart() -> Iterator[None]:
    """An export that fails inside a converter has the stage `convert`, and else it is Keras's."""
    try:
        yield
    except Raised as raised:
        files = [frame.filename for frame in traceback.extract_tb(raised.error.__traceback__)]
        ours = max((i for i, file in enumerate(files) if "/keras/src/" in file), default=0)
        if any(converter in file for file in files[ours:] for converter in CONVERTERS):
            raised.symptom.stage = "convert"
            raised.symptom.message = raised.symptom.message or "(no message)"
        raise
