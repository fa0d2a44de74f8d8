"""Shortening a script runs it many times, in a worker that has other cases still to run."""

import importlib

from rnnconform.case.scripts.tidying import tidied
from rnnconform.reports.results import Symptom

SCRIPT = """
import contextlib
import {package} as keras
scope = contextlib.ExitStack()
scope.callback(keras.mixed_precision.set_global_policy, 'float32')
keras.mixed_precision.set_global_policy('float16')
int(keras.mixed_precision.global_policy().name == 'float16' and 'half')
"""


def test_shortening_a_script_leaves_no_global_setting_behind(plan, setting):
    keras = importlib.import_module(plan.target.package)
    words = "invalid literal for int() with base 10: 'half'"
    symptom = Symptom("call", "exception", exception="ValueError", message=words)
    try:
        script = tidied(SCRIPT.format(package=plan.target.package), symptom, "", thorough=True)
        assert keras.mixed_precision.global_policy().name == "float32"
    finally:
        keras.mixed_precision.set_global_policy("float32")
    assert "float16" in script
    assert "scope" not in script
