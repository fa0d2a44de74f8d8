"""Runs one case: its program, its mode, and the comparison with its reference."""
