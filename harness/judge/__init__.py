"""Decides what results mean: which are unexpected, what causes them, and which rules are stale."""
