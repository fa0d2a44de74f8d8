"""Runs a plan as one pytest session.

The controlling process plans, judges and writes, and imports no framework. pytest-xdist's workers
each load Keras, run one pytest item for each case, and send their results back as messages.
"""
