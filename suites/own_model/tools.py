"""The target's own functions as Python objects, since a user's model is not written as text."""

from typing import Any

import numpy as np

from rnnconform.case.subject import Setting, Subject
from rnnconform.define import Case
from rnnconform.targets.generations import layers_in


class Tools:
    """What differs between Keras 2 and 3 and between the backends."""

    def __init__(self, setting: Setting) -> None:
        self.scratch = scratch = Subject(Case({}), 0, setting)
        backend = scratch.backend
        self.generation = scratch.keras.generation
        self.keras, self.layers = scratch.value("keras"), scratch.value("layers")
        self.tensor, self.flatten = scratch.value(backend.tensor), scratch.value(backend.flatten)
        self.rebuilt = scratch.value(
            f"lambda like, items: {backend.rebuilt.format('like', 'items')}"
        )
        self._numpy = scratch.value(backend.numpy)
        self._mask_of = scratch.value(f"lambda x: {backend.mask_of.format('x')}")
        scratch.do(f"def attach(x, mask): {backend.attach_mask.format('x', 'mask')}")
        scratch.do(
            f"def assign(variable, value): {scratch.keras.assign.format('variable', 'value')}"
        )
        self.attach, self.assign = scratch.value("attach"), scratch.value("assign")

    def numpy(self, tensor: Any) -> Any:
        """A copy of the tensor as an array. None stays None."""
        return None if tensor is None else np.array(self._numpy(tensor))

    def mask_of(self, tensor: Any) -> Any:
        """The mask that the tensor carries, as an array, or None."""
        return self.numpy(self._mask_of(tensor))

    def like(self, tensor: Any, array: np.ndarray, mask: np.ndarray | None) -> Any:
        """A tensor of this one's dtype, with other values and another mask."""
        made = self.tensor(np.ascontiguousarray(array).astype(self.numpy(tensor).dtype))
        if mask is not None:
            self.attach(made, self.tensor(np.ascontiguousarray(mask)))
        return made

    def directions(self, layer: Any) -> list[Any]:
        """The two layers inside a Bidirectional, or else the layer itself."""
        if isinstance(layer, self.layers.Bidirectional):
            return [layer.forward_layer, layer.backward_layer]
        return [layer]

    def is_recurrent(self, layer: Any) -> bool:
        """Whether it is one of Keras's recurrent layers, or a subclass of one."""
        return isinstance(layer, self.layers.RNN | self.layers.Bidirectional)

    def stored_states(self, layer: Any) -> list[Any]:
        """The variables of all the stateful layers in a layer or a model."""
        inside = [each for each in layers_in(layer) if isinstance(each, self.layers.RNN)]
        states = self.flatten([each.states for each in inside if each.stateful])
        return [state for state in states if state is not None]


def label(layer: Any) -> str:
    """How a finding names a layer."""
    return f"{layer.name} ({type(layer).__name__})"
