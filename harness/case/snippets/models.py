"""Program text that makes and copies models."""

import tempfile

import keras


def subclassed(base, wire, parts):
    class Model(base):  # type: ignore[misc, valid-type]
        def __init__(self):
            super().__init__()
            self.parts = parts

        def call(self, inputs):
            return wire(inputs)

    return Model()


def copyable(wire, parts):
    @keras.utils.register_keras_serializable()
    class Copyable(keras.Model):
        def __init__(self, parts, **kwargs):
            super().__init__(**kwargs)
            self.parts = list(parts)

        def call(self, inputs):
            return wire(inputs, *self.parts)

        def get_config(self):
            return {"parts": [keras.layers.serialize(part) for part in self.parts]}

        @classmethod
        def from_config(cls, config):
            return cls([keras.layers.deserialize(part) for part in config["parts"]])

    return Copyable(parts)


def saved_and_loaded(model, scope):
    path = scope.enter_context(tempfile.TemporaryDirectory()) + "/model.keras"
    model.save(path)
    return keras.models.load_model(path)


def reload_weights(model, scope):
    path = scope.enter_context(tempfile.TemporaryDirectory()) + "/model.weights.h5"
    model.save_weights(path)
    model.set_weights([w * 0 for w in model.get_weights()])
    model.load_weights(path)


def exported(model, function, signature, scope):
    folder = scope.enter_context(tempfile.TemporaryDirectory())
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serve", function, [signature])
    archive.write_out(folder)
    return folder
