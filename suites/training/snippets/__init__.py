"""Fixed blocks of this suite's program text. See `harness/define/snippets.py`."""
