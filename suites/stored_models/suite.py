"""The axes of the `stored_models` suite, how its files are loaded, and its one check."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from rnnconform.case.blueprint import Blueprint
from rnnconform.case.data import random_input
from rnnconform.case.imitation import Mistakes, with_mistakes
from rnnconform.case.reading import Reading
from rnnconform.case.subject import Subject
from rnnconform.define import Axis, Goal, Invalid, Space, Suite, conformance, imitates, when
from rnnconform.reference_impl import oracle
from rnnconform.reports.results import Target, is_release_in
from rnnconform.suites.layers.axes import LayerCase
from rnnconform.suites.layers.blueprints import RecurrentMaker

FOLDER = Path(__file__).with_name("files")
WRITERS = ("3.15.1", "3.6.0", "3.12.0_jax", "3.12.0_torch", "tf_keras")
SUFFIXES = {"keras": ".keras", "weights_h5": ".weights.h5", "h5": ".h5", "h5_as_weights": ".h5"}
UNITS, STEPS, FEATURES, WIDTH = 3, 4, 2, 5


class StoredCase(LayerCase):
    """A file of one layer, loaded as a whole model or as weights into a model made anew."""

    mode = LayerCase.mode.having()
    values = LayerCase.values
    written_by = Axis(WRITERS)
    file = Axis(tuple(SUFFIXES))
    layer = Axis(("simple", "gru", "lstm", "lstm_cell", "stack", "conv1d", "time_distributed"))
    bidirectional = Axis(("no", "concat"), when(layer=("gru", "lstm")))
    return_sequences = Axis((True,))
    recurrent_activation = replace(
        LayerCase.recurrent_activation, only=when(layer=("lstm", "conv1d"))
    )
    reset_after = replace(LayerCase.reset_after, only=when(layer="gru"))


def _is_older_than(release: str, target: Target) -> bool:
    return is_release_in(target, f"<{release}")


CONSTRAINTS = [
    Invalid(
        "no release promises to read the files of a later one",
        when(written_by=writer),
        partial(_is_older_than, writer.partition("_")[0]),
    )
    for writer in WRITERS
    if writer != "tf_keras"
]
SPACE = Space("stored_models", StoredCase, CONSTRAINTS)


def blueprint_of(case: StoredCase, generation: int) -> Blueprint:
    """The layer, as a user of this generation of Keras would write it."""
    if case.layer == "time_distributed":
        return Blueprint(
            "layers.TimeDistributed", {"layer": Blueprint("layers.Dense", {"units": UNITS})}
        )
    return RecurrentMaker(case, generation).layer(UNITS)


def shape_of(case: StoredCase) -> tuple[int, ...]:
    """The shape of the model's input, without the batch."""
    return (STEPS, WIDTH, FEATURES) if case.layer == "conv1d" else (STEPS, FEATURES)


def model_text(case: StoredCase, generation: int) -> str:
    """Program text for a new model."""
    return f"keras.Sequential([keras.Input({shape_of(case)}), {blueprint_of(case, generation)}])"


def stem_of(case: StoredCase) -> str:
    """The name of the model's files in an archive."""
    return SPACE.id_of(case.changed(written_by=WRITERS[0], file="keras")).replace(",", "-")


@dataclass
class Saved:
    """The layer as its writer understood it."""

    case: StoredCase
    weights: Sequence[np.ndarray]

    def outputs(self, x: np.ndarray) -> np.ndarray:
        """What the layer gave before it was saved."""
        config = blueprint_of(self.case, self.generation()).config
        return oracle.from_config(config, self.generation())(x, self.weights).outputs[0]

    def generation(self) -> int:
        """Whose conventions the layer follows."""
        return 2 if self.case.written_by == "tf_keras" else 3


class Stored(Subject[StoredCase]):
    """A case reads its file from the archive of its writer."""

    def read(self, suffix: str) -> bytes:
        """One of the files of this case's model."""
        with zipfile.ZipFile(FOLDER / f"{self.case.written_by}.zip") as archive:
            return archive.read(stem_of(self.case) + suffix)

    @cached_property
    def weights(self) -> list[np.ndarray]:
        """What the writer gave the layer."""
        return list(np.load(io.BytesIO(self.read(".npz"))).values())

    def make_reference(self, mistakes: Mistakes) -> Saved:
        return with_mistakes(Saved(self.case, self.weights), mistakes)


STORED_MODELS = Suite(
    SPACE,
    Stored,
    goals={
        "smoke": [Goal(1, ("layer", "file"))],
        "gate": [
            Goal(2),
            Goal(3, ("written_by", "file", "recurrent_activation"), when(written_by="tf_keras")),
        ],
        "full": [Goal(3)],
    },
)


@conformance(STORED_MODELS, main=True)
def computes_the_same(model: Stored) -> None:
    """A file of another release or backend loads, and gives the outputs that it gave there."""
    case, suffix = model.case, SUFFIXES[model.case.file]
    model.read(suffix)  # outside the program, so that Keras is not blamed for a lost archive
    model.do(
        f"""
        import importlib.resources, tempfile, zipfile
        files = importlib.resources.files("rnnconform.suites.stored_models") / "files"
        folder = tempfile.TemporaryDirectory()
        scope.callback(folder.cleanup)
        with zipfile.ZipFile(files / "{case.written_by}.zip") as archive:
            path = archive.extract("{stem_of(case)}{suffix}", folder.name)
    """,
        "import",
    )
    if "weights" in case.file:
        model.do(f"model = {model_text(case, model.keras.generation)}", "build")
        model.do("model.load_weights(path)", "load")
    else:
        model.do("model = keras.models.load_model(path)", "load")
    x = random_input(model.random, 2, *shape_of(case))
    model.program.bind("x", x.astype("float32"))
    model.do("y = model(x)")
    model.expect.right(Reading("output", "y", lambda saved: saved.outputs(x)))


@imitates(
    "hard_sigmoid_changes_its_slope", STORED_MODELS, when=when(recurrent_activation="hard_sigmoid")
)
class HardSigmoidChangesItsSlope(Saved):
    """A file of Keras 2 is read with Keras 3's hard_sigmoid, whose slope is 1/6 and not 0.2."""

    def generation(self) -> int:
        return 3
