"""Each function opens a file, and gives a function from a list of arrays to a list of arrays."""

import numpy as np


def in_order(names, preferred=()):
    # Keras numbers what has no name, and the keys of a dict are flattened alphabetically.
    ordered = sorted(names, key=lambda name: (name.rstrip("0123456789"), len(name), name))
    return preferred if set(names) == set(preferred) else ordered


def open_saved_model(path, input_names=()):
    import tensorflow as tf

    loaded = tf.saved_model.load(path)

    def serve(arrays):
        specs = loaded.serve.input_signature
        pairs = zip(arrays, tf.nest.flatten(specs), strict=True)
        given = tf.nest.pack_sequence_as(specs, [tf.cast(a, spec.dtype) for a, spec in pairs])
        return [y.numpy() for y in tf.nest.flatten(loaded.serve(*given))]

    return serve


def open_onnx(path, input_names=()):
    import onnxruntime

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    dtypes = {each.name: each.type[7:-1] for each in session.get_inputs()}  # of "tensor(int32)"
    names = input_names if set(input_names) == set(dtypes) else list(dtypes)

    def serve(arrays):
        pairs = zip(names, arrays, strict=True)
        cast = {n: a.astype("float32" if dtypes[n] == "float" else dtypes[n]) for n, a in pairs}
        return session.run(None, cast)

    return serve


def open_litert(path, input_names=()):
    from ai_edge_litert.interpreter import Interpreter

    runner = Interpreter(path).get_signature_runner()

    def serve(arrays):
        details = runner.get_input_details()
        pairs = zip(in_order(details, input_names), arrays, strict=True)
        outputs = runner(**{name: np.asarray(a, details[name]["dtype"]) for name, a in pairs})
        return [outputs[name] for name in in_order(outputs)]

    return serve
