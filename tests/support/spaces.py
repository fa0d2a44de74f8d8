"""Small made-up spaces, for the tests of planning and shrinking."""

from rnnconform.define import Case, Space


def space_of(axes, constraints=()):
    return Space("s", type("Made", (Case,), {axis.name: axis for axis in axes}), constraints)
