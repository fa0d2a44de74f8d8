"""What a run did and did not test: combinations of axis values, suites and checks."""

from collections.abc import Iterable

from rnnconform.define import Case
from rnnconform.define.registry import suites
from rnnconform.define.suite import TIERS
from rnnconform.plan.covering import Cube
from rnnconform.plan.solver import simplest_case
from rnnconform.reports.errors import one_of
from rnnconform.reports.results import Coverage, Result, Selection, Target


def coverage(selection: Selection, target: Target, results: Iterable[Result]) -> Coverage:
    """Counts a combination as reached only in a case whose checks all passed.

    Any check may be the only one that could see a fault of that combination.
    """
    cases: dict[str, Case] = {}
    spoilt, ran = set(), set()
    for result in results:
        cases[result.id] = Case(result.axes)
        if result.outcome != "pass":
            spoilt.add(result.id)
        if result.outcome != "not_run":
            ran.add((result.axes["suite"], result.check))
    total = Coverage()
    for name, suite in suites(for_users=bool(selection.factory)).items():
        space = suite.space.on(target)
        if not suite.for_users:
            total.not_tested += [each.reason for each in space.constraints if each.is_gap]
        ours = {case_id: case for case_id, case in cases.items() if case.suite == name}
        if not ours:
            # A user's code is a cell or a model, and so only one of their suites can run.
            if simplest_case(space) and not suite.for_users:
                total.suites_not_run.append(name)
            continue
        cube = Cube(suite.space, suite.goals[one_of("tier", selection.tier, TIERS)])
        total.planned += cube.count(ours.values())
        total.reached += cube.count(case for at, case in ours.items() if at not in spoilt)
        total.checks_not_run[name] = [
            check.name
            for check in suite.checks
            if (name, check.name) not in ran and simplest_case(space, check.needs, check.unless)
        ]
    return total
