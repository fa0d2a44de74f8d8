"""Checks of what Keras's own loops give and leave behind, over several batches."""

import numpy as np

from rnnconform.case.reading import Reading
from rnnconform.define import conformance, when
from rnnconform.suites.training.axes import SCORED
from rnnconform.suites.training.reference import Course
from rnnconform.suites.training.subject import Trained
from rnnconform.suites.training.suite import TRAINING


def logged(model: Trained, key: str, name: str) -> Reading:
    """One entry of each pass's logs, in one array."""

    def expected(course: Course) -> np.ndarray:
        return np.array([logs[key] for logs in course.logs])

    return Reading(
        name, f"np.array([float(each[{key!r}]) for each in logs])", expected, model.case.entry
    )


def tolerance(model: Trained) -> float:
    """What comes after a step of training has the error of a gradient."""
    return model.tolerance.gradients if model.case.entry == "fit" else model.tolerance.values


@conformance(TRAINING, needs=when(entry="predict"), main=True)
def predictions(model: Trained) -> None:
    """`predict` gives the reference's outputs for every row of every batch, in order."""

    def expected(course: Course) -> list[np.ndarray]:
        is_joined = model.case.feed != "on_batch"
        return [np.concatenate(course.predictions)] if is_joined else course.predictions

    model.enter()
    model.expect.each(Reading("output", "predictions", expected, "predict"))


@conformance(TRAINING, needs=SCORED, main=True)
def logged_losses(model: Trained) -> None:
    """Each pass logs the reference's loss, in which masks and sample weights both count."""
    model.enter()
    model.expect.right(logged(model, "loss", "loss"), within=tolerance(model))


@conformance(TRAINING, needs=when(metrics=True))
def logged_metrics(model: Trained) -> None:
    """A metric is a mean over the real steps, and only a weighted one reads the sample weights."""
    model.enter()
    metrics = logged(model, "plain", "metric"), logged(model, "weighted", "weighted metric")
    model.expect.right(*metrics, within=tolerance(model))


@conformance(TRAINING, needs=SCORED)
def weights_afterwards(model: Trained) -> None:
    """`fit` leaves the weights that gradient descent gives, and `evaluate` leaves them alone."""
    model.enter()
    after = f"[w for layer in [{model.layer_names}] for w in layer.get_weights()]"
    model.do(f"after = {after}", model.case.entry)
    weights = Reading("weights", "after", lambda course: course.weights, model.case.entry)
    model.expect.each(weights, within=tolerance(model))


@conformance(TRAINING, needs=when(stateful=True))
def states_afterwards(model: Trained) -> None:
    """A stateful layer ends with the states of the last batch that it was meant to see."""
    model.enter()
    model.expect.right(*model.stored(model.case.entry), within=tolerance(model))
