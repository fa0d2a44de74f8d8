"""What differs between Keras generations and between backends, as program text."""
