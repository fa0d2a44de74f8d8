"""Checks of dropout in training."""

import math
from functools import partial

import numpy as np

from rnnconform.case.expectations import demand
from rnnconform.case.program import literal
from rnnconform.define import conformance, when
from rnnconform.suites.dropout.masks import Candidates
from rnnconform.suites.dropout.suite import DROPOUT, ROWS, DropoutReference, Dropped
from rnnconform.suites.layers.blueprints import DROPOUT_SEED

FALSE_ALARM = 1e-9  # the chance for one comparison of rates; a run makes fewer than a thousand
OFTEN = 48  # if so many simulated rows show something, real rows all miss it once in 1e9 runs
FITS_NO_MASKS = "fits no masks that hold across steps"


def expect_some_masks(model: Dropped, outputs: str, stage: str) -> None:
    """Each row of each output is what the reference gives under some masks."""

    def explained(index: int, rows: np.ndarray, reference: DropoutReference) -> bool:
        return reference.can_give_in_training(index, rows)

    def assertion(index: int) -> str:
        allowed = literal(model.reference.candidates[index].outputs.round(6))
        rows = f"{model.backend.numpy}({outputs}[{index}]).reshape({ROWS}, -1)"
        gaps = f"np.abs({rows}[:64, None] - allowed).max(-1).min(-1)"
        return f"allowed = {allowed}\n" + demand(f"({gaps} < 1e-4).all()", f"it {FITS_NO_MASKS}")

    for i in range(model.output_count):
        holds = partial(explained, i, model.expect.array(f"{outputs}[{i}]", stage))
        model.expect.found(holds, "dropped output", FITS_NO_MASKS, stage, partial(assertion, i))


def differ(model: Dropped, first: str, second: str) -> str:
    """Program text that says two draws differ. By chance they agree less than once in 1e200."""
    to_numpy = model.backend.numpy
    return f"not np.allclose({to_numpy}({first}), {to_numpy}({second}), 1e-4, 1e-4)"


@conformance(DROPOUT, main=True)
def dropout_masks(model: Dropped) -> None:
    """Each row of a training call fits masks that hold across steps, at the stated rate."""
    model.run()
    expect_some_masks(model, "result['outputs']", "call")
    if not model.expect.met:
        return
    for i, candidates in enumerate(model.reference.candidates):
        chosen = candidates.nearest(model.expect.array(f"result['outputs'][{i}]"))
        for kind, kept in candidates.kept.items():
            draws = kept[chosen]
            margin = math.sqrt(math.log(2 / FALSE_ALARM) / (2 * draws.size))  # Hoeffding's bound
            near = abs(1 - draws.mean() - candidates.rates[kind]) < margin
            model.expect.found(near, f"{kind} dropout", "has the wrong rate")


def forced_pairs(candidates: Candidates, bits: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each two outcomes of single draws, how many rows can be explained only with both."""
    outcomes = np.concatenate([bits, 1 - bits], axis=1)
    is_forced = (candidates.fitting(rows) @ (1 - outcomes) == 0).astype(float)
    return is_forced.T @ is_forced


@conformance(DROPOUT, needs=when(mode="eager"))
def dropout_draws_are_independent(model: Dropped) -> None:
    """Features, units, steps, directions and, where each has a mask, gates are dropped apart.

    If two draws were one, some pairs of their outcomes would never be seen.
    """
    case = model.case
    model.run()
    expect_some_masks(model, "result['outputs']", "call")
    if not model.expect.met:
        return
    # Recurrent dropout makes a cell use implementation=1, which has a mask for each gate.
    by_gate = case.layer == "conv1d" or case.dropout != "input"
    by_gate |= case.implementation == 1 and not case.is_bidirectional  # whose copy may lose it
    chosen = []
    for i, candidates in enumerate(model.reference.candidates):
        bits, chances = candidates.draws(by_gate)
        drawn = model.random.choice(len(bits), ROWS, p=chances / chances.sum())
        rows = model.expect.array(f"result['outputs'][{i}]")
        due = forced_pairs(candidates, bits, candidates.outputs[drawn]) >= OFTEN
        is_seen = bool(forced_pairs(candidates, bits, rows)[due].all())
        model.expect.found(is_seen, "dropout mask", "has draws that are not independent")
        chosen.append([kept[candidates.nearest(rows)] for kept in candidates.kept.values()])
    if case.is_bidirectional and not case.seed:  # a copy of the layer has the same seed
        agree = np.mean([np.mean(one == other) for one, other in zip(*chosen, strict=True)])
        model.expect.found(bool(agree < 0.9), "dropout mask", "is the same in both directions")


@conformance(DROPOUT)
def dropout_is_new_each_call(model: Dropped) -> None:
    """The next training call draws other masks."""
    model.run()
    model.do("again = run(inputs)['outputs']", "next call")
    expect_some_masks(model, "again", "next call")
    for i in range(model.output_count):
        changed = differ(model, f"again[{i}]", f"result['outputs'][{i}]")
        model.expect.true("dropout mask", changed, "is used again in the next call", "next call")


@conformance(DROPOUT, needs=when(mode="eager"))
def dropout_ends_with_training(model: Dropped) -> None:
    """An inference call drops nothing, even straight after a training call."""

    def expected(reference: DropoutReference) -> list[np.ndarray]:
        return [reference.at_inference(i, each) for i, each in enumerate(got)]

    model.run()
    model.do("training = False\ninferred, training = run(inputs)['outputs'], True", "inference")
    got = [model.expect.array(f"inferred[{i}]") for i in range(model.value("len(inferred)"))]
    model.expect.right(*model.outputs_in("inferred", expected, "inference"))


@conformance(DROPOUT, needs=when(mode="eager", seed=True))
def dropout_follows_its_seed(model: Dropped) -> None:
    """Two layers with one seed draw the same masks, and a layer with another seed does not."""
    model.build()
    reseeded = repr(model.rnn).replace(f"seed={DROPOUT_SEED}", "seed=1000")
    model.do(f"""
        def first_draw(layer):
            layer.build(tuple(inputs[0].shape))
            layer.set_weights(rnn.get_weights())
            return {model.backend.flatten}(layer(inputs[0], training=True))[-1]
        one, twin = first_draw({model.rnn}), first_draw({model.rnn})
        other = first_draw({reseeded})
    """)
    model.expect.true("dropout mask", f"not {differ(model, 'one', 'twin')}", "ignores its seed")
    model.expect.true(
        "dropout mask", differ(model, "one", "other"), "is the same under another seed"
    )
