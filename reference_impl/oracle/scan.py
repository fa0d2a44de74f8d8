"""A cell's step, run over time."""

from collections.abc import Callable
from dataclasses import dataclass

import autograd.numpy as np

from rnnconform.reference_impl.oracle.arrays import Array, select
from rnnconform.reference_impl.oracle.cells import States, Step


@dataclass
class Scan:
    """The outputs and their mask, in the order of processing, and the final states."""

    sequence: Array  # (batch, time, ...)
    mask: Array | None
    states: States

    @property
    def last(self) -> Array:
        """The output of the last step that was processed."""
        return self.sequence[:, -1]

    @property
    def zeroed(self) -> Array:
        """The sequence with zeros at its masked steps."""
        return self.sequence if self.mask is None else select(self.mask, self.sequence, 0.0)


def repeat_output(previous_output: Array, states: States) -> Array:
    """A masked step repeats the previous output. Before the first real step, that is zero."""
    return previous_output


def scan(
    step: Step,
    x: Array,
    states: States,
    mask: Array | None = None,
    go_backwards: bool = False,
    masked_output: Callable[[Array, States], Array] = repeat_output,
) -> Scan:
    """Runs the step over axis 1 of `x`. A masked step leaves the states as they were."""
    if go_backwards:
        x = x[:, ::-1]
        mask = None if mask is None else mask[:, ::-1]
    outputs: list[Array] = []
    for t in range(x.shape[1]):
        output, new_states = step(x[:, t], states)
        if mask is not None:
            previous = outputs[-1] if outputs else np.zeros(output.shape, output.dtype)
            output = select(mask[:, t], output, masked_output(previous, states))
            pairs = zip(new_states, states, strict=True)
            new_states = [select(mask[:, t], new, old) for new, old in pairs]
        outputs.append(output)
        states = new_states
    return Scan(np.stack(outputs, axis=1), mask, states)
