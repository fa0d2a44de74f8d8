"""Compares gradients with finite differences, which need no reference."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rnnconform.suites.own_cell.subject import Own

Outputs = Callable[[np.ndarray], Sequence[np.ndarray]]


def expect_slopes(model: Own, outputs_for: Outputs) -> None:
    """Along one random direction, the gradient by the input and by each weight is the slope."""
    computing = "rnn.cell" if model.made.has_cell else "rnn"
    is_precise = model.value(f"{computing}.compute_dtype") == "float64"
    step, slack = (1e-6, 1e-4) if is_precise else (3e-3, 2e-2)
    is_float = [y.dtype.kind == "f" for y in model.components(model.value("result['parts']"))]
    assign = model.value(f"lambda w, value: {model.keras.assign.format('w', 'value')}")

    def total(x: np.ndarray) -> float:
        outputs = zip(outputs_for(x), is_float, strict=True)
        return sum(np.sin(y.astype(float)).sum() for y, counts in outputs if counts)

    def total_after(move: np.ndarray, weight: Any) -> float:
        if weight is None:
            return total(model.x + move)
        value = np.array(weight.numpy())
        assign(weight, value + move)
        try:
            return total(model.x)
        finally:
            assign(weight, value)

    middle, random = total(model.x), np.random.default_rng(model.seed)
    for i, weight in enumerate([None, *model.value("weights")]):
        shape = model.x.shape if weight is None else tuple(weight.shape)
        direction = random.choice([-1, 1], shape) / np.sqrt(np.prod(shape))
        slopes = [(total_after(h * direction, weight) - middle) / h for h in (step, -step)]
        # At a kink the two slopes differ, and anything between them is right.
        margin = slack * (1 + max(map(abs, slopes)))
        model.program.bind("direction", direction)
        model.program.bind("limits", np.array([min(slopes) - margin, max(slopes) + margin]))
        gradient = f"result['gradients'][{i}]"
        slope = (
            f"(0 if {gradient} is None else ({model.backend.numpy}({gradient}) * direction).sum())"
        )
        name = "input" if weight is None else weight.name.lower()
        within = f"limits[0] <= {slope} <= limits[1]"
        model.expect.true(f"gradient of {name}", within, "is wrong", "gradients")
