"""Recurrent layers for composite values, on Keras 3 with TensorFlow and on Keras 2."""

from rnnconform.reference_impl.layers.bidirectional import Bidirectional
from rnnconform.reference_impl.layers.boundary import Input
from rnnconform.reference_impl.layers.cells import StackedCells
from rnnconform.reference_impl.layers.models import Model, Sequential
from rnnconform.reference_impl.layers.rnn import CompositeRNN
from rnnconform.reference_impl.layers.wrappers import DeviceWrapper, DropoutWrapper, ResidualWrapper

__all__ = [
    "Bidirectional",
    "CompositeRNN",
    "DeviceWrapper",
    "DropoutWrapper",
    "Input",
    "Model",
    "ResidualWrapper",
    "Sequential",
    "StackedCells",
]
