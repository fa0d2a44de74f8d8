"""Keras 2's test combinations, for Keras 3 and Keras 2."""

import functools
import inspect
import itertools
import re
import unittest
from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any

from absl.testing import parameterized

from rnnconform.helpers import scopes, variants
from rnnconform.targets.installed import FRAMEWORK

__all__ = [
    "KERAS_MODEL_TYPES",
    "KerasModeCombination",
    "KerasModelTypeCombination",
    "KerasTensorCombination",
    "NamedObject",
    "OptionalParameter",
    "ParameterModifier",
    "TestCombination",
    "combine",
    "generate",
    "keras_mode_combinations",
    "keras_model_type_combinations",
    "keras_tensor_combinations",
    "parameterized",
    "times",
]

KERAS_MODEL_TYPES = ["functional", "subclass", "sequential"]
Combination = dict[str, Any]
Scopes = list[AbstractContextManager[Any]]


def combine(**kwargs: Any) -> list[Combination]:
    """Every choice of one value for each key. Only a list offers a choice."""
    keys = sorted(kwargs)
    choices = [kwargs[key] if isinstance(kwargs[key], list) else [kwargs[key]] for key in keys]
    return [OrderedDict(zip(keys, values, strict=True)) for values in itertools.product(*choices)]


def times(*combined: Sequence[Combination]) -> list[Combination]:
    """Every way to take one combination from each list and join them."""
    product: list[Combination] = []
    for chosen in itertools.product(*combined):
        pairs = [pair for combination in chosen for pair in combination.items()]
        product.append(OrderedDict(pairs))
        if len(product[-1]) < len(pairs):
            raise ValueError(f"A key is in two of the combinations: {[key for key, _ in pairs]}.")
    return product


def keras_mode_combinations(
    mode: Sequence[str] | None = None,
    run_eagerly: list[bool] | None = None,
    jit_compile: bool = False,
) -> list[Combination]:
    """`graph` is the v1 graph. With `jit_compile`, one more combination asks for XLA."""
    if mode is None:
        mode = ["graph", "eager"] if FRAMEWORK.backend.behaves_as_v1() else ["eager"]
    flags = [True, False] if run_eagerly is None else run_eagerly
    return [
        *(combine(mode="eager", run_eagerly=flags) if "eager" in mode else ()),
        *(combine(mode="graph", run_eagerly=False) if "graph" in mode else ()),
        *(combine(mode="eager", run_eagerly=False, jit_compile=True) if jit_compile else ()),
    ]


def keras_model_type_combinations() -> list[Combination]:
    """One combination for each type of model."""
    return combine(model_type=KERAS_MODEL_TYPES)


def keras_tensor_combinations() -> list[Combination]:
    """One combination that first builds on KerasTensors, and one that builds on real tensors."""
    return combine(use_keras_tensors=[True, False])


class NamedObject:
    """Gives an object a name to go by in test names."""

    def __init__(self, name: str, obj: Any) -> None:
        self._name, self._obj = name, obj

    def __getattr__(self, name: str) -> Any:
        return getattr(self._obj, name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._obj(*args, **kwargs)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._obj)

    def __repr__(self) -> str:
        return self._name


class ParameterModifier:
    """Changes the arguments that a test receives."""

    DO_NOT_PASS_TO_THE_TEST = object()

    def __init__(self, parameter_name: str = "") -> None:
        self._parameter_name = parameter_name

    def modified_arguments(
        self, kwargs: Combination, requested_parameters: Sequence[str]
    ) -> Combination:
        """The arguments to add or replace. A value of DO_NOT_PASS_TO_THE_TEST removes one."""
        return {}


class OptionalParameter(ParameterModifier):
    """A key that a test receives only if it asks for it."""

    def modified_arguments(
        self, kwargs: Combination, requested_parameters: Sequence[str]
    ) -> Combination:
        wanted = self._parameter_name in requested_parameters
        return {} if wanted else {self._parameter_name: self.DO_NOT_PASS_TO_THE_TEST}


class TestCombination:
    """Gives some keys a meaning. Subclass it, and hand an instance to `generate`."""

    __test__ = False
    keys: Sequence[str] = ()

    def should_execute_combination(self, kwargs: Combination) -> tuple[bool, str | None]:
        """Whether the test runs with this combination, and if not, why it is skipped."""
        return True, None

    def parameter_modifiers(self) -> list[ParameterModifier]:
        """By default, a test receives one of the keys only if it asks for it."""
        return [OptionalParameter(key) for key in self.keys]

    def context_managers(self, kwargs: Combination) -> Scopes:
        """By default, the scope in `testing_utils` of each key that has a value."""
        given = [key for key in self.keys if kwargs.get(key) is not None]
        unscoped = nullcontext
        return [getattr(scopes, f"{key}_scope", unscoped)(kwargs[key]) for key in given]


class KerasModeCombination(TestCombination):
    """Runs a test eagerly or in a v1 graph, with the flags that it hands to `compile`."""

    keys = ("mode", "run_eagerly", "jit_compile", "tf_api_version")

    def should_execute_combination(self, kwargs: Combination) -> tuple[bool, str | None]:
        version = 1 if FRAMEWORK.backend.behaves_as_v1() else 2
        if kwargs.get("tf_api_version", version) != version:
            return False, f"TensorFlow behaves as version {version}."
        if kwargs.get("mode") == "graph" and FRAMEWORK.keras.generation == 3:
            return False, "Keras 3 cannot fit or predict in a v1 graph."
        return True, None

    def context_managers(self, kwargs: Combination) -> Scopes:
        mode = kwargs.get("mode")
        if mode not in (None, "eager", "graph"):
            raise ValueError(f"mode must be 'eager' or 'graph', not {mode!r}.")
        return [FRAMEWORK.backend.v1_scope(mode), *super().context_managers(kwargs)]


class KerasModelTypeCombination(TestCombination):
    """Sets the type of model that the builders in `testing_utils` make."""

    keys = ("model_type",)


class KerasTensorCombination(TestCombination):
    """Sets what those builders first call the layers on."""

    keys = ("use_keras_tensors",)

    def should_execute_combination(self, kwargs: Combination) -> tuple[bool, str | None]:
        if kwargs.get("use_keras_tensors") and kwargs.get("mode") == "graph":
            return False, "A v1 graph has no KerasTensors."
        return True, None


def name_of(combination: Mapping[str, Any]) -> str:
    """The suffix of a generated test's name, as Keras 2 spells it."""

    def word(value: Any, place: int) -> str:
        # An address would give the test another name in each process.
        return "".join(filter(str.isalnum, re.sub(r"0[xX][\da-fA-F]+", str(place), str(value))))

    pairs = enumerate(combination.items())
    return "_test" + "".join(f"_{word(key, i)}_{word(value, i)}" for i, (key, value) in pairs)


def generate(
    combinations: Sequence[Combination], test_combinations: Sequence[TestCombination] = ()
) -> Any:
    """Decorates a test method or class. `test_combinations` adds to the built-in ones."""
    built_in = KerasModeCombination, KerasModelTypeCombination, KerasTensorCombination
    own = {type(each) for each in test_combinations}
    meanings = [*(kind() for kind in built_in if kind not in own), *test_combinations]
    for combination in combinations:
        scopes.boolean("use_keras_tensors", combination.get("use_keras_tensors", True))
    named = {name_of(each): functools.partial(_run, each, meanings) for each in combinations}
    if len(named) < len(combinations):
        raise ValueError("Two combinations have the same name. Wrap their values in NamedObject.")
    return variants.decorator(named)


def _parameters_of(test: Any) -> list[str]:
    """The names that a test takes. A wrapper that passes no keyword on, as absl's, hides them."""
    parameters = inspect.signature(test, follow_wrapped=False).parameters
    passes_on = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    if passes_on and hasattr(test, "__wrapped__"):
        return _parameters_of(test.__wrapped__)
    return list(parameters)


def _run(
    combination: Combination,
    meanings: Sequence[TestCombination],
    test: Any,
    /,
    *args: Any,
    **kwargs: Any,
) -> Any:
    verdicts = [meaning.should_execute_combination(dict(combination)) for meaning in meanings]
    if reasons := [str(reason) for runs, reason in verdicts if not runs]:
        raise unittest.SkipTest(" ".join(reasons))
    requested, given = _parameters_of(test), dict(combination)
    with ExitStack() as stack:
        for meaning in meanings:
            for scope in meaning.context_managers(dict(combination)):
                stack.enter_context(scope)
        for modifier in (each for meaning in meanings for each in meaning.parameter_modifiers()):
            given |= modifier.modified_arguments(dict(combination), requested)
            given = {k: v for k, v in given.items() if v is not modifier.DO_NOT_PASS_TO_THE_TEST}
        default = {"jit_compile": False} if "jit_compile" in requested else {}
        # Of stacked decorators, the inner one's scope is the one in force.
        return test(*args, **default | kwargs | given)
