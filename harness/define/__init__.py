"""What a suite is written with: axes, constraints, goals, checks and imitated faults."""

from rnnconform.define.axes import Axis, Case, Condition, SequenceAxis, flag, when
from rnnconform.define.snippets import Snippets
from rnnconform.define.space import Goal, Invalid, Space
from rnnconform.define.suite import Suite, conformance, imitates

__all__ = [
    "Axis",
    "Case",
    "Condition",
    "Goal",
    "Invalid",
    "SequenceAxis",
    "Snippets",
    "Space",
    "Suite",
    "conformance",
    "flag",
    "imitates",
    "when",
]
