"""Writes a model of composite values as a SavedModel."""

from typing import Any

import tensorflow as tf

from rnnconform.reference_impl.layers import adapter
from rnnconform.reference_impl.layers.structure import ExtensionType, join


def declared_spec(layout: str, described: list[Any]) -> Any:
    """The type spec of a call's first argument, from its layout and its leaves' descriptions."""
    seen = []

    def record(leaves: list[Any]) -> None:
        (inputs, *_), _ = join(layout, leaves)
        seen.append(tf.nest.map_structure(tf.type_spec_from_value, inputs))

    specs = [adapter.spec(*each) for each in described]
    tf.function(record, autograph=False).get_concrete_function(specs)
    return seen[-1]


def write_saved_model(model: Any, spec: Any, folder: str) -> None:
    """`serve_components` takes and gives plain tensors, and `serve` the values themselves."""
    passing: list[Any] = []  # the input and the output, as the trace saw them

    def serve(inputs: Any) -> Any:
        outputs = model(inputs, training=False)
        passing[:] = inputs, outputs
        return outputs

    def serve_components(*parts: Any) -> list[Any]:
        inputs = tf.nest.pack_sequence_as(spec, parts, expand_composites=True)
        return tf.nest.flatten(serve(inputs), expand_composites=True)

    flat_specs = [
        tf.TensorSpec(part.shape, part.dtype, f"input_{i}")
        for i, part in enumerate(tf.nest.flatten(spec, expand_composites=True))
    ]
    module = tf.Module()
    module.serve_components = tf.function(serve_components, flat_specs, autograph=False)
    signature = module.serve_components.get_concrete_function()
    module.captured = list(signature.variables)
    # TensorFlow can store an extension type only if its class gives it a name.
    extended = [each for each in tf.nest.flatten(passing) if isinstance(each, ExtensionType)]
    if all("__name__" in vars(type(each)) for each in extended):
        module.serve = tf.function(serve, [spec], autograph=False)
    tf.saved_model.save(module, folder, signature)
