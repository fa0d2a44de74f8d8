"""The loss of a user's model, on made-up targets that suit it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rnnconform.suites.own_model.tools import Tools

STAND_IN = "The model has no loss that could be used, so mean squared error stands in for it."


class Scorer:
    """Gives the same targets to every run, with zeros at any steps that a run has added."""

    def __init__(
        self, model: Any, outputs: Any, masks: Sequence[Any], tools: Tools, notes: list[str]
    ) -> None:
        self.model, self.tools = model, tools
        self.arrays = [tools.numpy(each) for each in tools.flatten(outputs)]
        self.masks = masks
        named = [_name_of(loss) for loss in tools.flatten(getattr(model, "loss", None)) if loss]
        self.is_own = bool(named)
        unmasked = tools.rebuilt(outputs, [tools.tensor(array) for array in self.arrays])
        # A loss of the user's own does not say what it takes, so it is tried with class ids too.
        for names in named, ["sparse"]:
            self.targets = self._targets(names)
            try:
                if self.is_own and np.isfinite(self(unmasked)):
                    return
            except Exception:
                continue
        self.is_own, self.targets = False, self._targets([])
        notes.append(STAND_IN)

    def __call__(self, outputs: Any, pads_in_front: bool = False) -> float:
        """The loss without any penalties, which count the padding by design."""
        tools, tensors, targets = self.tools, self.tools.flatten(outputs), []
        for target, before, now in zip(self.targets, self.arrays, tensors, strict=True):
            added = np.subtract(tuple(now.shape), before.shape)[: target.ndim]
            if target.shape == before.shape[: target.ndim]:
                widths = [(size, 0) if pads_in_front else (0, size) for size in added]
                target = np.pad(target, widths) if widths else target
            targets.append(tools.tensor(target))
        if not self.is_own:
            squared_error = tools.keras.losses.MeanSquaredError()
            pairs = zip(targets, tensors, self.arrays, strict=True)
            return sum(float(squared_error(y, p)) for y, p, a in pairs if a.ndim and is_float(a))
        total = self.model.compute_loss(None, tools.rebuilt(outputs, targets), outputs)
        return float(total) - sum(float(np.sum(tools.numpy(each))) for each in self.model.losses)

    def _targets(self, names: Sequence[str]) -> list[np.ndarray]:
        random, targets = np.random.default_rng(0), []
        for i, (output, mask) in enumerate(zip(self.arrays, self.masks, strict=True)):
            name = names[min(i, len(names) - 1)] if names else ""
            classes = output.shape[-1] if output.ndim else 1
            ids = random.integers(min(1, classes - 1), classes, output.shape[:-1])
            if "ctc" in name:
                targets.append(ids[:, : max(1, ids.shape[1] // 4)].astype("int32"))
                continue
            target = random.integers(0, 2, output.shape)
            if "sparse" in name:
                target = ids
            elif "categorical" in name:
                target = ids[..., None] == np.arange(classes)
            if mask is not None and mask.shape == target.shape[: mask.ndim]:
                target[~mask] = 0
            targets.append(np.asarray(target, "float32"))
        return targets


def is_float(array: np.ndarray) -> bool:
    """Also true of bfloat16, which NumPy counts as no kind of number."""
    return "float" in array.dtype.name


def _name_of(loss: Any) -> str:
    return str(loss if isinstance(loss, str) else getattr(loss, "__name__", type(loss))).lower()
