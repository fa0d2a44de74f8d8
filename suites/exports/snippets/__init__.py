"""Program text that runs exported files. See `define/snippets.py`."""
