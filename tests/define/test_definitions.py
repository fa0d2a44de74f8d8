"""What a suite is written with, and the slips that it refuses at import."""

import pytest

from rnnconform.define import Axis, Case, Goal, Invalid, Space, Suite, conformance, flag, when
from rnnconform.define.registry import every_suite
from rnnconform.define.suite import TIERS
from rnnconform.suites.layers.subject import CELLS


class Small(Case):
    size = Axis(("small", "large"))
    fast = flag(when(size="large"))


def suite(constraints=(), goals=(), **more):
    return Suite(Space("small", Small, constraints), None, dict.fromkeys(TIERS, goals), **more)


@pytest.mark.parametrize(
    "slip",
    [
        lambda: conformance(suite(), needs=when(szie="large")),
        lambda: conformance(suite(), unless=[when(size="lagre")]),
        lambda: suite(constraints=[Invalid("no", when(szie="large"))]),
        lambda: suite(goals=[Goal(2, ("szie", "fast"))]),
        lambda: suite(weak=[when(size="lagre")]),
        lambda: suite().space.case({}).changed(szie="large"),
    ],
)
def test_a_misspelt_axis_or_value_is_an_error(slip):
    with pytest.raises(ValueError, match=r"szie|lagre"):
        slip()


def test_an_axis_that_does_not_apply_reads_as_none():
    space = suite().space
    assert (space.parse("small").fast, space.parse("small,size=large").fast) == (None, False)
    assert space.parse("small").mode is None


def test_every_check_states_its_claim():
    checks = [check for each in every_suite().values() for check in each.checks]
    assert [check.name for check in checks if not check.claim.endswith(".")] == []


def test_a_snippet_brings_what_it_uses_and_no_framework_import():
    text = CELLS("copy_with_unlisted_cell")
    assert text.startswith("import json\nimport re\ndef copy_with_unlisted_cell(")
    assert "import keras" not in CELLS("MinimalCell")
    assert "TwoStateCell" not in CELLS("MinimalCell")
