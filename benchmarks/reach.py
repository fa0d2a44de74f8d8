"""Prints which lines of Keras's RNN code each case of a shard runs, as JSON."""

import json
import sys

from rnnconform.case.checking import run_case
from rnnconform.options import Options
from rnnconform.plan.planner import make_plan
from rnnconform.session.job import Job


def main(source: str, tier: str, shard: str, out: str) -> None:
    options = Options(tier, shard=shard, keras_src=source)
    plan, reached = make_plan(options), {}
    setting = Job.of(plan, options).load()

    def on_line(frame, event, _):
        lines.add(f"{frame.f_code.co_filename.partition('keras/src/')[2]}:{frame.f_lineno}")
        return on_line

    for case_id in plan.cases:
        lines = set()
        sys.settrace(
            lambda frame, *_: (
                on_line if "/rnn" in frame.f_code.co_filename.partition("/keras/")[2] else None
            )
        )
        found = [result for result, _ in run_case(case_id, setting)]
        sys.settrace(None)
        for result in found:
            plan.judge.decide(result)
        reached[case_id] = {"alarm": any(r.unexpected for r in found), "lines": sorted(lines)}
    with open(out, "w") as file:  # noqa: PTH123
        json.dump(reached, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
