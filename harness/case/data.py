"""Random inputs, weights and masks, chosen so that a fault moves the numbers visibly."""

from collections.abc import Sequence
from contextvars import ContextVar

import numpy as np

PATTERNS = ("right", "left", "holes", "empty_row")
WAVE = (0.5, -0.3, 0.8, 0.2, -0.6, 0.9, -0.4)
# While a script is being written, a case is tried with data that takes less room.
ROUND_NUMBERS = ContextVar("round numbers", default=False)


def mask_pattern(pattern: str | None, rows: int, steps: int) -> np.ndarray:
    """A mask whose rows differ, and which does not read the same backwards."""
    step, row = np.arange(steps), np.arange(rows)[:, None]
    right = step < np.maximum(steps - np.choose(row % 3, [2, 0, 1]), 1)
    match pattern:
        case "right":
            return right
        case "left":
            return right[:, ::-1].copy()
        case "holes":
            return np.choose(row % 3, [step != 1, step != 0, (step % 2 == 0) & (step < steps - 1)])
        case "empty_row":
            return right & (row != rows - 1)
    return np.ones((rows, steps), bool)


def varied_mask(
    random: np.random.Generator, pattern: str | None, rows: int, steps: int
) -> np.ndarray:
    """The pattern, with rows of any length, as real data has them."""
    mask = mask_pattern(pattern, rows, steps)
    lengths = np.where(mask.all(axis=1), steps, random.integers(1, steps, rows))
    kept = np.arange(steps) < lengths[:, None]
    if pattern == "holes":
        return mask & (random.permuted(kept, axis=1) | (np.arange(steps) == 2))
    return mask & (kept[:, ::-1] if pattern == "left" else kept)


def random_input(random: np.random.Generator, *shape: int) -> np.ndarray:
    """Numbers of order one, never zero, and exact in every float type."""
    drawn = random.integers(4, 40, shape) * random.choice([-1, 1], shape) / 32
    return wave(*shape) * np.sign(drawn.sum() or 1) if ROUND_NUMBERS.get() else drawn


def random_weight(random: np.random.Generator, shape: Sequence[int]) -> np.ndarray:
    """Numbers that keep a gate's input of order one, and are short enough for a script."""
    scale = min(1, 1.3 / np.sqrt(np.prod(shape[:-1])))
    drawn = (random.uniform(-1, 1, tuple(shape)) * scale).round(4)
    return wave(*shape) if ROUND_NUMBERS.get() else drawn


def wave(*shape: int) -> np.ndarray:
    """Round numbers, never zero, that a script can make in one line."""
    return np.resize(WAVE, shape)
