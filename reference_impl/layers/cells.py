"""How a cell is built, started and called, and a stack of cells."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

import tensorflow as tf

from rnnconform.reference_impl.layers import adapter
from rnnconform.reference_impl.layers.adapter import Layer, deserialize, serializable, serialize
from rnnconform.reference_impl.layers.structure import ExtensionType, is_dense, map_leaves

# What cells keep for the length of one sequence. None outside a CompositeRNN.
SEQUENCE: ContextVar[dict[Any, Any] | None] = ContextVar("sequence", default=None)


@contextmanager
def one_sequence(layer: Any) -> Iterator[None]:
    """Dropout masks are drawn in the first step, and do not outlive the last."""
    with ExitStack() as scope:
        scope.callback(SEQUENCE.reset, SEQUENCE.set({}))
        for cell in adapter.layers_in(layer):
            if hasattr(cell, "reset_recurrent_dropout_mask"):
                scope.enter_context(adapter.held_dropout_masks(cell))
        yield


def as_cell(cell: Any) -> Any:
    """The cell itself, or one stack for a list of cells."""
    if isinstance(cell, adapter.keras.layers.StackedRNNCells):
        cell = list(cell.cells)
    if isinstance(cell, list | tuple):
        return StackedCells(cell, dtype=cell[-1].dtype_policy)
    if not isinstance(cell, Layer):
        raise ValueError(f"A cell must be a Keras layer, and {cell!r} is not.")
    return cell


def shapes_of(value: Any) -> Any:
    """What `build` receives. For an extension type with no `shape`, a dict of its fields'."""

    def shape(item: Any) -> Any:
        if isinstance(item, ExtensionType) and not hasattr(item, "shape"):
            return shapes_of(tf.experimental.extension_type.as_dict(item))
        return tuple(item.shape) if hasattr(item, "shape") else None

    return tf.nest.map_structure(shape, value)


def build_cell(cell: Any, shapes: Any) -> None:
    """Makes the cell's weights outside any trace, unless it has them already."""
    if not cell.built and adapter.has_own_build(cell):
        with tf.init_scope():
            cell.build(shapes)
        cell.built = True


def wrapped(state: Any) -> Any:
    """Stock cells expect even a lone dense state in a list."""
    return [state] if isinstance(state, tf.Tensor) else state


def initial_state(cell: Any, batch_size: Any) -> Any:
    """What the cell's `get_initial_state` gives, or else zeros of its `state_size`."""
    dtype = cell.compute_dtype
    if make := getattr(cell, "get_initial_state", None):
        offered = {"inputs": None, "batch_size": batch_size, "dtype": dtype}
        taken = inspect.signature(make).parameters
        state = make(**{name: value for name, value in offered.items() if name in taken})
    elif hasattr(cell, "state_size"):
        state = tf.nest.map_structure(
            lambda size: tf.zeros([batch_size, *tf.TensorShape(size)], dtype), cell.state_size
        )
    else:
        raise ValueError(f"The cell {cell.name} needs a state_size or a get_initial_state.")
    return wrapped(cast(state, dtype))


def cast(value: Any, dtype: Any) -> Any:
    """The same value, with its floating-point tensors in this dtype."""

    def cast_leaf(leaf: Any) -> Any:
        return tf.cast(leaf, dtype) if leaf.dtype.is_floating and leaf.dtype != dtype else leaf

    return map_leaves(cast_leaf, value, dtype)


def _takes(cell: Any, name: str) -> bool:
    return name in inspect.signature(cell.call).parameters


def call_cell(cell: Any, inputs: Any, state: Any, training: Any, constants: Any) -> tuple[Any, Any]:
    """One step of any cell. It gives the output and the next state."""
    options = {"training": training} if _takes(cell, "training") else {}
    if constants is not None:
        options["constants"] = constants
    inputs = cast(inputs, cell.compute_dtype)
    if not cell.built:
        build_cell(cell, shapes_of(inputs))
    # Keras 3's __call__ takes only tensors.
    call = cell if is_dense([inputs, state, () if constants is None else constants]) else cell.call
    with adapter.weights_as(cell.compute_dtype):
        output, state = call(inputs, wrapped(state), **options)
    cell.built = True
    return output, state


@serializable
class StackedCells(Layer):
    """Each cell reads the output of the one before. The state is a list with one for each."""

    def __init__(self, cells: Sequence[Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cells = [as_cell(cell) for cell in cells]

    def build(self, input_shape: Any) -> None:
        build_cell(self.cells[0], input_shape)  # the others, once their input is known

    def get_initial_state(self, batch_size: Any) -> list[Any]:
        """Each cell's own initial state."""
        return [initial_state(cell, batch_size) for cell in self.cells]

    def call(self, inputs: Any, states: Any, training: Any = None, constants: Any = None) -> Any:
        new = []
        for cell, state in zip(self.cells, states, strict=True):
            wanted = constants if _takes(cell, "constants") else None
            inputs, state = call_cell(cell, inputs, state, training, wanted)
            new.append(state)
        return inputs, new

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"cells": [serialize(cell) for cell in self.cells]}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        return cls(**config | {"cells": [deserialize(cell) for cell in config["cells"]]})
