"""Program text that runs a case's `forward` function in a mode. See `define/snippets.py`."""
