"""How two arrays may differ, and by how much."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from rnnconform.reports.results import Symptom

DRIFT_MARGIN = 32  # times the reference's own error in float32
LARGEST_DRIFT = 0.01  # of an array's largest element; more would let a real fault pass
FINGERPRINT_SUMS = 16
SMALLEST_NOISE = 1e-7  # above the rounding of a stored sum


@dataclass(frozen=True)
class Tolerance:
    """The largest |got - expected| / (1 + |expected|) that passes."""

    values: float
    gradients: float

    @property
    def loss(self) -> float:
        return max(self.values, TOLERANCES["float32"].values)  # Keras may average it in float32


# Rounding stays at least five times below these, and the smallest real fault seen moved a value
# by 7e-3. So float32 and float64 judge meaning; half precision judges dtypes and rough values.
TOLERANCES = {
    "float64": Tolerance(1e-9, 1e-7),
    "float32": Tolerance(1e-5, 1e-4),
    "float16": Tolerance(2e-2, 1e-1),
    "bfloat16": Tolerance(1e-1, 5e-1),
}


def drift_of(precise: Any, rounded: Any) -> float:
    """How far float32 may be from a value, given the reference's own result in float32.

    Another order of the same arithmetic errs by about as much, but not in the same elements.
    """
    precise, rounded = np.asarray(precise, float), np.asarray(rounded, float)
    if precise.shape != rounded.shape or not np.isfinite([precise, rounded]).all():
        return 0.0
    error, size = (np.abs(each).max(initial=0) for each in (precise - rounded, precise))
    return float(min(DRIFT_MARGIN * error, LARGEST_DRIFT * size))


def difference(got: Any, expected: Any, tolerance: float, drift: float = 0) -> Symptom | None:
    """None if they agree, after each element is allowed `drift`. The caller names the symptom."""
    if got is None or expected is None:
        if got is expected:
            return None
        if got is None:
            return Symptom("", "absent", message="is missing")
        return Symptom("", "unwanted", message="should not exist")
    got, expected = np.asarray(got).astype(float), np.asarray(expected).astype(float)
    if got.shape != expected.shape:
        shapes = {"got": str(got.shape), "expected": str(expected.shape)}
        return Symptom("", "shape", message="has the wrong shape", **shapes)  # type: ignore[arg-type]
    with np.errstate(invalid="ignore"):
        errors = np.maximum(np.abs(got - expected) - drift, 0) / (1 + np.abs(expected))
    if (errors <= tolerance).all():
        return None
    finite = bool(np.isfinite(errors).all())
    errors = np.nan_to_num(errors, nan=9.0, posinf=9.0)
    at = tuple(map(int, np.unravel_index(errors.argmax(), errors.shape)))
    grid, terms_of_a_sum = np.atleast_2d(errors), math.ceil(got.size / FINGERPRINT_SUMS)
    return Symptom(
        "",
        "values" if finite else "nan",
        message=f"is {'wrong' if finite else 'not finite'}" + (f" at {list(at)}" if at else ""),
        size=float(errors.max()) if finite else None,
        got=f"{got[at]:.6g}",
        expected=f"{expected[at]:.6g}",
        errors=grid.reshape(*grid.shape[:2], -1).max(-1)[:8, :12].round(4).tolist(),
        excerpt=_excerpt(got, expected, errors > tolerance),
        fingerprint=_fingerprint(got),
        noise=max(tolerance + drift, SMALLEST_NOISE) * math.sqrt(terms_of_a_sum),
    )


def reproduces(imitated: Any, got: Any, tolerance: float, drift: float = 0) -> bool:
    """Whether a reference that makes a mistake gives what Keras gave, NaNs included.

    How far a NaN spreads depends on the order of the arithmetic. So where the imitation has one
    Keras may have anything, as long as it has one somewhere, and none anywhere else.
    """
    if imitated is None or got is None or np.shape(imitated) != np.shape(got):
        return imitated is got
    imitated, got = np.asarray(imitated).astype(float), np.asarray(got).astype(float)
    clean = np.isfinite(imitated)
    if not clean.all() and np.isfinite(got).all():
        return False
    return not difference(got[clean], imitated[clean], tolerance, drift)


def _excerpt(got: np.ndarray, expected: np.ndarray, is_wrong: np.ndarray) -> list[str]:
    if not got.ndim:
        return []
    *row, column = np.argwhere(is_wrong)[0].tolist()
    start = max(column - 2, 0)
    end = min(start + 5, got.shape[-1])
    index = ", ".join([*map(str, row), f"{start}:{end}"])
    return [
        f"{name:8} [{index}] = " + " ".join(f"{x:10.6g}" for x in array[tuple(row)][start:end])
        for name, array in [("got", got), ("expected", expected)]
    ]


def _fingerprint(seen: np.ndarray) -> list[float]:
    """A few sums that a baseline can keep in place of the whole array.

    arcsinh makes a change count as the tolerance does: in proportion, once a value is large.
    Random signs keep the changes of several elements from cancelling.
    """
    values = np.nan_to_num(np.arcsinh(seen.ravel()), nan=1e3, posinf=2e3, neginf=3e3)
    # NumPy keeps the stream of RandomState the same in every release.
    values *= np.random.RandomState(0).uniform(0.5, 1, values.size)
    values *= np.random.RandomState(1).choice([-1, 1], values.size)
    return np.bincount(np.arange(values.size) % FINGERPRINT_SUMS, values).round(8).tolist()
