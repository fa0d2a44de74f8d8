"""The small classifiers and the one-weight layer that Keras 2's tests share."""

from typing import Any

from rnnconform.helpers.models import KerasModel, get_model_from_layers
from rnnconform.helpers.scopes import get_model_type, setting
from rnnconform.targets.installed import keras

KerasLayer: Any = keras.layers.Layer


class Bias(KerasLayer):
    """Adds one trainable number, which starts at zero."""

    def build(self, input_shape: Any) -> None:
        self.bias = self.add_weight(name="bias", shape=(1,), initializer="zeros")

    def call(self, inputs: Any) -> Any:
        return inputs + self.bias


def _two_layers(num_hidden: int, num_classes: int) -> list[Any]:
    return [
        keras.layers.Dense(num_hidden, activation="relu"),
        keras.layers.Dense(num_classes, activation="sigmoid" if num_classes == 1 else "softmax"),
    ]


@keras.utils.register_keras_serializable("rnnconform")
class SmallSubclassMLP(KerasModel):
    """A classifier with one hidden layer, perhaps with dropout and batch normalization after it."""

    def __init__(
        self,
        num_hidden: int,
        num_classes: int,
        use_bn: bool = False,
        use_dp: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"name": "test_model"} | kwargs)
        self.num_hidden, self.num_classes = num_hidden, num_classes
        self.use_bn, self.use_dp = use_bn, use_dp
        self.layer_a, self.layer_b = _two_layers(num_hidden, num_classes)
        self.dp = keras.layers.Dropout(0.5) if use_dp else None
        self.bn = keras.layers.BatchNormalization() if use_bn else None

    def call(self, inputs: Any, training: Any = None, **kwargs: Any) -> Any:
        for layer in self.layer_a, self.dp, self.bn, self.layer_b:
            inputs = inputs if layer is None else layer(inputs)
        return inputs

    def get_config(self) -> dict[str, Any]:
        arguments = "name", "num_hidden", "num_classes", "use_bn", "use_dp"
        return {name: getattr(self, name) for name in arguments}


def _mlp(model_type: str, num_hidden: int, num_classes: int, input_dim: int | None) -> Any:
    shape = (input_dim,) if input_dim else None
    if model_type != "subclass":
        return get_model_from_layers(
            _two_layers(num_hidden, num_classes), shape, model_type=model_type
        )
    model = SmallSubclassMLP(num_hidden, num_classes)
    if setting("use_keras_tensors") and shape:
        model.call(keras.Input(shape))
    return model


def get_small_mlp(num_hidden: int, num_classes: int, input_dim: int) -> Any:
    """A classifier with one hidden layer, in the current type of model."""
    return _mlp(get_model_type(), num_hidden, num_classes, input_dim)


def get_small_sequential_mlp(
    num_hidden: int, num_classes: int, input_dim: int | None = None
) -> Any:
    """That classifier as a Sequential model."""
    return _mlp("sequential", num_hidden, num_classes, input_dim)


def get_small_functional_mlp(num_hidden: int, num_classes: int, input_dim: int) -> Any:
    """That classifier as a functional model."""
    return _mlp("functional", num_hidden, num_classes, input_dim)


def get_small_subclass_mlp(num_hidden: int, num_classes: int) -> Any:
    """That classifier as a subclassed model."""
    return _mlp("subclass", num_hidden, num_classes, None)


def get_small_subclass_mlp_with_custom_build(num_hidden: int, num_classes: int) -> Any:
    """That classifier as a subclassed model that takes its layers in `build`."""
    return _mlp("subclass_custom_build", num_hidden, num_classes, None)
