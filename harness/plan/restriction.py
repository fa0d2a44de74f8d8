"""Reads `--where`, which restricts a plan to some values of some axes."""

from collections.abc import Sequence

from rnnconform.define import Condition, registry
from rnnconform.define.axes import describe
from rnnconform.reports.errors import BadInput, one_of
from rnnconform.reports.results import Target, Value


def parse_restriction(clauses: Sequence[str]) -> Condition:
    """Each clause is AXIS=VALUE[,VALUE]."""
    axes = registry.axes()
    restriction: dict[str, list[Value]] = {}
    for clause in clauses:
        name, equals, listed = clause.partition("=")
        axis = axes[one_of("axis", name, axes)]
        if not equals:
            raise BadInput(f"--where {clause} has no value. Write it as {axis.name}=VALUE.")
        if "=" in listed:
            raise BadInput(f"--where {clause} names two axes. Give --where once for each.")
        restriction.setdefault(axis.name, []).extend(map(axis.parse, listed.split(",")))
    return restriction


def why_empty(restriction: Condition, target: Target, for_users: bool) -> str:
    """The message for a restriction that no case meets, with the constraints that rule it out."""

    def implies(condition: Condition) -> bool:
        pairs = condition.items()
        return all(set(restriction.get(axis, [None])) <= set(values) for axis, values in pairs)

    reasons = dict.fromkeys(
        constraint.reason
        for suite in registry.suites(for_users).values()
        for constraint in suite.space.on(target).constraints
        if implies(constraint.when)
    )
    why = f": {'; '.join(reasons)}" if reasons else ""
    return f"no case has {describe(restriction)} on {target.name}{why}. Widen the selection."
