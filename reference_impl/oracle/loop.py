"""A cell run over time, and two directions merged."""

from dataclasses import dataclass

import autograd.numpy as np

from rnnconform.reference_impl.oracle.activations import Array
from rnnconform.reference_impl.oracle.cells import States, Step


@dataclass
class Scan:
    """The sequence and its mask are in processing order."""

    sequence: Array
    last: Array
    states: States
    mask: Array | None


def select(keep: Array, new: Array, old: Array) -> Array:
    """`new` where `keep`, which spans the leading axes, and `old` elsewhere."""
    keep = np.reshape(keep, keep.shape + (1,) * (np.ndim(new) - keep.ndim))
    return np.where(np.broadcast_to(keep, np.shape(new)), new, old)


def scan(
    step: Step,
    x: Array,
    states: States,
    mask: Array | None = None,
    *,
    go_backwards: bool = False,
    zero_output_for_mask: bool = False,
) -> Scan:
    """At a masked step the states carry and the previous output, at first zero, repeats."""
    if go_backwards:
        x, mask = x[:, ::-1], None if mask is None else mask[:, ::-1]
    outputs: list[Array] = []
    for t in range(x.shape[1]):
        output, new = step(x[:, t], states)
        if mask is not None:
            output = select(mask[:, t], output, outputs[-1] if outputs else 0.0)
            new = [select(mask[:, t], *pair) for pair in zip(new, states, strict=True)]
        outputs.append(output)
        states = new
    sequence = np.stack(outputs, axis=1)
    if zero_output_for_mask and mask is not None:
        sequence = select(mask, sequence, 0.0)
    return Scan(sequence, outputs[-1], states, mask)


def merge(mode: str | None, forward: Array, backward: Array) -> list[Array]:
    """The outputs of a bidirectional layer, from two that are both in input order."""
    match mode:
        case "concat":
            return [np.concatenate([forward, backward], axis=-1)]
        case "sum":
            return [forward + backward]
        case "mul":
            return [forward * backward]
        case "ave":
            return [(forward + backward) / 2]
        case None:
            return [forward, backward]
    raise ValueError(f"unknown merge mode {mode!r}")
