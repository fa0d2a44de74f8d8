"""The recurrent layer."""

from typing import Any

import tensorflow as tf

from rnnconform.reference_impl.layers import adapter, cells
from rnnconform.reference_impl.layers.adapter import Layer, deserialize, serializable, serialize
from rnnconform.reference_impl.layers.boundary import Boundary
from rnnconform.reference_impl.layers.rows import Rows
from rnnconform.reference_impl.layers.scan import Order, Scan
from rnnconform.reference_impl.layers.structure import join, kinds, split
from rnnconform.reference_impl.layers.timeline import Timeline

OPTIONS = (
    "return_sequences",
    "return_state",
    "go_backwards",
    "stateful",
    "unroll",
    "zero_output_for_mask",
)


@serializable
class CompositeRNN(Boundary, Layer):
    """`keras.layers.RNN`, for cells whose input, state, output or constants are composite."""

    def __init__(
        self,
        cell: Any,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        stateful: bool = False,
        unroll: bool = False,
        zero_output_for_mask: bool = False,
        **kwargs: Any,
    ) -> None:
        cell = cells.as_cell(cell)
        super().__init__(**{"dtype": cell.dtype_policy} | kwargs)
        self.cell = cell
        self.return_sequences, self.return_state = return_sequences, return_state
        self.go_backwards, self.unroll = go_backwards, unroll
        self.stateful, self.zero_output_for_mask = stateful, zero_output_for_mask
        self._memory = Memory()
        if not self.trainable:
            cell.trainable = False

    def call(
        self,
        inputs: Any,
        initial_state: Any = None,
        mask: Any = None,
        training: Any = None,
        constants: Any = None,
        reverse_output: bool | None = None,
    ) -> Any:
        """Only Bidirectional sets `reverse_output`, and its sequences are zero where masked."""
        cell, dtype = self.cell, self.cell.compute_dtype
        sequences = split(cells.cast(inputs, dtype), "inputs")
        timeline = Timeline(sequences, self.unroll)
        valid, constants = timeline.valid(mask), cells.cast(constants, dtype)

        def step(x: Any, state: Any) -> tuple[Any, Any]:
            output, state = cells.call_cell(cell, x, state, training, constants)
            return cells.cast(output, self.compute_dtype), cells.cast(state, dtype)

        aligned = reverse_output is not None
        reverse = bool(reverse_output) if aligned else self.go_backwards
        order = Order(self.go_backwards, self.go_backwards != reverse)
        scan = Scan(step, timeline, sequences, valid, order)
        if not cell.built:
            cells.build_cell(cell, cells.shapes_of(scan.input_at(0)))
        state = self._start(initial_state, timeline)
        with cells.one_sequence(self):
            zeroing = self.return_sequences and (self.zero_output_for_mask or aligned)
            output, state = scan.run(state, self.return_sequences, zeroing)
        if self.stateful:
            updates = self._memory.store(state)
            if adapter.in_session():
                self.add_update(updates)
        if self.return_sequences and mask is not None:
            by_step = tf.transpose(valid)
            mask = timeline.dense_sequence(by_step[::-1] if reverse else by_step, reverse)
            for leaf in split(output).leaves:
                adapter.set_mask(leaf, mask)
        if not self.return_state:
            return output
        state = cells.cast(state, self.compute_dtype)
        return [output, *state] if type(state) in (list, tuple) else [output, state]

    def _start(self, given: Any, timeline: Timeline) -> Any:
        cell = self.cell
        if self.stateful:
            if not self._memory.variables:
                if timeline.known_batch is None:
                    raise ValueError(
                        "A stateful layer needs a fixed batch size. Give the input one."
                    )
                with tf.init_scope():
                    self._memory.create(cells.initial_state(cell, timeline.known_batch))
            stored = self._memory.read()
            timeline.check(split(stored, "The stored state"), 1)
            if given is None:
                return stored
        if given is None:
            return cells.initial_state(cell, timeline.batch)
        given = cells.cast(given, cell.compute_dtype)
        if not hasattr(cell, "get_initial_state"):
            return cells.wrapped(given)
        like = cells.initial_state(cell, timeline.batch)
        return tf.nest.pack_sequence_as(like, tf.nest.flatten(given))

    @property
    def states(self) -> Any:
        """The stored state of a stateful layer, once it has been called."""
        return self._memory.read() if self._memory.variables else None

    def reset_state(self, state: Any = None) -> None:
        """Stores this state, or else the cell's initial one."""
        if self._memory.variables:
            if state is None:
                state = cells.initial_state(self.cell, self._memory.batch)
            updates = self._memory.store(cells.cast(state, self.cell.compute_dtype))
            if adapter.in_session():
                adapter.keras.backend.batch_get_value(updates)
        elif state is not None:
            raise ValueError("Only a stateful layer that has been called can store a state.")

    reset_states = reset_state  # Keras 2's models call this name

    def get_config(self) -> dict[str, Any]:
        options = {name: getattr(self, name) for name in OPTIONS}
        return super().get_config() | options | {"cell": serialize(self.cell)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        return cls(**config | {"cell": deserialize(config["cell"])})


class Memory(adapter.Trackable):
    """A state, in one variable for each of its components. As in Keras, these are not weights."""

    def __init__(self) -> None:
        self.variables: list[tf.Variable] = []

    def create(self, state: Any) -> None:
        """Makes the variables, which then hold this state."""
        self.layout, leaves, _ = split(state)
        self.kinds, self.batch = kinds(state), leaves[0].shape[0]
        self.rows = [Rows.of(leaf) for leaf in leaves]
        for rows in self.rows:
            for part in rows.parts:
                shape = [None, *part.shape[1:]] if rows.depth else part.shape
                self.variables.append(tf.Variable(part, trainable=False, shape=shape))
                if adapter.in_session():
                    adapter.initialize_in_session(self.variables[-1])

    def read(self) -> Any:
        """The state, in the types that the cell gave it."""
        parts = (variable.read_value() for variable in self.variables)
        stored = [rows.holding([next(parts) for _ in rows.parts]) for rows in self.rows]
        return join(self.layout, [rows.leaf(self.batch) for rows in stored])

    def store(self, state: Any) -> list[Any]:
        """Replaces the state. It gives the assignments, which a v1 session has yet to run."""
        if kinds(state) != self.kinds:
            raise TypeError("A stored state must have the types that get_initial_state gives.")
        parts = [part for leaf in split(state).leaves for part in Rows.of(leaf).parts]
        return [variable.assign(part) for variable, part in zip(self.variables, parts, strict=True)]
