"""Where the repository keeps what tests read."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests/stored"
# Lets another process import the example cells and the broken ones.
WITH_CELLS = {"PYTHONPATH": f"{ROOT / 'tests/support'}:{ROOT / 'examples'}"}
