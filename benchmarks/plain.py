"""Runs cases the plain way: a fresh model for each check, forward and gradient traced apart."""

import sys

from rnnconform.case.checking import run_case
from rnnconform.define.registry import suite_of
from rnnconform.options import Options
from rnnconform.plan.planner import make_plan
from rnnconform.session.job import Job


def main(source: str, shard: str) -> None:
    options = Options(shard=shard, keras_src=source, no_cache=True)
    plan = make_plan(options)
    setting = Job.of(plan, options).load()
    import keras

    for case_id, case in plan.cases.items():
        for check in suite_of(case_id).checks_of(case):
            keras.backend.clear_session()
            list(run_case(case_id, setting, [check.name]))


if __name__ == "__main__":
    main(*sys.argv[1:])
