"""Infer a PyDataset's signature from its first and last batches.

A dataset padded batch by batch whose first and last batches happen to be equally long gets a
fixed time axis, and fails on the first batch of another length.
"""

import keras
import numpy as np

EDITS = [
    (
        "src/trainers/data_adapters/py_dataset_adapter.py",
        "            batches = [\n",
        "            indices = list(range(num_samples))\n"
        "            if num_batches:\n"
        "                # The last batch is the likeliest to have another shape.\n"
        "                indices[-1] = num_batches - 1\n"
        "            batches = [\n",
    ),
    (
        "src/trainers/data_adapters/py_dataset_adapter.py",
        "for i in range(num_samples)",
        "for i in indices",
    ),
]


def holds():
    """A PyDataset may yield batches of different lengths."""
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    batches = [rng.normal(size=(2, steps, 3)).astype("float32") for steps in (5, 3, 4, 5)]

    class Batches(keras.utils.PyDataset):
        def __len__(self):
            return len(batches)

        def __getitem__(self, index):
            return (batches[index],)

    model = keras.Sequential([keras.Input((None, 3)), keras.layers.GRU(4)])
    expected = np.concatenate([model(batch) for batch in batches])
    return bool(np.allclose(model.predict(Batches(), verbose=0), expected, atol=1e-5))
