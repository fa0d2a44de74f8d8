"""Chooses the cases of a run. Nothing here imports a framework."""
