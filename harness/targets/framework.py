"""An imported Keras: its generation and its backend."""

import importlib
from dataclasses import dataclass

from rnnconform.reports.results import Target
from rnnconform.targets.backend import Backend
from rnnconform.targets.generations import Generation, Keras2, Keras3


@dataclass(frozen=True)
class Framework:
    """What a case asks for the program text of its target."""

    keras: Generation
    backend: Backend


def framework_for(target: Target) -> Framework:
    """Imports the target's backend. Each has a module here, named `on_` and its name."""
    backend = importlib.import_module(f"{__package__}.on_{target.backend}").Adapter()
    return Framework(Keras2(target.package) if target.generation == 2 else Keras3(), backend)
