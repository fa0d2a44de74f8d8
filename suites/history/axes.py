"""The axes of the `history` suite, and the sequences of steps that plans use."""

from collections.abc import Sequence

from rnnconform.define import Axis, SequenceAxis, flag
from rnnconform.suites.layers.axes import LayerCase

# `History` in subject.py has a method for each, which says what it does.
STEPS = (
    *("plain", "masked", "state", "training", "resized", "attached", "shared", "raises"),
    *("weights", "fit", "freeze", "thaw", "predict", "nan", "reset", "sibling"),
)
TOUR = "+".join([*STEPS[1:], "training"])
# What needs a step twice, or three steps in order.
EACH_CALL_TWICE = "training+training+resized+resized+training+masked+masked+state+state+reset"
LONGER_STORIES = (
    "fit+freeze+fit+thaw+fit",
    "predict+weights+predict+fit+predict",
    EACH_CALL_TWICE,
)


def with_every_pair(steps: Sequence[str]) -> list[str]:
    """Short sequences in which each step comes first, and comes straight after each other step.

    They are the halves of the rows of a Williams square, which needs an even number of steps.
    """
    count, half = len(steps), len(steps) // 2
    zigzag = [(i + 1) // 2 if i % 2 else -(i // 2) for i in range(count)]
    rows = [[steps[(first + offset) % count] for offset in zigzag] for first in range(count)]
    return ["+".join(part) for row in rows for part in (row[: half + 1], row[half:])]


class HistoryCase(LayerCase):
    """Some uses of one layer, and then a plain call. `mask` is that of the masked steps."""

    mode = LayerCase.mode.having()
    values = LayerCase.values
    layer = LayerCase.layer.having("simple", "gru", "lstm", "stack", "custom", "conv1d")
    bidirectional = LayerCase.bidirectional.having("no", "concat")
    return_sequences = flag()
    return_state = flag()
    go_backwards = flag()
    unroll = flag()
    stateful = flag()
    mask = Axis(("holes",))
    mask_source = Axis(("argument",))
    dropout = Axis(("none", "both"), {"layer": layer.but("custom")})
    sizes = LayerCase.sizes.having()
    history = SequenceAxis(("plain", TOUR, *LONGER_STORIES, *with_every_pair(STEPS)), steps=STEPS)
