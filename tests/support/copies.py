"""A copy of the installed Keras, to plant faults in."""

import shutil

from rnnconform.targets.discovery import package_folder


class KerasCopy:
    def __init__(self, folder):
        self.folder = folder
        shutil.copytree(package_folder("keras", None), folder / "keras")

    def __str__(self):
        return str(self.folder)

    def plant(self, file, old, new):
        path = self.folder / "keras/src" / file
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        shutil.rmtree(path.parent / "__pycache__", ignore_errors=True)

    def plant_in_gru(self, statement):
        start = "    def call(self, inputs, states, training=False):\n"
        self.plant("layers/rnn/gru.py", start, f"{start}        {statement}\n")
