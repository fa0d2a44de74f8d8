"""`rnnconform plan`: the cases that a run would have."""

from argparse import Namespace

from rnnconform.options import Options
from rnnconform.plan.coverage import coverage
from rnnconform.plan.planner import make_plan
from rnnconform.reports.text import counted


def main(given: Namespace, options: Options) -> int:
    """Prints each case's id, and then what they cover."""
    plan = make_plan(options)
    blanks = plan.blank_results()
    covered = coverage(plan.selection, plan.target, blanks).planned
    print(*plan.cases, sep="\n")
    print(
        f"{counted(len(plan.cases), 'case')} and {counted(len(blanks), 'check')} on "
        f"{plan.target.name}, with {covered} combinations that {plan.selection.tier} asks for."
    )
    return 0
