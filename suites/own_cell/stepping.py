"""Steps a user's cell by hand: eager calls of the cell itself, in the oracle's loop."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from rnnconform.case.blame import blaming
from rnnconform.case.subject import Subject
from rnnconform.reference_impl.oracle.cells import States
from rnnconform.reference_impl.oracle.scan import scan


def takes(function: Callable[..., Any], argument: str) -> bool:
    """Whether the function can be given this keyword argument."""
    return bool({argument, "kwargs"} & inspect.signature(function).parameters.keys())


def components_of(subject: Subject[Any], value: Any) -> list[np.ndarray]:
    """The tensors inside any value, as arrays."""
    flatten = subject.value(f"lambda value: {subject.backend.components.format('value')}")
    to_numpy = subject.value(subject.backend.numpy)
    return [to_numpy(part) for part in flatten(value)]


class Stepper:
    """One cell, which may have composite states and outputs."""

    def __init__(self, subject: Subject[Any], cell: Any, is_composite: bool) -> None:
        self.subject, self.cell, self.is_composite = subject, cell, is_composite
        self.tensor = subject.value(subject.backend.tensor)

    def initial_state(self, rows: int) -> Any:
        """The state that the docs of Keras's RNN say a cell starts from."""
        cell = self.cell
        with blaming("stepping by hand"):
            if make := getattr(cell, "get_initial_state", None):
                offered = {"inputs": None, "batch_size": rows, "dtype": cell.compute_dtype}
                wanted = inspect.signature(make).parameters
                state = make(**{name: value for name, value in offered.items() if name in wanted})
            else:
                sizes = (
                    cell.state_size
                    if isinstance(cell.state_size, list | tuple)
                    else [cell.state_size]
                )
                shapes = [(rows, *np.ravel(size)) for size in sizes]
                state = [self.tensor(np.zeros(shape, cell.compute_dtype)) for shape in shapes]
        is_bare = hasattr(state, "dtype") and not self.subject.backend.is_composite(state)
        return [state] if is_bare else state

    def sequence(
        self,
        x: np.ndarray,
        mask: np.ndarray | None,
        backwards: bool = False,
        training: bool = False,
    ) -> list[np.ndarray]:
        """Each component of the output sequence, in the input's order and zero where masked."""
        start = self.initial_state(len(x))
        shapes: list[tuple[int, ...]] = []  # of the components of one step's output

        def step(x: np.ndarray, states: States) -> tuple[np.ndarray, States]:
            outputs, states = self.step(x, states, start, training)
            shapes[:] = [y.shape[1:] for y in outputs]
            return np.concatenate([y.reshape(len(x), -1) for y in outputs], 1), states

        with blaming("stepping by hand"):
            sequence = scan(step, x, components_of(self.subject, start), mask, backwards).zeroed
        ends = np.cumsum([int(np.prod(shape)) for shape in shapes])
        pieces = np.split(sequence[:, ::-1] if backwards else sequence, ends[:-1], axis=2)
        return [y.reshape(*x.shape[:2], *shape) for y, shape in zip(pieces, shapes, strict=True)]

    def step(
        self, x: np.ndarray, states: States, like: Any, training: bool = False
    ) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """The components of one step's output and state. `like` is a state of the cell's own."""
        subject = self.subject
        rebuild = subject.value(
            f"lambda like, parts: {subject.backend.rebuilt.format('like', 'parts')}"
        )
        pairs = zip(states, components_of(subject, like), strict=True)
        state = rebuild(like, [self.tensor(now.astype(first.dtype)) for now, first in pairs])
        output, state = self._call(self.tensor(x.astype(self.cell.compute_dtype)), state, training)
        return components_of(subject, output), components_of(subject, state)

    def _call(self, x: Any, state: Any, training: bool) -> tuple[Any, Any]:
        if self.is_composite:  # Keras 3's __call__ takes only tensors
            call_cell = self.subject.value("own.cells.call_cell")
            return call_cell(self.cell, x, state, training or None, None)
        if training and takes(self.cell.call, "training"):
            return self.cell(x, state, training=True)
        return self.cell(x, state)
