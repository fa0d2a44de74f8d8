"""What the cells of the table say, from real extents."""

from samples import sample

from rnnconform.reports import write
from rnnconform.reports.standings import NOT_MEASURED, standings


def cells_of(run):
    return {feature.name: each.summary() for feature, each in standings(run).items()}


def test_a_cell_says_when_it_fails_whichever_cases_the_plan_had(cli):
    done = cli(
        "run", "--where=suite=dropout", "--where=layer=gru,lstm", "--tier=smoke", "--extents"
    )
    cells = cells_of(done.run)
    titles = {
        feature.name: {caveat.title: caveat.condition for caveat in each.caveats}
        for feature, each in standings(done.run).items()
    }
    (title,) = [each for each in titles["GRU"] if "implementation=1" in each]
    assert "implementation=1" in titles["LSTM"][title]
    assert title not in titles["SimpleRNN"]
    assert cells["stateful"] == ("untested", "not tested")
    assert "implementation=1" in (done.out / "compatibility.md").read_text()
    assert NOT_MEASURED not in (done.out / "compatibility.md").read_text()


def test_an_option_is_blamed_only_for_a_fault_that_needs_it():
    cells = cells_of(sample("3.16.0", "Lost"))
    assert cells["masking"] == ("wrong", "wrong result")
    assert cells["unroll"] == ("pass", "works")
    assert cells["GRU"] == ("wrong", "wrong result with a mask")
    assert cells["stateful"] == cells["LSTM"] == ("untested", "not tested")


def test_a_corner_is_kept_apart_from_plain_use():
    run = sample("3.16.0", "Lost")
    run.extents[0].needs = {"implementation": [1], "dropout": ["both"]}
    assert cells_of(run)["GRU"] == ("pass", "works, except with implementation=1 and dropout=both")


def test_a_fault_of_the_dropout_suite_needs_dropout_though_every_case_there_has_it():
    run = sample("3.16.0", "Lost")
    run.extents[0].axes = {**run.extents[0].axes, "suite": "dropout"}
    run.extents[0].needs = {"unroll": [False]}
    assert cells_of(run)["GRU"] == ("wrong", "wrong result with dropout and unroll=False")


def test_without_extents_the_table_says_so(tmp_path):
    write.report([sample("3.15.1")], tmp_path)
    assert NOT_MEASURED in (tmp_path / "compatibility.md").read_text()


def test_a_fault_with_two_ways_in_has_both_in_the_table(cli):
    done = cli("run", "--case=misuse,misuse=state_count,unroll", "--extents")
    conditions = {
        feature.name: {c.condition for c in each.caveats if c.title.startswith("Too many initial")}
        for feature, each in standings(done.run).items()
    }
    assert conditions["SimpleRNN"] == {"misuse=state_count and unroll"}
    assert conditions["GRU"] == {"misuse=state_count and unroll", "misuse=state_count"}


def test_a_composite_value_is_blamed_only_in_its_place_and_on_its_own_conditions(cli):
    done = cli("run", "--case=composites,mode=xla,values=sparse,position=constants", "--extents")
    conditions = {
        feature.name: {caveat.condition for caveat in each.caveats}
        for feature, each in standings(done.run).items()
        if "CompositeRNN" in feature.group
    }
    assert conditions["sparse constants"] == set()
    assert conditions["sparse input"] == {"mode=xla"}
    assert conditions["ragged input"] == {"mode=xla and ragged=in_step"}
