"""A CompositeRNN run in both directions."""

from typing import Any

import tensorflow as tf

from rnnconform.reference_impl.layers import adapter
from rnnconform.reference_impl.layers.adapter import Layer, deserialize, serializable, serialize
from rnnconform.reference_impl.layers.boundary import Boundary
from rnnconform.reference_impl.layers.rnn import CompositeRNN

MERGES = {
    "concat": lambda a, b: tf.concat([a, b], -1),
    "sum": tf.add,
    "mul": tf.multiply,
    "ave": lambda a, b: (a + b) / 2,
    None: None,
}


@serializable
class Bidirectional(Boundary, Layer):
    """Merges dense outputs as Keras's does. Composite outputs come as a pair."""

    def __init__(
        self,
        layer: Any,
        merge_mode: str | None = "concat",
        backward_layer: Any = None,
        **kwargs: Any,
    ) -> None:
        if not isinstance(layer, CompositeRNN):
            raise ValueError(f"This Bidirectional takes a CompositeRNN, and {layer!r} is not one.")
        if merge_mode not in MERGES:
            raise ValueError(f"merge_mode is {merge_mode!r}, and must be one of {list(MERGES)}.")
        backward_layer = backward_layer or _reversed_copy(layer)
        if backward_layer.go_backwards == layer.go_backwards:
            raise ValueError("The two layers must differ in go_backwards.")
        for option in "return_sequences", "return_state", "stateful":
            if getattr(layer, option) != getattr(backward_layer, option):
                raise ValueError(f"The two layers must agree in {option}.")
        super().__init__(**{"dtype": layer.dtype_policy} | kwargs)
        self.forward_layer, self.backward_layer = layer, backward_layer
        self.merge_mode, self.stateful = merge_mode, layer.stateful
        if not self.trainable:
            layer.trainable = backward_layer.trainable = False

    def call(
        self,
        inputs: Any,
        initial_state: Any = None,
        mask: Any = None,
        training: Any = None,
        constants: Any = None,
    ) -> Any:
        """States go in and come out in one list: the forward layer's, then the backward's."""
        half = len(initial_state or ()) // 2
        starts = [initial_state[:half], initial_state[half:]] if initial_state else [None, None]
        outputs = []
        states: list[Any] = []
        for layer, start in zip([self.forward_layer, self.backward_layer], starts, strict=True):
            given = {"initial_state": start, "mask": mask, "constants": constants}
            # Both sequences come in the order of the forward layer's.
            reverse = self.forward_layer.go_backwards
            result = layer(inputs, **given, training=training, reverse_output=reverse)
            outputs.append(result[0] if layer.return_state else result)
            states += result[1:] if layer.return_state else []
        merge = MERGES[self.merge_mode]
        if merge and all(isinstance(output, tf.Tensor) for output in outputs):
            merged = merge(*outputs)
            adapter.set_mask(merged, adapter.mask_of(outputs[0]))
            return [merged, *states] if states else merged
        return [*outputs, *states] if states else tuple(outputs)

    def reset_state(self) -> None:
        self.forward_layer.reset_state()
        self.backward_layer.reset_state()

    reset_states = reset_state  # Keras 2's models call this name

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "layer": serialize(self.forward_layer),
            "backward_layer": serialize(self.backward_layer),
            "merge_mode": self.merge_mode,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        return cls(
            **config | {key: deserialize(config[key]) for key in ("layer", "backward_layer")}
        )


def _reversed_copy(layer: Any) -> Any:
    config = layer.get_config()
    config |= {"go_backwards": not layer.go_backwards, "name": f"backward_{layer.name}"}
    classes = {type(inner).__name__: type(inner) for inner in adapter.layers_in(layer)}
    with adapter.keras.utils.custom_object_scope(classes):
        return type(layer).from_config(config)
