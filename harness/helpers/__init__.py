"""What `combinations`, `keras_parameterized` and `testing_utils` are made of."""
