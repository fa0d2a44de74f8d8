"""Fixtures that run the product: in this process, as a command, or on a copy of Keras."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from copies import KerasCopy
from hypothesis import settings

from rnnconform.case.checking import run_case
from rnnconform.options import Options
from rnnconform.plan.planner import make_plan
from rnnconform.reports import results
from rnnconform.session.job import Job

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


class Done(NamedTuple):
    status: int
    text: str
    out: Path
    stdout: str

    @property
    def run(self):
        return results.load(self.out / "results.json")


def pytest_addoption(parser):
    parser.addoption(
        "--every-rule", action="store_true", help="try the regions of all shipped rules"
    )


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ.pop("GITHUB_ACTIONS", None)


@pytest.fixture(scope="session")
def plan():
    """A plan for the installed Keras, whose judge knows the shipped rules."""
    return make_plan(Options(case=["layers"]))


@pytest.fixture(scope="session")
def setting(plan):
    """Imports Keras into this process, as a worker does."""
    return Job.of(plan, Options(no_cache=True)).load()


@pytest.fixture
def results_of(plan, setting):
    """Runs a case in this process, and gives its judged results by check."""

    def run(case_id, *checks):
        found = {result.check: result for result, _ in run_case(case_id, setting, checks)}
        for result in found.values():
            plan.judge.decide(result)
        return found

    return run


@pytest.fixture
def cli(tmp_path):
    """Runs the command in a process of its own, from an empty folder."""

    def run(*words, out="rnnconform-report", env=None, python=()):
        command = [sys.executable, *python, "-m", "rnnconform", *map(str, words)]
        if out != "rnnconform-report":
            command.append(f"--out={out}")
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | (env or {}), capture_output=True, text=True
        )
        return Done(done.returncode, done.stdout + done.stderr, tmp_path / out, done.stdout)

    return run


@pytest.fixture
def keras_copy(tmp_path):
    return KerasCopy(tmp_path / "my keras ü")
