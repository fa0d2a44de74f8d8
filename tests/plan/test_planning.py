"""What plans cover, and how they are split and restricted."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from spaces import space_of

from rnnconform.case.data import PATTERNS
from rnnconform.define import Axis, Goal, Invalid, when
from rnnconform.define.registry import suite_of
from rnnconform.options import Options
from rnnconform.plan.coverage import coverage
from rnnconform.plan.covering import Cube, cover
from rnnconform.plan.planner import make_plan
from rnnconform.suites.layers.axes import NAMED_LAYERS
from rnnconform.suites.layers.suite import PLAIN_LOOP


@st.composite
def spaces(draw):
    axes = []

    def condition(most):
        picked = draw(st.lists(st.sampled_from(axes), min_size=1, max_size=most, unique_by=id))
        some = [draw(st.lists(st.sampled_from(a.values), min_size=1, max_size=2)) for a in picked]
        return {axis.name: values for axis, values in zip(picked, some, strict=True)}

    for name in "abcdef"[: draw(st.integers(3, 6))]:
        only = condition(1) if axes and draw(st.booleans()) else {}
        axes.append(Axis(tuple("xyz"[: draw(st.integers(2, 3))]), only, name=name))
    constraints = [Invalid("no", condition(3)) for _ in range(draw(st.integers(0, 3)))]
    return space_of(axes, constraints), [condition(2) for _ in range(draw(st.integers(0, 2)))]


def tuples(cases, strength):
    values = ([pair for pair in case.chosen.items() if pair[0] != "suite"] for case in cases)
    return {t for v in values for n in range(1, strength + 1) for t in itertools.combinations(v, n)}


@settings(max_examples=150)
@given(spaces(), st.integers(1, 3))
def test_a_plan_covers_what_brute_force_finds_valid(drawn, strength):
    space, avoid = drawn
    every, plan = list(space.every_case()), cover(space, [Goal(strength)], avoid=avoid)
    assert all(case in every for case in plan)
    assert tuples(plan, strength) == tuples(every, strength)
    assert Cube(space, [Goal(strength)]).count(plan) == len(tuples(every, strength))

    def clean(cases):
        return [case for case in cases if not any(map(case.meets, avoid))]

    assert tuples(clean(plan), strength) == tuples(clean(every), strength)


@pytest.fixture(scope="module")
def gate():
    return make_plan(Options()).cases


def crossed(cases, *axes, **within):
    return {
        tuple(case.chosen.get(a) for a in axes)
        for case in cases.values()
        if case.meets(when(**within))
    }


def test_the_gate_crosses_the_missions_axes(gate):
    assert len(crossed(gate, "mode", "model", "keras_tensors", suite="layers")) == 3 * 3 * 2
    assert len(crossed(gate, "mode", "model", "values", suite="composites")) == 3 * 3 * 6


def test_smoke_has_every_value_and_each_layer_with_each_option(gate):
    smoke = make_plan(Options("smoke")).cases
    for axis in suite_of("layers").space.axes:
        assert crossed(smoke, axis.name, suite="layers") >= {
            value
            for value in crossed(gate, axis.name, suite="layers")
            if value[0] not in (None, "smallest")
        }
    for option in ("seed", "constraints", "unroll", "stateful"):
        turned_on = crossed(smoke, "layer", suite="layers", **{option: True})
        assert turned_on >= {(layer,) for layer in NAMED_LAYERS}


@pytest.mark.parametrize("tier", ["smoke", "gate"])
@pytest.mark.parametrize("factory", [None, "json:loads"])
def test_every_tier_makes_every_check(tier, factory):
    plan = make_plan(Options(tier, factory=factory, step=factory))
    passed = [replace(result, outcome="pass") for result in plan.blank_results()]
    only_if_asked = ["Checks of own_model not run: same_after_export, same_as_your_export"]
    assert coverage(plan.selection, plan.target, passed).gaps == (only_if_asked if factory else [])


def test_a_combination_is_not_reached_where_any_check_failed():
    plan = make_plan(Options(case=["layers,regularizers"]))
    found = [replace(result, outcome="pass") for result in plan.blank_results()]
    assert coverage(plan.selection, plan.target, found).reached
    next(result for result in found if result.check == "regularization").outcome = "wrong"
    assert not coverage(plan.selection, plan.target, found).reached


def test_a_goal_may_ask_for_some_values_alone():
    space = space_of([Axis(("x", "y", "z"), name=name) for name in "ab"])
    plan = cover(space, [Goal(2, among=when(b="z"))])
    assert sorted((case.a, case.b) for case in plan) == [(a, "z") for a in "xyz"]


@pytest.mark.parametrize("tier", ["smoke", "gate"])
@pytest.mark.parametrize("seed", [0, 1])
def test_each_mask_meets_a_layer_with_the_default_options(tier, seed):
    cases = make_plan(Options(tier=tier, seed=seed, where=["suite=layers"])).cases.values()
    assert {case.mask for case in cases if case.meets(PLAIN_LOOP)} >= set(PATTERNS)


def test_a_goal_stronger_than_the_planner_is_refused():
    with pytest.raises(ValueError, match="strength is 1, 2 or 3"):
        Goal(4)


def test_an_id_gives_its_case_back(gate):
    assert all(suite_of(case_id).space.parse(case_id) == case for case_id, case in gate.items())


def test_where_plans_within_the_restriction(gate):
    narrow = make_plan(Options(where=["layer=GRU", "mode=xla"])).cases
    assert crossed(narrow, "layer", "mode") == {("gru", "xla")}
    assert len(narrow) > sum(case.meets(when(layer="gru", mode="xla")) for case in gate.values())


def test_a_gpu_adds_the_fused_path_with_each_way_through_the_loop(gate):
    plan = make_plan(Options(where=["suite=layers"], device="gpu")).cases
    axes = "return_sequences", "go_backwards", "initial_state"
    assert len(crossed(plan, *axes, use_cudnn=True, bidirectional="no")) == 8
    assert not crossed(gate, *axes, use_cudnn=True)


def test_a_gpu_takes_each_derivative_of_each_fused_layer():
    plan = make_plan(Options(where=["suite=derivatives"], device="gpu")).cases
    fused = [case for case in plan.values() if not case.unroll and case.mask == "none"]
    taken = {(case.derivative, case.layer) for case in fused}
    assert taken >= {(each, layer) for each in ("second", "per_row") for layer in ("gru", "lstm")}


def test_shards_lose_and_repeat_nothing_and_cost_alike(gate):
    shards = [make_plan(Options(shard=f"{i}/3")).cases for i in (1, 2, 3)]
    assert sorted(itertools.chain(*shards)) == sorted(gate)
    costs = [sum(suite_of(at).space.cost(case) for at, case in s.items()) for s in shards]
    assert max(costs) < 1.02 * min(costs)


def test_the_plan_does_not_depend_on_the_hash_seed(cli):
    first, second = (cli("plan", "--tier=smoke", env={"PYTHONHASHSEED": s}) for s in "12")
    assert first.status == 0
    assert first.text == second.text
