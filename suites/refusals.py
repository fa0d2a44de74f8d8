"""Checks that invalid use raises, and leaves the layer as it was."""

from rnnconform.space import when
from rnnconform.subjects.misuse import CALLED, MISUSE, WRONG_ARGUMENTS
from rnnconform.subjects.network import Network
from rnnconform.suite import conformance
from rnnconform.suites.against_oracle import expect_outputs


def wrong_call(s: Network) -> str:
    def ones(*shape: int, dtype: str = "float32") -> str:
        return f"{s.backend.tensor}(np.ones({shape}, {dtype!r}))"

    rows, steps, *step = s.data.x.shape
    shapes, nest = s.parts["rnn"].state_shapes, s.parts["rnn"].state_nest
    right = [ones(rows, *shape) for shape in shapes]
    wide = [ones(rows, *shape[:-1], shape[-1] + 1) for shape in shapes]
    arguments = {
        "low_rank": ones(rows, *step),
        "high_rank": ones(rows, steps, 2, *step),
        "features": ones(rows, steps, *step[:-1], step[-1] + 1),
        "state_size": f"inputs[0], initial_state={nest.format(*wide)}",
        "state_count": f"inputs[0], initial_state=2 * {nest.format(*right)}",
        "short_mask": f"inputs[0], mask={ones(rows, steps - 1, dtype='bool')}",
        "long_mask": f"inputs[0], mask={ones(rows, steps + 1, dtype='bool')}",
        "mask_rows": f"inputs[0], mask={ones(rows + 1, steps, dtype='bool')}",
        "one_row": ones(1, steps, *step),
        "more_rows": ones(rows + 1, steps, *step),
    }
    return f"rnn({arguments[str(s.case['misuse'])]})"


@conformance(MISUSE, needs=CALLED, main=True)
def wrong_call_is_refused(s: Network) -> None:
    s.build()
    # Keras leaves most shapes for the backend's operations to check.
    refusals = ["ValueError", *s.backend.shape_errors]
    if s.case["misuse"] in ("low_rank", "short_mask"):  # an axis or a step is missing
        refusals.append("IndexError")
    s.expect_refusal(f"call with {s.case['misuse']}", wrong_call(s), refusals)
    if not s.evidence:
        s.do("after = forward(inputs)['outputs']", "next call")
        expect_outputs(s, "after", lambda r: r.first.outputs, "next call")


@conformance(MISUSE, needs=when(misuse=tuple(WRONG_ARGUMENTS)), main=True)
def wrong_argument_is_refused(s: Network) -> None:
    """By Keras itself, and not by accident further on."""
    misuse = str(s.case["misuse"])
    left_to_tensorflow = "mask" in misuse and s.keras.generation == 2
    exception = "InvalidArgumentError" if left_to_tensorflow else "ValueError"
    s.expect_refusal(misuse, WRONG_ARGUMENTS[misuse], [exception])
