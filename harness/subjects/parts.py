"""Layers as recipes: the text that makes one in Keras, beside the oracle's account of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import autograd.numpy as np

from rnnconform.reference_impl.oracle import cells, loop
from rnnconform.reference_impl.oracle.activations import Array
from rnnconform.subject import Mistakes

Arguments = Mapping[str, Any]


class Code(str):
    """An argument that is program text, and so is not quoted."""

    __repr__ = str.__str__


def spell(constructor: str, arguments: Arguments) -> Code:
    return Code(f"{constructor}({', '.join(f'{k}={v!r}' for k, v in arguments.items())})")


@dataclass
class Weight:
    name: str
    shape: tuple[int, ...]
    initial: Array | None = None  # its value before training, where that is not random
    penalty: Callable[[Array], Array] | None = None
    constraint: Callable[[Array], Array] | None = None


@dataclass
class Flow:
    """What passes between layers. Each reads the first output, and its mask."""

    outputs: list[Array]
    masks: list[Array | None]
    states: Sequence[Array] | None = None  # the initial ones on the way in, the final ones after
    penalty: Array = 0.0

    def onward(self, output: Array, mask: Array | None) -> "Flow":
        return replace(self, outputs=[output, *self.outputs[1:]], masks=[mask, *self.masks[1:]])


@dataclass
class Part:
    code: str
    apply: Callable[[Sequence[Array], Flow, Mistakes], Flow]
    weights: Sequence[Weight] = ()
    width: int = 0  # of the first output
    state_shapes: Sequence[tuple[int, ...]] = ()
    state_nest: str = ""  # how Keras wants the states arranged, with {} for each
    # The arguments given to this layer and those inside it, by attribute path.
    settings: Mapping[str, Arguments] = field(default_factory=dict)
    definitions: str = ""  # classes that `code` needs


def masking(value: float) -> Part:
    def apply(weights: Sequence[Array], flow: Flow, mistakes: Mistakes) -> Flow:
        keep = np.any(flow.outputs[0] != value, axis=-1)
        return flow.onward(loop.select(keep, flow.outputs[0], 0.0), keep)

    return Part(f"layers.Masking({'np.inf' if value else ''})", apply)


VOCABULARY = 5


def embeddings(count: int, width: int) -> list[Part]:
    """One embedding, or the parts of a sum of several, which all read the same ids."""

    def lookup(weights: Sequence[Array], flow: Flow, mistakes: Mistakes) -> Flow:
        ids = flow.outputs[0]
        return replace(flow, outputs=[ids, *flow.outputs[1:], weights[0][ids]])

    def add(weights: Sequence[Array], flow: Flow, mistakes: Mistakes) -> Flow:
        ids, *found = flow.outputs
        return replace(flow, outputs=[sum(found)], masks=[ids != 0])

    table = [Weight("embeddings", (VOCABULARY, width))]
    code = f"layers.Embedding({VOCABULARY}, {width}, mask_zero=True)"
    if count == 1:
        return [Part(code, lambda w, flow, m: add(w, lookup(w, flow, m), m), table)]
    return [*[Part(code, lookup, table)] * count, Part("layers.Add()", add)]


def pooling() -> Part:
    def apply(weights: Sequence[Array], flow: Flow, mistakes: Mistakes) -> Flow:
        x, mask = flow.outputs[0], flow.masks[0]
        mask = np.ones(x.shape[:2], bool) if mask is None else mask
        return flow.onward(loop.select(mask, x, 0.0).sum(1) / mask.sum(1)[:, None], None)

    return Part("layers.GlobalAveragePooling1D()", apply)


def next_rnn(features: int, units: int) -> Part:
    def apply(weights: Sequence[Array], flow: Flow, mistakes: Mistakes) -> Flow:
        x, step = flow.outputs[0], cells.simple(cells.gates(1, *weights))
        return flow.onward(
            loop.scan(step, x, [np.zeros((len(x), units))], flow.masks[0]).last, None
        )

    shapes = {"kernel": (features, units), "recurrent_kernel": (units, units), "bias": (units,)}
    return Part(f"layers.SimpleRNN({units})", apply, [Weight(*each) for each in shapes.items()])


def split(weights: Sequence[Array], counts: Sequence[int]) -> list[Sequence[Array]]:
    ends = np.cumsum(counts)
    return [weights[end - count : end] for count, end in zip(counts, ends, strict=True)]
