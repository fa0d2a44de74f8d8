"""Shrinking, on a made-up space."""

from spaces import space_of

from rnnconform.define import Axis
from rnnconform.judge.shrink import needs, shrink


def test_shrinking_keeps_only_what_is_needed():
    space = space_of([Axis(("x", "y", "z"), name=name) for name in "abcdef"])

    def shows(case):
        return case.b != "x" and case.e == "z"

    smallest = shrink(space, space.case(dict.fromkeys("abcdef", "z")), shows)
    assert space.id_of(smallest) == "s,b=y,e=z"
    assert needs(space, smallest, shows) == {"suite": ["s"], "b": ["y", "z"], "e": ["z"]}
