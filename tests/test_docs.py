"""The examples in the docs run, and the docs agree with the rules."""

import re
import runpy
import subprocess
import sys

import pytest
from places import ROOT

from rnnconform.cli.parser import make_parser
from rnnconform.define.axes import spelt
from rnnconform.define.registry import axes
from rnnconform.judge import rule_files

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", ["composite-rnn.md", "oracle.md"])
def test_the_example_scripts_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "example.py").write_text("\n".join(blocks(ROOT / "docs" / page, "python")))
    assert subprocess.run([sys.executable, "example.py"]).returncode == 0


@pytest.mark.parametrize(
    ("page", "runner"),
    [
        ("checking-a-cell.md", ["-m", "pytest"]),
        ("checking-a-model.md", ["-m", "pytest"]),
        ("keras2-helpers.md", ["-m", "pytest"]),
        ("keras2-helpers.md", ["-m", "unittest"]),
        ("keras2-helpers.md", []),  # absltest
    ],
)
def test_the_example_tests_pass(page, runner, tmp_path):
    (tmp_path / "test_example.py").write_text("\n".join(blocks(ROOT / "docs" / page, "python")))
    done = subprocess.run(
        [sys.executable, *runner, "test_example.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"[1-9]\d* passed|Ran [1-9]", done.stdout + done.stderr)


def test_the_example_rules_load(tmp_path):
    (tmp_path / "rules.toml").write_text("\n".join(blocks(ROOT / "docs/rules.md", "toml")))
    assert rule_files.load([tmp_path / "rules.toml"])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    for command in re.findall(r"^rnnconform ([^#\n]*)", "".join(blocks(page, "sh")), re.MULTILINE):
        assert make_parser().parse_args(command.split()).command
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_known_fault_is_listed():
    listed = (ROOT / "docs/known-faults.md").read_text().replace("\\", "")
    known = [
        rule
        for rule in rule_files.load(rule_files.shipped())
        if rule.example and not rule.unsupported
    ]
    assert [rule.title for rule in known if rule.title not in listed] == []


def test_the_generated_pages_are_up_to_date():
    update = runpy.run_path(str(ROOT / "docs/update.py"))
    assert (ROOT / "docs/axes.md").read_text() == update["axes_and_checks"]()
    assert (ROOT / "docs/known-faults.md").read_text() == update["known_faults"]()


def test_every_axis_and_value_is_listed():
    listed = (ROOT / "docs/axes.md").read_text().replace("\\", "")
    names = [spelt(word) for axis in axes().values() for word in [axis.name, *axis.values]]
    assert [name for name in names if name not in listed] == []
