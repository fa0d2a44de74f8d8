"""A batch for a user's model: theirs, from `--inputs`, or one made from what the model declares."""

import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rnnconform.case.data import random_input
from rnnconform.reports.errors import BadInput
from rnnconform.reports.text import core_message
from rnnconform.suites.own_model.tools import Tools
from rnnconform.targets.generations import layers_in

ROWS, UNKNOWN_SIZE = 4, 11
MOST_ROWS = 32  # of the user's own; more would only cost time
LIMIT_MB = 2048
Arrays = list[np.ndarray]


@dataclass
class Slot:
    """One input of the model."""

    name: str
    shape: tuple[int | None, ...]
    dtype: str
    vocabulary: int | None = None  # of an Embedding that reads it
    padding: float | None = None  # the value that a layer masks in it

    def __str__(self) -> str:
        return f"{self.name} {self.dtype}{self.shape}"

    def real_steps(self, array: np.ndarray) -> np.ndarray:
        """Which steps are not padding."""
        return (array != self.padding).reshape(*array.shape[:2], -1).any(-1)


def declared(model: Any, tools: Tools) -> tuple[list[Slot], Any]:
    """The model's inputs, and a value with the structure in which it takes them."""
    if symbols := getattr(model, "inputs", None):
        structure = model.input if len(symbols) > 1 or _takes_a_dict(model) else None
        return [
            Slot(each.name, tuple(each.shape), str(getattr(each.dtype, "name", each.dtype)))
            for each in (symbols if structure is None else tools.flatten(structure))
        ], structure
    shape = (model.get_build_config() or {}).get("input_shape")
    if isinstance(shape, list | tuple) and all(isinstance(size, int | None) for size in shape):
        return [Slot("input", tuple(shape), "float32")], None  # a subclassed model that was built
    return [], None


def _takes_a_dict(model: Any) -> bool:
    return isinstance(getattr(model, "input", None), Mapping)


def read(path: Path) -> Any:
    """The array of a .npy file, or the arrays of a .npz file by their names."""
    try:
        if not zipfile.is_zipfile(path):
            return np.load(path, mmap_mode="r", allow_pickle=False)
        with np.load(path, allow_pickle=False) as archive:
            if sum(each.file_size for each in archive.zip.infolist()) > LIMIT_MB << 20:
                raise BadInput(f"{path} holds more than {LIMIT_MB} MB. Give one batch.")
            return {name: np.asarray(archive[name]) for name in archive.files}
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        why = (
            "it is no array of numbers or text"
            if "object" in str(error).lower() or "pickle" in str(error)
            else core_message(error)
        )
        raise BadInput(f"cannot read {path}: {why}. Write it with np.save or np.savez.") from None


def fitted(given: Any, slots: Sequence[Slot]) -> Arrays:
    """The first rows of the user's arrays, in the order and the dtypes of the model's inputs."""
    named = given if isinstance(given, Mapping) else {}
    listed = list(named.values()) or (list(given) if isinstance(given, list | tuple) else [given])
    arrays = [np.asarray(each) for each in listed]
    shown = [f"{name} " for name in named] or [""] * len(arrays)
    sides = f"The model takes {', '.join(map(str, slots))}, and was given " + ", ".join(
        f"{name}{a.dtype}{a.shape}" for name, a in zip(shown, arrays, strict=True)
    )
    if not all(array.ndim and array.size for array in arrays):
        raise BadInput(f"an input is empty, or has no rows. {sides}.")
    if not slots:
        return [_narrowed(array[:MOST_ROWS]) for array in arrays]
    if all(slot.name in named for slot in slots):
        arrays = [np.asarray(named[slot.name]) for slot in slots]
    elif len(slots) > 1 and not all(name.startswith("arr_") for name in named):
        raise BadInput(f"the inputs have other names. {sides}.")
    if len(arrays) != len(slots):
        raise BadInput(f"the number of inputs is wrong. {sides}.")
    rows = slots[0].shape[0] or min(MOST_ROWS, len(arrays[0]))
    for slot, array in zip(slots, arrays, strict=True):
        sizes = zip(slot.shape[1:], array.shape[1:], strict=False)
        fits = array.ndim == len(slot.shape) and all(want in (None, has) for want, has in sizes)
        if not fits or len(array) < rows or len(array) != len(arrays[0]):
            raise BadInput(f"{slot.name} has the wrong shape. {sides}.")
        if not _keeps_its_values(array[:rows], slot.dtype):
            raise BadInput(f"{slot.name} has the wrong dtype. {sides}.")
    return [_cast(array[:rows], slot) for slot, array in zip(slots, arrays, strict=True)]


def _keeps_its_values(array: np.ndarray, dtype: str) -> bool:
    if dtype == "string" or array.dtype.kind not in "biuf":
        return dtype == "string" and array.dtype.kind in "USO"
    return "float" in dtype or np.array_equal(array.astype(dtype), array)


def _narrowed(array: np.ndarray) -> np.ndarray:
    return np.array(array, "float32" if array.dtype.kind == "f" else None)


def _cast(array: np.ndarray, slot: Slot) -> np.ndarray:
    return np.array(array, object if slot.dtype == "string" else slot.dtype)


def shape_for(slot: Slot, slots: Sequence[Slot]) -> tuple[int, ...]:
    """The input's shape, with a size for each that it leaves unknown."""
    rows = next((each.shape[0] for each in slots if each.shape[0]), ROWS)
    return (rows, *(size or UNKNOWN_SIZE for size in slot.shape[1:]))


def marked(slots: Sequence[Slot], model: Any) -> Arrays:
    """Inputs of ones with a different count of zeros in each, to recognise them by."""
    arrays = []
    for number, slot in enumerate(slots, 1):
        array = np.ones(shape_for(slot, slots))
        array[:number, ..., -1:] = 0
        is_text = slot.dtype == "string"
        arrays.append(_sentences(array.shape, model) if is_text else _cast(array, slot))
    return arrays


def made_up(slots: Sequence[Slot], model: Any, seed: int) -> Arrays:
    """Ids within an Embedding's range, and rows of different lengths where the model masks."""
    random, arrays = np.random.default_rng(seed), []
    for slot in slots:
        shape = shape_for(slot, slots)
        if slot.dtype == "string":
            arrays.append(_sentences(shape, model))
            continue
        if slot.vocabulary:
            array = random.integers(min(1, slot.vocabulary - 1), slot.vocabulary, shape)
        elif "float" not in slot.dtype or slot.shape[1:] == (None,):  # labels or flags
            array = random.integers(1, 3, shape)
        else:
            array = random_input(random, *shape)
        if slot.padding is not None and len(shape) > 1:
            shares = np.resize([0.6, 1, 0.3, 0.8], shape[0])
            lengths = np.maximum(1, (shares * shape[1]).astype(int))
            array[np.arange(shape[1]) >= lengths[:, None]] = slot.padding
        arrays.append(_cast(array, slot))
    return arrays


def _sentences(shape: tuple[int, ...], model: Any) -> np.ndarray:
    knowing = [layer for layer in layers_in(model) if hasattr(layer, "get_vocabulary")]
    words = np.resize([*(knowing[0].get_vocabulary()[2:50] if knowing else []), "word"], 64)
    texts = [" ".join(words[i % 32 :][: 2 + i % 5]) for i in range(int(np.prod(shape)))]
    return np.array(texts, object).reshape(shape)
