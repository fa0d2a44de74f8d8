"""Finds the suites. They import the harness, so the harness knows only the name of their list."""

import functools
import importlib
from pathlib import Path

from rnnconform.define.axes import Axis, Case
from rnnconform.define.suite import Suite
from rnnconform.reports.errors import BadInput, unknown
from rnnconform.reports.results import Result

PACKAGE = "rnnconform.suites"


@functools.cache
def every_suite() -> dict[str, Suite]:
    """The suites by name, in the order in which they are registered."""
    return {suite.name: suite for suite in importlib.import_module(f"{PACKAGE}.matrix").SUITES}


def suites(for_users: bool = False) -> dict[str, Suite]:
    """The suites that test Keras, or those that test the user's own code."""
    return {name: suite for name, suite in every_suite().items() if suite.for_users == for_users}


def folder() -> Path:
    """Where the suites are installed."""
    return Path(importlib.import_module(PACKAGE).__path__[0])


@functools.cache
def axes() -> dict[str, Axis]:
    """Every axis of any suite, with the values that it has in any."""
    merged = {"suite": Axis(list(every_suite()), name="suite")}
    for suite in every_suite().values():
        for axis in suite.space.axes:
            earlier = merged.get(axis.name, axis).accepted
            merged[axis.name] = axis.having(*dict.fromkeys([*earlier, *axis.accepted]))
    return merged


def suite_of(case_id: str) -> Suite:
    """The suite that the id's first word names."""
    name = case_id.partition(",")[0].strip().lower()
    if "=" in name:
        raise BadInput(f"{case_id} names no suite. Begin it with one, as in layers,{case_id}.")
    if name not in every_suite():
        raise unknown("suite", name, every_suite())
    return every_suite()[name]


def case_of(result: Result) -> Case:
    """The case that a result belongs to."""
    return suite_of(result.id).space.case_class(result.axes)
