from pathlib import Path

import pytest
from msgspec.structs import replace

from rnnconform import judging, rules
from rnnconform.options import Options
from rnnconform.planning import make_plan
from rnnconform.reports.errors import BadInput
from rnnconform.reports.results import Symptom

STORED = Path(__file__).with_name("stored") / "rules-1.toml"
TEXT = STORED.read_text()
VALUES = Symptom("call", "values", "output", message="is wrong")
REFUSED = Symptom("build", "exception", exception="NotImplementedError", message="it was removed")


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "mine.toml").write_bytes(text.encode(encoding))
    return rules.load([tmp_path / "mine.toml"])


def test_the_stored_format_opens():
    known, unsupported = rules.load([STORED])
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
    assert load(tmp_path, text) == rules.load([STORED])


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
        ('[{ mode = "xla" }]', "[" * 10_000, "not TOML"),
    ],
    ids=range(10),
)
def test_a_wrong_rule_names_its_file_and_its_cause(tmp_path, old, new, words):
    with pytest.raises(BadInput, match=f"mine.toml.*{words}"):
        load(tmp_path, TEXT.replace(old, new))


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(BadInput, match="UTF-8"):
        load(tmp_path, TEXT, "utf-16")


def judged(case_id, *symptoms, strict=False):
    plan = make_plan(Options(case=[case_id], rules=[STORED], strict=strict))
    found = plan.blank_results()
    for result in found:
        result.symptoms = list(symptoms) if result.check == "outputs" else []
        result.outcome = "wrong" if result.symptoms else "pass"
        judging.judge(result, plan)
    return next(result for result in found if result.check == "outputs"), judging.stale(found, plan)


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


@pytest.mark.parametrize(("elsewhere", "unexpected"), [(True, False), (False, True)])
def test_a_check_that_used_to_raise_may_reach_a_fault_that_the_baseline_has(elsewhere, unexpected):
    plan = make_plan(Options(case=["layers,layer=gru,unroll"], rules=[STORED]))
    before, other = (
        next(r for r in plan.blank_results() if r.check == c) for c in ("outputs", "dtypes")
    )
    before.outcome, before.symptoms = "error", [REFUSED]
    other.known = ["Our GRU scales its input"] * elsewhere
    plan.baseline = {result.key: result for result in (before, other)}
    now = replace(before, outcome="wrong", symptoms=[VALUES])
    judging.judge(now, plan)
    assert now.unexpected == unexpected


def test_no_known_fault_covers_our_own_layers():
    plan = make_plan(Options(where=["rnn=composite"]))
    ours = plan.blank_results()
    covering = {
        r.title
        for r in rules.load(rules.shipped())
        if not r.unsupported and any(map(r.covers, ours))
    }
    assert covering == set()
