"""One test method made into several, in any order with other decorators.

A decorator only marks the method, which stays a plain function that absl and `parameterized` can
wrap. Once the class exists, each marked method is replaced by one for each variant.
"""

import functools
import inspect
import itertools
import unittest
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from typing import Any

Test = Callable[..., Any]
Variant = Callable[..., Any]  # receives the test and its arguments, and runs it
Variants = Mapping[str, Variant]  # by the suffix of the test's name
NOTHING: Any = object()
MARKS = "_rnnconform_variants"
_CHOSEN: ContextVar[dict[int, Variant]] = ContextVar("chosen")


def decorator(variants: Variants, decorated: Any = NOTHING) -> Any:
    """Applied at once if the thing to decorate is given."""
    if not variants:
        raise ValueError("No combination is left, so the test would never run.")

    def decorate(target: Any) -> Any:
        if isinstance(target, type):
            for name, method in list(vars(target).items()):
                if name.startswith(unittest.TestLoader.testMethodPrefix) and callable(method):
                    setattr(target, name, _marked(method, variants))
            _expand(target)
            return target
        body = _class_body()
        body.setdefault("_rnnconform_expansion", _Expansion())
        if target is None:  # parameterized.expand has put its tests in the class already
            made = {name: test for name, test in body.items() if hasattr(test, "place_as")}
            last = list(made.values())[-1].place_as
            body |= {k: _marked(v, variants) for k, v in made.items() if v.place_as is last}
            return None
        if isinstance(target, Iterable):  # absl's tests, which its metaclass will name
            return [_marked(test, variants) for test in target]
        return _marked(target, variants)

    is_absent = decorated is NOTHING or (decorated is None and not _is_expanding())
    return decorate if is_absent else decorate(decorated)


def _is_expanding() -> bool:
    """Whether a None is what `parameterized.expand` has just given, and not the caller's own."""
    try:
        body = _class_body()
    except TypeError:
        return False
    originals = [test.place_as for test in body.values() if hasattr(test, "place_as")]
    return bool(originals) and originals[-1].__name__ not in body


def _class_body() -> dict[str, Any]:
    frame = inspect.currentframe()
    while frame and not {"__module__", "__qualname__"}.issubset(frame.f_locals):
        frame = frame.f_back
    if not frame:
        raise TypeError("Put this decorator on a TestCase or its methods. Functions use fixtures.")
    return frame.f_locals


def _marked(test: Test, variants: Variants) -> Test:
    @functools.wraps(test)
    def marked(*args: Any, **kwargs: Any) -> Any:
        return _CHOSEN.get()[id(variants)](test, *args, **kwargs)

    setattr(marked, MARKS, (*getattr(test, MARKS, ()), variants))
    return marked


class _Expansion:
    def __set_name__(self, owner: type, name: str) -> None:
        delattr(owner, name)
        _expand(owner)


def _expand(owner: type) -> None:
    for name, test in list(vars(owner).items()):
        if inspect.isfunction(test) and (marks := vars(test).get(MARKS)):
            delattr(owner, name)
            for choice in itertools.product(*(variants.items() for variants in marks)):
                full_name = name + "".join(suffix for suffix, _ in choice)
                if full_name in vars(owner):
                    raise ValueError(f"Two tests of {owner.__name__} are named {full_name}.")
                chosen = {id(mark): run for mark, (_, run) in zip(marks, choice, strict=True)}
                setattr(owner, full_name, _bound(test, full_name, chosen))


def _bound(test: Test, name: str, chosen: dict[int, Variant]) -> Test:
    @functools.wraps(test)
    def bound(*args: Any, **kwargs: Any) -> Any:
        token = _CHOSEN.set(_CHOSEN.get({}) | chosen)
        try:
            return test(*args, **kwargs)
        finally:
            _CHOSEN.reset(token)

    bound.__name__ = name
    delattr(bound, MARKS)
    return bound
