"""Fixtures that run a plain test function in each mode, model type and keras-tensor flag.

They import Keras only when a test asks for one.
"""

from collections.abc import Generator, Iterator
from typing import Any

import pytest


@pytest.fixture(params=["eager", "graph", "xla"])
def keras_mode(request: pytest.FixtureRequest) -> Any:
    """Has a `name`. The test must use its `run(model, inputs)` or its `compile(model, ...)`."""
    from rnnconform.helpers import modes

    if reason := modes.why_invalid(request.param):
        pytest.skip(reason)
    return modes.Mode(request.param)


@pytest.fixture(params=["functional", "subclass", "sequential"])
def keras_model_type(request: pytest.FixtureRequest) -> Iterator[str]:
    """The type that the model builders of `rnnconform.testing_utils` make."""
    from rnnconform.helpers import scopes

    with scopes.model_type_scope(request.param) as value:
        yield value


@pytest.fixture(params=[True, False], ids=["keras_tensors", "real_tensors"])
def use_keras_tensors(request: pytest.FixtureRequest) -> Iterator[bool]:
    """Whether those builders first call the layers on KerasTensors."""
    from rnnconform.helpers import scopes

    with scopes.use_keras_tensors_scope(request.param) as value:
        yield value


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> Generator[None, Any, Any]:
    """Fails a test that would pass three times without ever running in a mode."""
    outcome = yield
    mode: Any = pyfuncitem.funcargs.get("keras_mode")
    if type(mode).__module__ == "rnnconform.helpers.modes" and not mode.used:
        pytest.fail("This test asks for keras_mode, but calls neither its run nor its compile.")
    return outcome
