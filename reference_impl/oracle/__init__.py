"""What a recurrent layer should compute, in NumPy float64, written from Keras's documentation.

    layer = oracle.from_config(keras.layers.serialize(my_lstm))
    result = layer(x, my_lstm.get_weights(), mask=mask, initial_state=state)

Nothing here imports a framework, and everything can be differentiated with autograd.
docs/oracle.md is the manual.
"""

from rnnconform.reference_impl.oracle.config import from_config
from rnnconform.reference_impl.oracle.layer import Result
from rnnconform.reference_impl.oracle.settings import CannotDescribe

__all__ = ["CannotDescribe", "Result", "from_config"]
