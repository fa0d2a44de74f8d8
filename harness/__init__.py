"""Test combinations and conformance checks for Keras RNNs."""
