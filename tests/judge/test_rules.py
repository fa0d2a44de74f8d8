"""Rules files, and what a rule does and does not excuse."""

import places
import pytest
from msgspec.structs import replace

from rnnconform.judge import rule_files
from rnnconform.judge.stale import stale_rules
from rnnconform.options import Options
from rnnconform.plan.planner import make_plan
from rnnconform.reports.baseline import Baseline
from rnnconform.reports.errors import BadInput
from rnnconform.reports.results import Run, Symptom, Target

STORED = places.STORED / "rules-1.toml"
TEXT = STORED.read_text()
VALUES = Symptom("call", "values", "output", message="is wrong")
REFUSED = Symptom("build", "exception", exception="NotImplementedError", message="it was removed")


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "mine.toml").write_bytes(text.encode(encoding))
    return rule_files.load([tmp_path / "mine.toml"])


def test_the_stored_format_opens():
    known, unsupported = rule_files.load([STORED])
    assert known.when == {"layer": ["gru", "gru_cell"], "unroll": [True], "check": ["outputs"]}
    assert (known.unsupported, unsupported.unsupported) == (False, True)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n", "\n\n"),
        TEXT.rstrip(),
        TEXT.replace('"gru"', '"GRU"')
        .replace("= true", '= "True"')
        .replace('"values"', '"Values"'),
    ],
    ids=["byte-order mark", "CRLF", "CR", "blank lines", "no last line end", "letter case"],
)
def test_a_file_as_people_save_it_means_the_same(tmp_path, text):
    assert load(tmp_path, text) == rule_files.load([STORED])


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("unroll = true", "unrol = true", r"entry 1 \('Our GRU.*Did you mean 'unroll'"),
        ('"gru_cell"', '"gru_cel"', "entry 1.*Did you mean 'gru_cell'"),
        ("reason =", "reasons =", "entry 1.*Did you mean 'reason'"),
        ("[[known]]", "[known]", "Begin each rule"),
        ("format = 1", "format = 2", "Upgrade"),
        ('"left out"] }]\n', '"left', "not TOML"),
        ('"removed"', '" "', "Give the exception and its message"),
        ('{ stage = "call", output = "output", kind = "values" }', "{}", "unrelated faults"),
        (
            '{ layer = ["gru", "gru_cell"], unroll = true, check = "outputs" }',
            "{}",
            "unrelated faults",
        ),
        ('layer = ["gru", "gru_cell"], unroll = true, ', "", "unrelated faults"),
        (
            'layer = ["gru", "gru_cell"], unroll = true',
            'mode = ["eager", "graph", "xla"]',
            "unrelated",
        ),
        ('[{ mode = "xla" }]', "[" * 10_000, "not TOML"),
        ('[{ mode = "xla" }]', '["xla"]', "spoils"),
        ('">=3.15,<4"', '"3.15"', 'Write ">=3.16"'),
        ("[[unsupported]]", '[[unsupported]]\nbackend_version = "<1"', "Name it with `backend`"),
        ("[[unsupported]]", '[[unsupported]]\nbackend = "jax"\nbackend_version = "1"', "no range"),
        ("format = 1", "a" + ".a" * 30_000 + " = 1", "dotted key"),
        ("format = 1", "a" + ' . "a.b"' * 30_000 + " = 1", "dotted key"),
        ("format = 1", "format = " + "9" * 5000, "not TOML"),
        ("unroll = true", "unroll = 0x" + "f" * 5000, "not TOML"),
    ],
    ids=range(20),
)
def test_a_wrong_rule_names_its_file_and_its_cause(tmp_path, old, new, words):
    with pytest.raises(BadInput, match=f"mine.toml.*{words}"):
        load(tmp_path, TEXT.replace(old, new))


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(BadInput, match="UTF-8"):
        load(tmp_path, TEXT, "utf-16")


def test_each_repeats_an_entry_with_other_keys(tmp_path):
    each = (
        'each = [{ when = { layer = "conv2d" } }, { when = { layer = "conv3d" }, device = "GPU" }]'
    )
    _, *two = load(tmp_path, TEXT.replace('when = { layer = "conv3d" }', each))
    assert [rule.when["layer"] for rule in two] == [["conv2d"], ["conv3d"]]
    assert [rule.applies(Target("keras", "3.16.0", "jax")) for rule in two] == [True, False]


@pytest.mark.parametrize("version", ["3.15.0-acme1", "3.15.0.dev20260101", "3.15.0rc1", "3.15.0+a"])
def test_a_forks_version_is_that_of_its_release(version):
    assert rule_files.load([STORED])[0].applies(Target("keras", version, "tensorflow"))


@pytest.mark.parametrize(
    ("version", "applies"),
    [("0.11.2", True), ("0.11.2+cu13", True), ("0.12.0", False), ("", False)],
)
def test_a_rule_for_old_backends_excuses_nothing_on_others(tmp_path, version, applies):
    text = TEXT.replace(
        "[[unsupported]]", '[[unsupported]]\nbackend = "jax"\nbackend_version = "<0.12"'
    )
    rule = load(tmp_path, text)[-1]
    assert rule.applies(Target("keras", "3.16.0", "jax", version)) == applies


@pytest.mark.parametrize(("releases", "excused"), [(">=2", True), ("<2", False)])
def test_a_plan_knows_the_backends_version_without_importing_it(tmp_path, releases, excused):
    keys = f'backend = "tensorflow"\nbackend_version = "{releases}"'
    path = tmp_path / "rules.toml"
    path.write_text(TEXT.replace("[[unsupported]]", f"[[unsupported]]\n{keys}"))
    plan = make_plan(Options(case=["layers,layer=conv3d"], rules=[path], backend="tensorflow"))
    assert ("No ConvLSTM3D" in [rule.title for rule in plan.judge.rules]) == excused


def judged(case_id, *symptoms, strict=False):
    plan = make_plan(Options(case=[case_id], rules=[STORED], strict=strict))
    found = plan.blank_results()
    for result in found:
        result.symptoms = list(symptoms) if result.check == "outputs" else []
        result.outcome = "wrong" if result.symptoms else "pass"
        plan.judge.decide(result)
    return next(result for result in found if result.check == "outputs"), stale_rules(
        found, plan.judge.rules, plan.selection
    )


def test_a_rule_excuses_only_its_own_symptom_in_its_own_cases():
    assert not judged("layers,layer=gru,unroll", VALUES)[0].unexpected
    assert judged("layers,layer=gru,unroll", VALUES, strict=True)[0].unexpected
    assert judged("layers,layer=gru", VALUES)[0].unexpected
    assert judged("layers,layer=gru,unroll", VALUES, Symptom("call", "shape", "output"))[
        0
    ].unexpected


def test_unsupported_is_only_the_named_refusal():
    assert judged("layers,layer=conv3d", REFUSED, strict=True)[0].outcome == "unsupported"
    assert judged("layers,layer=conv3d", VALUES)[0].unexpected


def test_a_rule_whose_cases_pass_is_stale():
    assert judged("layers,layer=gru,unroll")[1] == ["Our GRU scales its input"]
    assert judged("layers,layer=conv3d")[1] == ["No ConvLSTM3D"]


@pytest.mark.parametrize(("case_id", "stale"), [("layers", []), ("layers,unroll", ["Twice"])])
def test_the_example_speaks_for_every_entry_of_its_title(tmp_path, case_id, stale):
    plan = make_plan(Options(case=[case_id]))
    entry = '[[known]]\ntitle = "Twice"\nsymptom = { like = "zeroing_ignored" }\n'
    plan.judge.rules = load(tmp_path, f'{entry}{entry}example = "layers,unroll"')
    passed = [replace(result, outcome="pass") for result in plan.blank_results()]
    assert stale_rules(passed, plan.judge.rules, plan.selection) == stale


@pytest.mark.parametrize(
    ("symptom", "unexpected"), [(REFUSED, False), (replace(REFUSED, exception="WrongMode"), True)]
)
def test_a_baseline_does_not_excuse_a_check_that_was_never_made(symptom, unexpected):
    plan = make_plan(Options(case=["layers,mode=xla"]))
    result = replace(plan.blank_results()[0], outcome="error", symptoms=[symptom])
    plan.judge.baseline = Baseline(Run(1, plan.target, [replace(result)], []))
    plan.judge.decide(result)
    assert result.unexpected == unexpected


def test_a_known_fault_covers_our_own_layers_only_if_it_lies_in_keras_around_them():
    plan = make_plan(Options(where=["rnn=composite"]))
    ours = [result for result in plan.blank_results() if result.axes.get("follows") != "rnn"]
    covering = {
        r.title
        for r in rule_files.load(rule_files.shipped())
        if not r.unsupported and any(map(r.covers, ours))
    }
    assert covering == set()
    naming_ours = {
        r.title
        for r in rule_files.load(rule_files.shipped())
        if not r.unsupported and "composite" in r.when.get("rnn", ())
    }
    assert naming_ours == {
        "A mask is lost when a layer casts its input to its own dtype",
        "In a session, a subclassed model with several outputs loses their masks",
    }
