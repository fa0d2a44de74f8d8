"""What Keras is compared with: a NumPy oracle, and layers that take composite values."""
