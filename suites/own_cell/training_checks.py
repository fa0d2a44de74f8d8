"""Checks of a user's cell in training, where dropout and batch statistics are correct behaviour."""

from collections.abc import Sequence

import numpy as np

from rnnconform.case.blame import blaming
from rnnconform.define import conformance, when
from rnnconform.suites.own_cell.axes import TRAINING
from rnnconform.suites.own_cell.checks import RUNS, expect_parts, first_parts
from rnnconform.suites.own_cell.gradients import expect_slopes
from rnnconform.suites.own_cell.subject import Own
from rnnconform.suites.own_cell.suite import OWN_CELL

TRAINS = (*RUNS, "works_in_training")


def are_equal(first: Sequence[np.ndarray], second: Sequence[np.ndarray]) -> bool:
    """Whether two calls gave exactly the same, as they do unless something is drawn at random."""
    return all(map(np.array_equal, first, second))


def expect_finite(model: Own, name: str, arrays: str, stage: str) -> None:
    """Each of the program's arrays is finite or None."""
    each = f"np.isfinite({model.backend.numpy}(a)).all() for a in {arrays} if a is not None"
    model.expect.true(name, f"all({each})", "is not finite", stage)


@conformance(OWN_CELL, needs=when(trial="training"), main=True, relies_on=RUNS)
def works_in_training(model: Own) -> None:
    """With training=True the outputs are finite, and those of stepping by hand unless random.

    If it fails: The cell fails with training=True. Look at what call does only in training, such as
    dropout, noise or the update of a statistic.
    """
    first = first_parts(model)
    shapes = [part.shape for part in model.inferred_before]
    model.expect.equal("outputs", "[tuple(y.shape) for y in result['parts']]", shapes, "shape")
    expect_finite(model, "output", "result['outputs']", "call")
    model.rewind()
    second = model.components(model.value("run(inputs)['parts']", "next call"))
    # Even from a fixed seed, XLA may draw other numbers than an eager call does.
    if model.expect.met and model.case.mode != "xla" and are_equal(first, second):
        by_hand = model.expected(model.x, training=True)
        if are_equal(by_hand, model.expected(model.x, training=True)):
            expect_parts(model, "result['parts']", by_hand)


@conformance(OWN_CELL, needs=when(trial="training"), reads=["gradients"], relies_on=TRAINS)
def gradients_in_training(model: Own) -> None:
    """With training=True and the same random draws, each gradient is the slope of the output.

    If it fails: With training=True, a gradient is not the slope of the cell's own output. Usually a
    stop_gradient or a detour through NumPy lies on a path that only training takes.
    """

    def replay() -> None:
        """Puts back the seeds and statistics, so that the next call draws what the last one did."""
        model.rewind()
        model.assign("rnn.non_trainable_variables", "seeds_and_statistics")
        if model.case.mode == "eager":  # a trace holds the global generator, which this would free
            model.do(f"keras.utils.set_random_seed({model.seed})")

    def replayed(x: np.ndarray) -> list[np.ndarray]:
        steps = len(model.program.steps)
        replay()
        del model.program.steps[steps:]  # a script needs none of these calls
        with blaming("next call"):
            inputs = [model.value(model.backend.tensor)(x.astype("float32"))]
            return model.components(model.value("run")(inputs)["parts"])

    model.run_with_gradients()
    model.do("seeds_and_statistics = [np.array(v.numpy()) for v in rnn.non_trainable_variables]")
    can_be_replayed = are_equal(replayed(model.x), replayed(model.x))
    replay()
    model.do("result = run(inputs)", "gradients")
    expect_finite(model, "gradient", "result['gradients']", "gradients")
    if can_be_replayed and model.expect.met:
        expect_slopes(model, replayed)


@conformance(OWN_CELL, needs=when(trial="fit"), main=True, relies_on=TRAINS)
def works_in_fit(model: Own) -> None:
    """`fit` gives a finite loss, and moves the weights to finite values.

    If it fails: A model with this cell cannot be fitted. Usually call uses add_loss or add_metric,
    or keeps a tensor on self. A tensor that is made inside the loop cannot leave it that way.
    """
    model.fit()
    expect_finite(model, "loss", "[np.array(got.history['loss'])]", "fit")
    expect_finite(model, "weights", "rnn.weights", "fit")
    if model.value("weights"):
        pairs = "zip(rnn.weights, weights_before)"
        moved = f"any(w.trainable and (w.numpy() != old).any() for w, old in {pairs})"
        model.expect.true("weights", moved, "do not move", "fit")


@conformance(OWN_CELL, needs=when(trial=TRAINING), relies_on=(*TRAINS, "works_in_fit"))
def inference_after_training(model: Own) -> None:
    """After training, with the weights put back, inference gives what it gave before.

    If it fails: After training, the same weights give other results at inference. Usually call
    keeps a dropout mask, a flag or a counter on self, and inference goes on using it.
    """
    if model.case.trial == "fit":
        model.fit()
    else:
        model.run()
    model.assign("rnn.weights", "weights_before")
    model.rewind()
    model.do(f"inferred = {model.backend.components.format('model(packed(inputs))')}", "inference")
    expect_parts(model, "inferred", model.inferred_before, "inference")
