"""Writes the archive of one writer in `files/`, with the Keras that this process imports.

    PYTHONPATH=FOLDER_WITH_THAT_KERAS python -m rnnconform.suites.stored_models.write 3.6.0

Set KERAS_BACKEND or TF_USE_LEGACY_KERAS as the writer's name says. An archive must never be
written again, since it stands for files that users already have.
"""

import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

from rnnconform.case.data import random_input, random_weight
from rnnconform.case.program import Program
from rnnconform.suites.stored_models import suite
from rnnconform.suites.stored_models.suite import StoredCase
from rnnconform.targets.installed import FRAMEWORK, keras


def write(case: StoredCase, folder: Path) -> None:
    """Saves the case's model in each format, and its weights for the reference."""
    program, random = Program(), np.random.default_rng(0)
    program.do(f"{FRAMEWORK.backend.header}\n{FRAMEWORK.keras.header}")
    model = program.value(suite.model_text(case, FRAMEWORK.keras.generation))
    weights = [random_weight(random, w.shape).astype("float32") for w in model.get_weights()]
    model.set_weights(weights)
    x = random_input(random, 2, *suite.shape_of(case)).astype("float32")
    got = program.value(FRAMEWORK.backend.numpy)(model(x))
    np.testing.assert_allclose(got, suite.Saved(case, weights).outputs(x), atol=1e-5)
    stem = folder / suite.stem_of(case)
    np.savez(f"{stem}.npz", *weights)
    model.save(f"{stem}.keras")
    model.save(f"{stem}.h5")
    model.save_weights(f"{stem}.weights.h5")


def main(writer: str) -> None:
    """Writes the archive."""
    release, _, backend = writer.partition("_")
    found = keras.__version__, keras.backend.backend()
    if keras.__name__ != writer and found != (release, backend or "tensorflow"):
        raise SystemExit(f"This process has Keras {found[0]} on {found[1]}, and not {writer}.")
    with tempfile.TemporaryDirectory() as folder:
        for case in suite.SPACE.every_case():
            if case.meets({"written_by": [writer], "file": ["keras"]}):
                write(StoredCase(case.chosen), Path(folder))
        with zipfile.ZipFile(suite.FOLDER / f"{writer}.zip", "x", zipfile.ZIP_LZMA) as archive:
            for file in sorted(Path(folder).iterdir()):
                archive.write(file, file.name)


if __name__ == "__main__":
    main(sys.argv[1])
