"""The Keras that a user's own tests import, chosen as TensorFlow chooses it."""

import importlib
from typing import Any

from rnnconform.reports.results import Target
from rnnconform.targets.discovery import legacy_keras_chosen
from rnnconform.targets.framework import framework_for

PACKAGE = "tf_keras" if legacy_keras_chosen() else "keras"
keras: Any = importlib.import_module(PACKAGE)
TARGET = Target(PACKAGE, "3.0" if hasattr(keras, "ops") else "2.15", keras.backend.backend())
FRAMEWORK = framework_for(TARGET)
