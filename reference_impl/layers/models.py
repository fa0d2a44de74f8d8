"""Models that take and give composite values, in a call and in fit, evaluate and predict."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import tensorflow as tf

from rnnconform.reference_impl.layers import adapter
from rnnconform.reference_impl.layers.adapter import (
    KERAS_2,
    deserialize,
    keras,
    serializable,
    serialize,
)
from rnnconform.reference_impl.layers.boundary import Boundary, pack, unpack
from rnnconform.reference_impl.layers.exporting import declared_spec, write_saved_model
from rnnconform.reference_impl.layers.structure import (
    TENSORS,
    ExtensionType,
    is_dense,
    join,
    kinds,
    split,
)


def _for_batching(value: Any) -> Any:
    """Keras slices and joins batches of tensors, and of nothing else."""
    if isinstance(value, tf.data.Dataset):
        quietly = tf.autograph.experimental.do_not_convert
        return value.map(quietly(lambda *items: tuple(map(_for_batching, items))))
    if isinstance(value, keras.utils.Sequence):
        return _PackedBatches(value)
    if isinstance(value, Iterator) and not isinstance(value, tf.data.Iterator):
        return (_packed_batch(batch) for batch in value)
    items = tf.nest.flatten(value)
    extended = any(isinstance(item, ExtensionType | tf.RaggedTensor) for item in items)
    nested = tf.nest.is_nested(value) and all(isinstance(item, TENSORS) for item in items)
    return pack(value) if (extended or nested) and unpack(value) is value else value


def _packed_batch(batch: Any) -> Any:
    """A batch is the input alone, or a tuple that begins with it."""
    return tuple(map(_for_batching, batch)) if type(batch) is tuple else (_for_batching(batch),)


class _PackedBatches(keras.utils.Sequence):
    """A PyDataset, with each of its batches packed."""

    def __init__(self, source: Any) -> None:
        options = "workers", "use_multiprocessing", "max_queue_size"
        super().__init__(**{name: getattr(source, name) for name in options if not KERAS_2})
        self.source = source
        self.on_epoch_end = source.on_epoch_end
        self.on_epoch_begin = getattr(source, "on_epoch_begin", None)

    @property
    def num_batches(self) -> int | None:
        return self.source.num_batches

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, index: int) -> Any:
        return _packed_batch(self.source[index])


def _joined(batches: Any) -> Any:
    joined = unpack(batches)
    extended = any(isinstance(item, ExtensionType) for item in tf.nest.flatten(joined))
    return unpack(pack(joined)) if extended else joined  # its fields are tensors, not arrays


def _with_targets(data: Any) -> Any:
    x, y, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
    return x, unpack(y), sample_weight


class Model(Boundary, adapter.KerasModel):
    """`keras.Model`: subclass it, or give it inputs and outputs."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        wired = cls is Model and (args or "inputs" in kwargs)
        return super().__new__(Functional if wired else cls, *args, **kwargs)

    def fit(self, x: Any = None, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        """As Keras's, and `x`, `y` and the validation data may be composite."""
        if isinstance(held_out := kwargs.get("validation_data"), tuple):
            kwargs["validation_data"] = tuple(map(_for_batching, held_out))
        elif held_out is not None:
            kwargs["validation_data"] = _for_batching(held_out)
        return super().fit(_for_batching(x), _for_batching(y), *args, **kwargs)

    def evaluate(self, x: Any = None, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        """As Keras's, and `x` and `y` may be composite."""
        return super().evaluate(_for_batching(x), _for_batching(y), *args, **kwargs)

    def predict(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        """As Keras's, and both the input and the result may be composite."""
        return _joined(super().predict(_for_batching(x), *args, **kwargs))

    def train_on_batch(self, x: Any, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        """As Keras's, and `x` and `y` may be composite."""
        return super().train_on_batch(_for_batching(x), _for_batching(y), *args, **kwargs)

    def test_on_batch(self, x: Any, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        """As Keras's, and `x` and `y` may be composite."""
        return super().test_on_batch(_for_batching(x), _for_batching(y), *args, **kwargs)

    def predict_on_batch(self, x: Any) -> Any:
        """As Keras's, and both the input and the result may be composite."""
        # Keras 3 would make each result a dense array here, which `predict` does not.
        batch = tf.data.Dataset.from_tensors((_for_batching(x),))
        return _joined(super().predict(batch, verbose=0))

    def export(
        self,
        filepath: Any,
        format: str = "tf_saved_model",
        verbose: Any = None,
        input_signature: Sequence[Any] | None = None,
    ) -> None:
        """Writes a SavedModel, which needs only TensorFlow to serve."""
        if format != "tf_saved_model":
            raise ValueError(
                f"The format {format} has no composite values. Export a SavedModel, and convert "
                "its signature serving_default, which takes and gives plain tensors."
            )
        (spec,) = input_signature or [declared_spec(*self.declared_input())]
        write_saved_model(self, spec, str(filepath))

    def declared_input(self) -> tuple[str, list[Any]]:
        """The layout of `[[inputs], {}]`, and a description of each of its leaves."""
        if not self._first_call:
            raise ValueError("Call the model once before you export it, or give input_signature.")
        layout, described = json.loads(self._first_call)
        if not any(getattr(layer, "stateful", False) for layer in adapter.layers_in(self)):
            described = [[[None, *shape[1:]], *rest] for shape, *rest in described]
        return layout, described

    def train_step(self, data: Any) -> Any:
        """Puts a composite target together again before Keras uses it."""
        return super().train_step(_with_targets(data))

    def test_step(self, data: Any) -> Any:
        """Puts a composite target together again before Keras uses it."""
        return super().test_step(_with_targets(data))

    def predict_step(self, data: Any) -> Any:
        """Takes a composite output apart, so that Keras can join the batches."""
        return _for_batching(super().predict_step(data))

    def compute_loss(
        self, x: Any = None, y: Any = None, y_pred: Any = None, sample_weight: Any = None
    ) -> Any:
        """Unless each dense output has a dense target, one loss function receives both whole."""
        paired = is_dense(y) and len(tf.nest.flatten(y)) == len(tf.nest.flatten(y_pred))
        if is_dense(y_pred) and (y is None or paired or not callable(self.loss)):
            return super().compute_loss(x, y, y_pred, sample_weight)
        if not callable(self.loss):
            raise ValueError("For a composite output, compile with a function as the loss.")
        averages = getattr(self.loss, "reduction", "auto") in ("auto", "sum_over_batch_size")
        if not averages or adapter.loss_weights(self) is not None:
            raise ValueError(
                "The loss of a composite output is averaged. Scale it in the function."
            )
        loss: Any = getattr(self.loss, "call", self.loss)
        losses = loss(y, y_pred)
        mask = adapter.mask_of(split(y_pred).leaves[0])
        if mask is not None and losses.shape.rank == 2:
            adapter.set_mask(losses, mask)
        return adapter.total_loss(self, losses, sample_weight)


@serializable
class Functional(Model):
    """Keras's own functional model of the leaves is `graph`."""

    def __init__(self, inputs: Any, outputs: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.input_layout, inputs, _ = split(inputs)
        self.output_layout, outputs, _ = split(outputs)
        self.graph = keras.Model(inputs, outputs, name=self.name)
        self.built = True

    def call(self, inputs: Any, training: Any = None) -> Any:
        declared = join(self.input_layout, self.graph.inputs)
        tf.nest.assert_same_structure(declared, inputs, check_types=False)
        if kinds(inputs) != kinds(declared):
            raise TypeError(f"The model takes {kinds(declared)}, and was given {kinds(inputs)}.")
        outputs = self.graph(split(inputs).leaves, training=training)
        return join(self.output_layout, tf.nest.flatten(outputs))

    def declared_input(self) -> tuple[str, list[Any]]:
        layout, leaves, _ = split([[join(self.input_layout, self.graph.inputs)], {}])
        return layout, [adapter.describe(leaf) for leaf in leaves]

    def summary(self, *args: Any, **kwargs: Any) -> None:
        """Prints that of the model of the leaves."""
        self.graph.summary(*args, **kwargs)

    def get_layer(self, name: str | None = None, index: int | None = None) -> Any:
        """Looks in the model of the leaves."""
        return self.graph.get_layer(name, index)

    def get_build_config(self) -> None:
        """Wiring it builds it."""

    def get_config(self) -> dict[str, Any]:
        layouts = {"inputs": self.input_layout, "outputs": self.output_layout}
        return {"name": self.name, "graph": serialize(self.graph), **layouts}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Any:
        # clone_model offers this class under its bare name, which is also that of Keras's own.
        keras_own = {"Functional": adapter.KerasFunctional}
        with keras.utils.custom_object_scope(keras_own):
            graph = deserialize(config["graph"], custom_objects=(custom_objects or {}) | keras_own)
        inputs, outputs = (
            join(config["inputs"], graph.inputs),
            join(config["outputs"], graph.outputs),
        )
        return cls(inputs, outputs, name=config["name"])


@serializable
class Sequential(Model):
    """The first item may be an `Input`."""

    def __init__(self, layers: Sequence[Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        has_input = not isinstance(layers[0], adapter.Layer)
        self.chain = list(layers[has_input:])
        if has_input:
            self._remember(*split([[layers[0]], {}])[:2])
            self.call(layers[0])
            self.built = True

    def call(self, inputs: Any) -> Any:
        for layer in self.chain:
            inputs = layer(inputs)
        return inputs

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "layers": [serialize(layer) for layer in self.chain]}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Any:
        layers = [deserialize(layer, custom_objects=custom_objects) for layer in config["layers"]]
        return cls(layers, name=config["name"])
