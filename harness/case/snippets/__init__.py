"""Program text that every suite's models share. See `define/snippets.py`."""
