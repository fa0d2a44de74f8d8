"""Takes a value apart into its tensors and a layout, and puts it together again.

The leaves are dense, ragged and sparse tensors, or KerasTensors. The layout is JSON text that
holds everything else and no size, so it is the same for a batch, a step and a symbol.
"""

import functools
import inspect
import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from rnnconform.reference_impl.layers.adapter import is_symbolic

ExtensionType = tf.experimental.ExtensionType
TENSORS = (tf.Tensor, tf.RaggedTensor, tf.SparseTensor)
_CLASSES: dict[str, type] = {}


class Split(NamedTuple):
    """A value in pieces. Each path says where a leaf was, for error messages."""

    layout: str
    leaves: list[Any]
    paths: list[str]


def split(value: Any, name: str = "value", dtype: Any = None) -> Split:
    """Arrays, variables and convertible objects become tensors, of `dtype` if they can."""
    leaves, paths = [], []

    def walk(value: Any, path: str) -> Any:
        if value is None or isinstance(value, bool | int | float | str):
            return ["static", value]
        if isinstance(value, bytes):
            return ["bytes", value.hex()]
        if isinstance(value, tf.DType):
            return ["dtype", value.name]
        if isinstance(value, tf.TensorShape):
            return ["shape", None if value.rank is None else value.as_list()]
        if isinstance(value, ExtensionType):
            fields = tf.experimental.extension_type.as_dict(value)
            nodes = {
                key: _derivation(type(value), key, fields) or walk(field, f"{path}.{key}")
                for key, field in fields.items()
            }
            return ["extension", nodes, _name_of(type(value))]
        if isinstance(value, Mapping):
            pairs = [[k, walk(value[k], f"{path}[{k!r}]")] for k in sorted(value, key=str)]
            return ["mapping", pairs, _name_of(dict if isinstance(value, dict) else type(value))]
        if isinstance(value, list | tuple):
            items = [walk(item, f"{path}[{i}]") for i, item in enumerate(value)]
            if hasattr(value, "_fields"):
                return ["named", items, _name_of(type(value))]
            return ["list" if isinstance(value, list) else "tuple", items]
        if not _is_leaf(value):
            # A hint would also turn an array of integers into floats.
            own_dtype = getattr(getattr(value, "dtype", None), "kind", "f") != "f"
            value = tf.convert_to_tensor(value, dtype_hint=None if own_dtype else dtype)
        leaves.append(value)
        paths.append(path)
        return ["leaf", None]

    return Split(json.dumps(walk(value, name)), leaves, paths)


def join(layout: str, leaves: Sequence[Any]) -> Any:
    """The value with this layout and these leaves. It undoes `split`."""
    return _build(json.loads(layout), iter(leaves))


def map_leaves(function: Callable[[Any], Any], value: Any, dtype: Any = None) -> Any:
    """The same value, with the function applied to each of its tensors."""
    layout, leaves, _ = split(value, dtype=dtype)
    return join(layout, [function(leaf) for leaf in leaves])


def kinds(value: Any) -> str:
    """What two values share if one can stand for the other, whatever lists they are in."""
    return split(tf.nest.flatten(value)).layout


def is_dense(value: Any) -> bool:
    """Whether the value is a dense tensor, or a nest that holds nothing else."""
    return all(isinstance(item, tf.Tensor) for item in tf.nest.flatten(value))


def _is_leaf(value: Any) -> bool:
    return isinstance(value, TENSORS) or is_symbolic(value)


def _derivation(kind: type, key: str, fields: Mapping[str, Any]) -> list[Any] | None:
    """A static field that depends on the tensors must change with them."""
    field = fields[key]
    for source, tensor in fields.items():
        if _is_leaf(tensor) and (
            (key == "dtype" and isinstance(field, tf.DType) and field == tensor.dtype)
            or (key == "shape" and _is_shape_of(field, tensor))
        ):
            return ["follows", source]
    taken = _parameters(kind)
    if key not in taken and taken <= fields.keys() and not split(field).leaves:
        return ["derived", None]
    return None


def _is_shape_of(field: Any, tensor: Any) -> bool:
    return isinstance(field, tf.TensorShape) and field.is_compatible_with(tuple(tensor.shape))


@functools.cache
def _parameters(kind: type) -> set[str]:
    return set(inspect.signature(kind.__init__).parameters) - {"self"}  # type: ignore[misc]


def _build(node: list[Any], leaves: Iterator[Any]) -> Any:
    match node:
        case ["leaf", _]:
            return next(leaves)
        case ["bytes", text]:
            return bytes.fromhex(text)
        case ["dtype", name]:
            return tf.as_dtype(name)
        case ["shape", sizes]:
            return tf.TensorShape(sizes)
        case ["list", items]:
            return [_build(item, leaves) for item in items]
        case ["tuple", items]:
            return tuple(_build(item, leaves) for item in items)
        case ["named", items, name]:
            return _class_of(name, tuple)._make(_build(item, leaves) for item in items)
        case ["mapping", pairs, name]:
            items = {tuple(k) if isinstance(k, list) else k: _build(v, leaves) for k, v in pairs}
            return _class_of(name, Mapping)(items)
        case ["extension", nodes, name]:
            return _extension(_class_of(name, ExtensionType), nodes, leaves)
    return node[1]


def _extension(kind: type, nodes: dict[str, list[Any]], leaves: Iterator[Any]) -> Any:
    """The constructor may change its tensors, so it serves only to derive static fields."""
    fields = {key: _build(node, leaves) for key, node in nodes.items()}
    for key, (how, source, *_) in nodes.items():
        if how == "follows":
            tensor = fields[source]
            shape, dtype = tf.TensorShape(tuple(tensor.shape)), tf.as_dtype(tensor.dtype)
            fields[key] = shape if key == "shape" else dtype
    derived = [key for key, node in nodes.items() if node[0] == "derived"]
    if derived and not any(map(is_symbolic, split(fields).leaves)):
        made = kind(**{key: fields[key] for key in _parameters(kind)})
        fields |= {key: getattr(made, key) for key in derived}
    value: Any = object.__new__(kind)
    vars(value).update(fields)
    return value


def _name_of(kind: type) -> str:
    name = f"{kind.__module__}:{kind.__qualname__}"
    if _CLASSES.setdefault(name, kind) is not kind:
        name = f"{name}#{id(kind)}"  # two classes share a name
        _CLASSES[name] = kind
    return name


def _class_of(name: str, base: type) -> Any:
    """A saved model is data, so a name in one imports nothing and calls only these kinds."""
    plain = name.partition("#")[0]
    module, _, path = plain.partition(":")
    found: Any = sys.modules.get(module)
    for attribute in path.split("."):
        found = getattr(found, attribute, None)
    found = _CLASSES.get(name) or found or _CLASSES.get(plain)
    if base is Mapping and name not in _CLASSES and not module.startswith("tensorflow."):
        found = dict
    if not (isinstance(found, type) and issubclass(found, base)):
        raise ValueError(f"The type {plain} is unknown. Import it before you load the model.")
    return found
