"""The results format, and the reports other than the page."""

import json
import re
from importlib.resources import files
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import msgspec
import places
import pytest
from markdown_it import MarkdownIt
from samples import MARKUP, sample

from rnnconform.case.compare import difference
from rnnconform.cli import main
from rnnconform.cli.parser import make_parser
from rnnconform.options import shown
from rnnconform.reports import results, terminal, write
from rnnconform.reports.baseline import same_symptom
from rnnconform.reports.diff import compare

STORED = places.STORED / "results-1.json"
SCHEMA = json.loads(files("rnnconform.reports").joinpath("results.schema.json").read_text())


def test_the_stored_format_opens_whole():
    stored = json.loads(STORED.read_text())
    reopened = json.loads(msgspec.json.encode(results.load(STORED)))

    def within(old, new):
        if isinstance(old, dict):
            return all(within(value, new[key]) for key, value in old.items())
        return (
            len(old) == len(new) and all(map(within, old, new))
            if isinstance(old, list)
            else old == new
        )

    assert within(stored, reopened)
    jsonschema.validate(stored, SCHEMA)


def test_the_schema_is_the_formats():
    assert json.loads(json.dumps(results.schema())) == SCHEMA
    jsonschema.validators.validator_for(SCHEMA, default=None).check_schema(SCHEMA)


def test_a_file_with_a_byte_order_mark_and_other_line_ends_opens(tmp_path):
    text = json.dumps(json.loads(STORED.read_text()), indent=1).replace("\n", "\r\n")
    (tmp_path / "results.json").write_text(text, "utf-8-sig", newline="")
    assert results.load(tmp_path / "results.json") == results.load(STORED)


def test_a_folder_stands_for_its_own_run_too(tmp_path):
    results.save(sample("3.16.0", "Lost", unexpected=True), tmp_path / "results.json")
    results.save(sample("3.15.1"), tmp_path / "old/results.json")
    assert main(["report", str(tmp_path), f"--out={tmp_path}"]) == 1


def test_a_smaller_error_beside_an_old_one_is_another_symptom():
    old, noisy, worse = (difference([[0.5, x]], [[0.0, 0.0]], 2e-2) for x in (0, 1e-3, 0.3))
    assert same_symptom(old, noisy)
    assert not same_symptom(old, worse)


@pytest.mark.parametrize(
    ("here", "path", "words"),
    [
        ("home/work", "home/keras", "../keras"),
        ("home/keras", "home/keras", "."),
        (".", "home/keras", "~/keras"),
    ],
)
def test_a_shown_path_works_and_hides_the_home_folder(tmp_path, monkeypatch, here, path, words):
    (tmp_path / here).mkdir(parents=True, exist_ok=True)
    monkeypatch.chdir(tmp_path / here)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert shown(tmp_path / path) == words
    given = make_parser().parse_args(["run", f"--keras-src={words}"]).keras_src
    assert Path(given).resolve() == tmp_path / path


def test_a_missing_result_is_never_a_pass():
    before, after = sample("1"), sample("2")
    after.results.pop()
    assert compare(before, after).status == 2


@pytest.fixture
def hostile(tmp_path):
    run = sample("3.16.0", MARKUP, unexpected=True)
    run.selection.factory = run.command = MARKUP
    write.report([run], tmp_path)
    return run


@pytest.mark.parametrize("name", ["summary.md", "compatibility.md"])
def test_markup_stays_text_in_markdown(hostile, tmp_path, name):
    html = MarkdownIt("commonmark").enable("table").render((tmp_path / name).read_text())
    assert (
        "&lt;img src=x onerror=alert(1)&gt;&lt;/script&gt;]]&gt; **bold** [a](b) `c` | @all" in html
    )
    assert not any(tag in html for tag in ("<img", "<a ", "<code>c", "<strong>bold"))


def test_markup_stays_text_in_xml_and_annotations(hostile, tmp_path, monkeypatch, capsys):
    cases = ElementTree.parse(tmp_path / "junit.xml").findall(".//testcase")
    assert len(cases) == len(hostile.results)
    assert "<img src=x" in cases[-1].find("failure").get("message")
    assert "<img src=x" in "".join(ElementTree.parse(tmp_path / "badge.svg").getroot().itertext())
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    terminal.summarise(hostile, tmp_path)
    obeyed = re.sub(r"(?s)::stop-commands::(\w+).*::\1::", "", capsys.readouterr().out)
    assert len(re.findall(r"(?m)^\s*::", obeyed)) == 1


def test_an_incomplete_run_does_not_look_green_in_junit(tmp_path):
    run = sample("3.16.0")
    run.complete = False
    write.report([run], tmp_path)
    assert ElementTree.parse(tmp_path / "junit.xml").find("testsuite").get("errors") == "1"
