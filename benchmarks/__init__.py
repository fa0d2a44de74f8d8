"""Measures of detection and of speed. docs/figures.md has the current ones and their method."""
