"""Checks a model that lives in this process, whose settings are left as they are."""

import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from rnnconform.case.checking import run_case
from rnnconform.case.subject import Setting
from rnnconform.judge.rules import likely_mistakes
from rnnconform.options import LIVE_MODEL, Options
from rnnconform.plan.planner import make_plan
from rnnconform.reports import write
from rnnconform.reports.errors import BadInput
from rnnconform.reports.results import Run
from rnnconform.session.record import Record
from rnnconform.targets.discovery import PACKAGES
from rnnconform.targets.framework import framework_for


def package_of(thing: object) -> str | None:
    """The Keras of which this is a model, if it is one."""
    imported = [name for name in PACKAGES if name in sys.modules]
    return next((name for name in imported if isinstance(thing, sys.modules[name].Model)), None)


def check_live(model: Any, inputs: Any, options: Options) -> Run:
    """Runs the cases one after another, with no pytest session and no worker."""
    if options.keras or options.backend or options.keras_src:
        raise BadInput("a live model runs on its own Keras. Save it to check it on another.")
    began, package = time.monotonic(), str(package_of(model))
    backend = sys.modules[package].backend.backend()
    options = replace(options, factory=LIVE_MODEL, keras=package, backend=backend)
    plan = make_plan(options)
    assert options.user_code
    code = replace(options.user_code, live=model, inputs=inputs)
    framework = framework_for(plan.target)
    setting = Setting(framework, plan.selection.seed, likely_mistakes(plan.judge.rules), code)
    with write.reserved(Path(options.out)), framework.backend.exactly():
        record = Record(plan, options)
        for case_id in plan.cases:
            found = [result for result, _ in run_case(case_id, setting)]
            for result in found:
                record.add(result)
            if not found:
                record.drop(case_id)
        run = record.finished()
        run.seconds = round(time.monotonic() - began, 1)
        write.make_way(record.out)
        write.everything(run, record.out)
    return run
