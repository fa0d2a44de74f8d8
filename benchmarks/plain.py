"""Runs cases the plain way: a fresh model for each check, forward and gradient traced apart."""

import sys

from rnnconform.execute import run_case
from rnnconform.job import Job
from rnnconform.options import Options
from rnnconform.planning import make_plan
from rnnconform.subjects.common import Differentiated
from rnnconform.suite import suite_of


def main(source: str, shard: str) -> None:
    options = Options(shard=shard, keras_src=source, no_cache=True)
    plan = make_plan(options)
    framework = Job.of(plan, options).load()
    import keras

    for case_id, case in plan.cases.items():
        for check in suite_of(case_id).checks_of(case):
            keras.backend.clear_session()
            needed = check.name in ("gradients", "training_loop")
            for kind in [Differentiated, *type.__subclasses__(Differentiated)]:
                kind.wants_gradients = lambda self, needed=needed: needed
            list(run_case(case_id, 0, framework, [check.name]))


if __name__ == "__main__":
    main(*sys.argv[1:])
