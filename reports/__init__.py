"""The results format, diffs and renderers. Imports no framework."""
