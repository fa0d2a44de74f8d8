"""Cells that wrap a stock or composite cell: dropout, a residual connection, a device."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from rnnconform.reference_impl.layers import adapter, cells
from rnnconform.reference_impl.layers.adapter import Layer, deserialize, serializable, serialize
from rnnconform.reference_impl.layers.structure import join, split


class Wrapper(Layer):
    """A cell with the states and the weights of the cell inside it."""

    options: tuple[str, ...] = ()

    def __init__(self, cell: Any, **kwargs: Any) -> None:
        cell = cells.as_cell(cell)
        super().__init__(**{"dtype": cell.dtype_policy} | kwargs)
        self.cell = cell
        if not self.trainable:
            cell.trainable = False

    @property
    def state_size(self) -> Any:
        """That of the inner cell."""
        return self.cell.state_size

    @property
    def output_size(self) -> Any:
        """That of the inner cell, if it declares one."""
        return getattr(self.cell, "output_size", None)

    def build(self, input_shape: Any) -> None:
        cells.build_cell(self.cell, input_shape)
        self.built = True

    def get_initial_state(
        self, inputs: Any = None, batch_size: Any = None, dtype: Any = None
    ) -> Any:
        return cells.initial_state(self.cell, batch_size)

    def step(self, inputs: Any, states: Any, training: Any, constants: Any) -> tuple[Any, Any]:
        """One step of the inner cell."""
        if training and any(getattr(self.cell, k, 0) for k in ("dropout", "recurrent_dropout")):
            _this_sequence()
        return cells.call_cell(self.cell, inputs, states, training, constants)

    def get_config(self) -> dict[str, Any]:
        options = {name: getattr(self, name) for name in self.options}
        return super().get_config() | options | {"cell": serialize(self.cell)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        return cls(**config | {"cell": deserialize(config["cell"])})


def _this_sequence() -> dict[Any, Any]:
    if (kept := cells.SEQUENCE.get()) is None:
        raise ValueError("Keras's RNN would never renew this dropout mask. Use CompositeRNN.")
    return kept


@serializable
class DeviceWrapper(Wrapper):
    """Runs the inner cell on one device."""

    options = ("device",)

    def __init__(self, cell: Any, device: str, **kwargs: Any) -> None:
        super().__init__(cell, **kwargs)
        self.device = device

    def call(self, inputs: Any, states: Any, training: Any = None, constants: Any = None) -> Any:
        with tf.device(self.device):
            return self.step(inputs, states, training, constants)


@serializable
class ResidualWrapper(Wrapper):
    """Adds each floating-point tensor of the input to the output's, or applies `residual_fn`."""

    def __init__(
        self, cell: Any, residual_fn: Callable[..., Any] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(cell, **kwargs)
        self.residual_fn = residual_fn

    def call(self, inputs: Any, states: Any, training: Any = None, constants: Any = None) -> Any:
        output, states = self.step(inputs, states, training, constants)
        if self.residual_fn:
            return self.residual_fn(inputs, output), states
        layout, leaves, _ = split(output)
        sums = [_added(x, y) for x, y in zip(split(inputs).leaves, leaves, strict=True)]
        return join(layout, sums), states

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"residual_fn": serialize(self.residual_fn)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        return super().from_config(config | {"residual_fn": deserialize(config["residual_fn"])})


def _added(x: Any, y: Any) -> Any:
    if not y.dtype.is_floating:
        return y
    x.shape.assert_is_compatible_with(y.shape)
    return tf.sparse.add(x, y) if isinstance(y, tf.SparseTensor) else x + y


@serializable
class DropoutWrapper(Wrapper):
    """Drops floating-point entries in training. An LSTM's memory state is never dropped."""

    options = (
        "input_keep_prob",
        "output_keep_prob",
        "state_keep_prob",
        "variational_recurrent",
        "seed",
    )

    def __init__(
        self,
        cell: Any,
        input_keep_prob: float = 1.0,
        output_keep_prob: float = 1.0,
        state_keep_prob: float = 1.0,
        variational_recurrent: bool = False,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        if not all(0 < p <= 1 for p in (input_keep_prob, output_keep_prob, state_keep_prob)):
            raise ValueError("A keep probability must be above 0 and at most 1.")
        super().__init__(cell, **kwargs)
        self.input_keep_prob, self.output_keep_prob = input_keep_prob, output_keep_prob
        self.state_keep_prob, self.variational_recurrent = state_keep_prob, variational_recurrent
        self.seed = seed
        self._generator = None if seed is None else tf.random.Generator.from_seed(seed)

    def call(self, inputs: Any, states: Any, training: Any = None, constants: Any = None) -> Any:
        if not training:
            return self.step(inputs, states, training, constants)
        inputs = self._drop(inputs, "input", self.input_keep_prob)
        output, states = self.step(inputs, states, training, constants)
        spared = _memories(self.cell, states)
        output = self._drop(output, "output", self.output_keep_prob)
        return output, self._drop(states, "state", self.state_keep_prob, spared)

    def _drop(self, value: Any, name: str, keep: float, spared: Any = ()) -> Any:
        layout, leaves, paths = split(value, name)
        for i, (path, leaf) in enumerate(zip(paths, leaves, strict=True)):
            if keep < 1 and leaf.dtype.is_floating and not (spared and spared[i]):
                leaves[i] = self._dropped(leaf, path, keep)
        return join(layout, leaves)

    def _dropped(self, leaf: Any, path: str, keep: float) -> Any:
        def scale(shape: Any) -> Any:
            held = _this_sequence() if self.variational_recurrent else {}
            if (id(self), path) not in held:
                kept = (self._generator or tf.random).uniform(shape) < keep
                held[id(self), path] = tf.cast(kept, leaf.dtype) / keep
            return held[id(self), path]

        if isinstance(leaf, tf.SparseTensor):
            if self.variational_recurrent:
                scales = tf.gather_nd(scale(leaf.dense_shape), leaf.indices)
            else:
                scales = scale(tf.shape(leaf.values))
            return leaf.with_values(leaf.values * scales)
        if isinstance(leaf, tf.RaggedTensor):
            values = leaf.flat_values
            if self.variational_recurrent:  # lengths change, so a row's elements share a mask
                lead = [leaf.nrows(tf.int32), *[1] * leaf.ragged_rank]
                return leaf * scale(tf.concat([lead, tf.shape(values)[1:]], 0))
            return leaf.with_flat_values(values * scale(tf.shape(values)))
        return leaf * scale(tf.shape(leaf))


def _memories(cell: Any, state: Any) -> list[bool]:
    """Which of the state's tensors are an LSTM's memory."""
    if isinstance(cell, Wrapper):
        return _memories(cell.cell, state)
    if isinstance(cell, cells.StackedCells):
        return [m for pair in zip(cell.cells, state, strict=True) for m in _memories(*pair)]
    is_lstm = isinstance(cell, adapter.keras.layers.LSTMCell)
    return [False, True] if is_lstm else [False] * len(split(state).leaves)
