"""Finds and loads the Keras under test, and holds all that differs between targets.

A target is one Keras package and version, on one backend and device. This is the only part of
the harness that imports a framework or uses one's private names.
"""
