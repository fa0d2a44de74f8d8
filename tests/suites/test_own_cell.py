"""`rnnconform check`, on correct cells and on cells with one mistake."""

from dataclasses import replace

import pytest
from places import WITH_CELLS

import rnnconform
from rnnconform.case.checking import run_case
from rnnconform.options import Options
from rnnconform.plan.planner import make_plan
from rnnconform.reports.errors import BadInput
from rnnconform.suites.own_cell import OWN_CELL


def judged(setting, factory, step=None, where=("mode=eager",), tier="gate", checks=()):
    """Runs in this process, which saves each cell the import of Keras."""
    options = Options(tier, where, factory=factory, step=step)
    plan, setting = make_plan(options), replace(setting, user_code=options.user_code)
    for case_id in sorted(plan.cases, key=len):
        for result, _ in run_case(case_id, setting, checks):
            plan.judge.decide(result)
            yield result


@pytest.mark.parametrize(
    "factory",
    [
        *(f"cells:{name}" for name in ("Peephole", "LayerNormalised", "IndRNN", "WeightedAverage")),
        "broken_cells:stock_gru",
        "broken_cells:stock_lstm_cell",
        "correct_cells:BatchNormalised",
        "correct_cells:Dropping",
        "correct_cells:lstm_with_dropout",
        "correct_cells:stateful_bidirectional_gru",
    ],
)
def test_a_correct_cell_passes(setting, factory):
    found = list(judged(setting, factory, where=(), tier="smoke"))
    assert [(r.key, r.symptoms) for r in found if r.unexpected] == []
    assert sum(result.outcome == "pass" for result in found) >= 10


MISTAKES = [
    ("forgets_an_argument", "config_round_trip"),
    ("NormalisesOverTheBatch", "rows_are_independent"),
    ("ReadsTheFirstRowsState", "rows_are_independent"),
    ("AlwaysDrops", "repeatable_inference"),
    ("StopsAGradient", "gradients_match_finite_differences"),
    ("ReadsTheStaticBatchSize", "unknown_batch_and_time"),
    ("HardCodesFloat32", "dtype_policy"),
    ("DeclaresNoOutputSize", "declared_sizes"),
    ("CountsStepsInPython", "works_when_compiled"),
    ("UsesNumPy", "works_when_compiled"),
    ("KeepsAMatrixOutsideItsWeights", "save_round_trip"),
    ("RaisesInTraining", "works_in_training"),
    ("StopsAGradientInTraining", "gradients_in_training"),
    ("DropsAndStopsAGradient", "gradients_in_training"),
    ("AddsALoss", "works_in_fit"),
    ("StaysInTraining", "inference_after_training"),
    ("IgnoresItsMask", "masking"),
    ("RemembersItsLastInput", "works_in_a_layer"),
    ("RemembersItsLastInput", "masking"),
    ("CountsStepsInPython", "stateful_split"),
    ("WritesIntoItsStates", "unrolling"),
    ("CountsStepsInPython", "inside_bidirectional"),
    ("RemembersItsLastInput", "inside_a_stack"),
]


@pytest.mark.parametrize(("factory", "check"), MISTAKES)
def test_a_mistake_fails_the_check_that_names_it(setting, factory, check):
    where = ["mode=eager,graph"]
    found = judged(setting, f"broken_cells:{factory}", where=where, tier="smoke", checks=[check])
    assert any(result.unexpected for result in found)


def test_every_check_has_a_mistake():
    tested = {check for _, check in MISTAKES} | {"agrees_with_your_step_function"}
    assert {check.name for check in OWN_CELL.checks} == tested


def test_a_broken_config_fails_one_check(cli):
    words = ["broken_cells:LayerWithABrokenConfig", "--arg=units=4", "--where=mode=eager", "-n1"]
    done = cli("check", *words, "--tier=smoke", "--shrink-seconds=0", env=WITH_CELLS)
    assert {r.check for r in done.run.results if r.unexpected} == {"config_round_trip"}
    assert len(done.run.findings) == 1
    assert "get_config lacks an argument" in done.text


def test_a_layer_with_no_cell_is_told_which_checks_need_one(cli):
    done = cli("check", "correct_cells:bidirectional_lstm", "--tier=smoke", "-n1", env=WITH_CELLS)
    assert (done.status, set(done.run.counts)) == (0, {"pass"})
    assert (
        "Checks of own_cell not run: stateful_split, unrolling, inside_bidirectional, "
        "inside_a_stack, agrees_with_your_step_function\n"
    ) in done.text


def test_a_wrong_step_function_is_told_from_a_right_one(setting):
    result = next(
        judged(setting, "broken_cells:Plain", "broken_cells:wrong_step", ["trial=oracle"])
    )
    assert (result.check, result.outcome) == ("agrees_with_your_step_function", "wrong")


def test_eager_forced_on_is_not_taken_for_a_fault_of_keras(setting):
    import tensorflow as tf

    tf.config.run_functions_eagerly(True)
    try:
        result = next(judged(setting, "cells:IndRNN", where=["mode=graph", "trial=plain"]))
    finally:
        tf.config.run_functions_eagerly(False)
    assert result.unexpected


def test_a_cell_gets_the_same_weights_in_each_run(setting):
    first, second = (
        next(judged(setting, "broken_cells:forgets_an_argument", where=["trial=config"]))
        for _ in range(2)
    )
    assert first.symptoms[0].size == second.symptoms[0].size > 0


def test_a_fault_of_keras_is_not_blamed_on_the_cell(cli, keras_copy):
    keras_copy.plant(
        "layers/rnn/rnn.py", "            mask=mask,\n            unroll", "            unroll"
    )
    cases = ["--case=own_cell", "--case=own_cell,trial=mask"]
    done = cli("check", "cells:IndRNN", *cases, f"--keras-src={keras_copy}", env=WITH_CELLS)
    assert done.status == 0
    assert "it cannot judge yours" in done.text


def test_the_command_says_what_is_wrong(cli):
    done = cli(
        "check", "broken_cells:NormalisesOverTheBatch", "--where=mode=eager", "-n1", env=WITH_CELLS
    )
    assert done.status == 1
    assert "depends on the other rows" in done.text


@pytest.mark.parametrize(
    ("factory", "words"),
    [
        ("broken_cells:raising_factory", "raises RuntimeError: no GPU licence"),
        ("cells:IndRN", "Did you mean 'IndRNN'"),
        ("builtins:dict", "neither a cell"),
    ],
)
def test_a_wrong_factory_is_refused(setting, factory, words):
    with pytest.raises(BadInput, match=words):
        next(judged(setting, factory))


def test_from_python_with_a_step_function():
    import cells

    run = rnnconform.check(cells.MinimalGated, cells.minimal_gated_step, tier="smoke", workers=1)
    assert run.status == 0
    assert "agrees_with_your_step_function" in {result.check for result in run.results}
