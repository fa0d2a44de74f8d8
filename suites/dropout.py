"""Checks of dropout in training."""

import math

import numpy as np

from rnnconform.space import when
from rnnconform.subjects.cell_recipes import DROPOUT_SEED
from rnnconform.subjects.dropout import DROPOUT, RATES, ROWS, Dropped
from rnnconform.subjects.wrappers import WRAPPER_DROPOUT, WrappedDropped
from rnnconform.suite import conformance
from rnnconform.suites.against_oracle import expect_outputs

FALSE_ALARM = 1e-9  # of one comparison of rates; a run makes fewer than a thousand


def expect_some_masks(s: Dropped, outputs: str, stage: str) -> None:
    for i, (candidates, _) in enumerate(s.candidates):
        nearest = candidates[s.nearest(i, s.array(f"{outputs}[{i}]"))]
        rows = f"{s.backend.numpy}({outputs}[{i}]).reshape({ROWS}, -1)"
        s.expect_among("dropped output", rows, candidates, nearest, stage)


def differ(s: Dropped, first: str, second: str) -> str:
    # By chance alone, two draws of a thousand rows agree less often than once in 1e200.
    return f"not np.allclose({s.backend.numpy}({first}), {s.backend.numpy}({second}), 1e-4, 1e-4)"


@conformance(DROPOUT, WRAPPER_DROPOUT, main=True)
def dropout_masks(s: Dropped) -> None:
    """Each row is explained by masks that hold across steps, at the stated rate."""
    s.run()
    expect_some_masks(s, "result['outputs']", "call")
    for i, (_, keeps) in enumerate(s.candidates if not s.evidence else ()):
        chosen = s.nearest(i, s.array(f"result['outputs'][{i}]"))
        for kind, keep in keeps.items():
            draws = keep[chosen].size
            margin = math.sqrt(math.log(2 / FALSE_ALARM) / (2 * draws))  # Hoeffding's bound
            s.program.bind("rate", np.float64(1 - keep[chosen].mean()))
            within = f"abs(rate - {RATES[kind]}) < {margin:.4f}"
            s.expect_true(f"{kind} dropout", within, "has the wrong rate", scripted=False)


@conformance(DROPOUT, WRAPPER_DROPOUT, unless=[when(rnn="stock", variational=True)])
def dropout_is_new_each_call(s: Dropped) -> None:
    s.run()
    s.do("again = run(inputs)['outputs']", "next call")
    expect_some_masks(s, "again", "next call")
    for i in range(len(s.candidates)):
        changed = differ(s, f"again[{i}]", f"result['outputs'][{i}]")
        s.expect_true("dropout mask", changed, "is used again in the next call", "next call")


@conformance(WRAPPER_DROPOUT, needs=when(variational=False))
def dropout_is_new_each_step(s: WrappedDropped) -> None:
    s.run()
    masks = s.keep[s.nearest(0, s.array("result['outputs'][0]"))]
    s.program.bind("renewed", np.any(masks[:, 0] != masks[:, 1]))
    s.expect_true("dropout mask", "renewed", "is the same at each step", scripted=False)


@conformance(DROPOUT, WRAPPER_DROPOUT, needs=when(mode="eager"))
def dropout_ends_with_training(s: Dropped) -> None:
    s.run()
    s.do("training = False\ninferred, training = run(inputs)['outputs'], True", "inference")
    expect_outputs(s, "inferred", lambda r: r.first.outputs, "inference")


@conformance(DROPOUT, needs=when(mode="eager", seed=True))
def dropout_follows_its_seed(s: Dropped) -> None:
    s.build()
    code = s.parts["rnn"].code
    s.do(f"""
        def first_draw(layer):
            layer.build(tuple(inputs[0].shape))
            layer.set_weights(rnn.get_weights())
            return {s.backend.flatten}(layer(inputs[0], training=True))[-1]
        one, twin = first_draw({code}), first_draw({code})
        other = first_draw({code.replace(f"seed={DROPOUT_SEED}", "seed=1000")})
    """)
    s.expect_true("dropout mask", f"not {differ(s, 'one', 'twin')}", "ignores its seed")
    s.expect_true("dropout mask", differ(s, "one", "other"), "is the same under another seed")
