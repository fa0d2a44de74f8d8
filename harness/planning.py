"""From options to the list of cases to run. Imports no framework."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

import msgspec

from rnnconform import rules as rule_files
from rnnconform import targets
from rnnconform.covering import cover
from rnnconform.options import Options, factory_arguments
from rnnconform.reports import results
from rnnconform.reports.baseline import Baseline
from rnnconform.reports.errors import BadInput, one_of
from rnnconform.reports.results import Result, Run, Selection, Target, Value
from rnnconform.rules import Rule
from rnnconform.solver import outside, simplest_case
from rnnconform.space import Case, Condition, Space, describe
from rnnconform.suite import TIERS, Suite, axes, every_suite, suite_of, suites

MAX_CASES = 100_000
MAX_SHARDS = 1000
MAX_FEATURES = 100_000


@dataclass
class Plan:
    target: Target
    selection: Selection
    rules: list[Rule]
    cases: dict[str, Case]
    baseline: Baseline | None = None

    def before(self, result: Result) -> Result | None:
        """The same result in the baseline, if there is one."""
        return self.baseline.results.get(result.key) if self.baseline else None

    def blank_results(self) -> list[Result]:
        """One for every check that is owed, including those of the baseline."""
        owed = {
            (case_id, check.name): None
            for case_id, case in self.cases.items()
            for check in suite_of(case_id).checks_of(case)
        }
        if self.baseline:
            owed |= {key: None for key in self.baseline.results if key[0] in self.cases}
        return [Result(at, check, dict(self.cases[at]), "not_run", 0.0) for at, check in owed]


def make_plan(options: Options) -> Plan:
    target = targets.find(options)
    rules = rule_files.load([*rule_files.shipped(), *options.rules], target)
    restriction, shard = _restriction(options.where), _shard(options.shard)
    tier = options.tier and one_of("tier", options.tier, TIERS)
    if not 0 <= (options.seed or 0) < 2**63:
        raise BadInput("--seed cannot be negative, or have more than 18 digits.")
    _require_findable(options)
    selection = Selection(tier or "gate", options.seed or 0, strict=options.strict)
    selection.factory, selection.arguments = options.factory, sorted(options.arg)
    selection.where = describe(restriction).split()
    baseline = _baseline(options, tier) if options.baseline else None
    if baseline:
        selection.tier, selection.seed = baseline.selection.tier, baseline.selection.seed
    if options.case:
        cases = _named(options.case, target)
        selection.cases = list(cases)
    elif baseline:
        cases = _named(dict.fromkeys(result.id for result in baseline.results), target)
    else:
        cases = _planned(target, selection, restriction, rules)
    cases = {at: case for at, case in cases.items() if case.meets(restriction)}
    cases = {at: case for at, case in cases.items() if options.step or case["trial"] != "oracle"}
    if any((case["suite"] == "own_cell") != bool(options.factory) for case in cases.values()):
        if options.factory:
            raise BadInput("only own_cell cases check your cell. Run others with `rnnconform run`.")
        raise BadInput("own_cell cases need a cell. Use `rnnconform check`, or give --factory.")
    if not cases:
        raise BadInput(_why_empty(restriction, target, bool(options.factory)))
    before = {result.key: result for result in baseline.results} if baseline else {}
    if baseline and (absent := cases.keys() - {case_id for case_id, _ in before}):
        raise BadInput(f"the baseline did not run {min(absent)}. Leave --baseline out.")
    judged_by = [list(cases), rules, [(r.key, r.outcome) for r in before.values()]]
    selection.digest = hashlib.sha256(msgspec.json.encode(judged_by)).hexdigest()[:16]
    selection.shard = shard
    ours = _share(cases, *shard) if shard else cases
    earlier = Baseline(baseline, rule_files.hidden_faults(rules)) if baseline else None
    return Plan(target, selection, rules, ours, earlier)


def _planned(
    target: Target, selection: Selection, restriction: dict[str, list[Value]], rules: list[Rule]
) -> dict[str, Case]:
    within = {axis: values for axis, values in restriction.items() if axis != "suite"}
    spoilt = [condition for rule in rules for condition in rule.spoils or ()]
    cases: list[tuple[float, str, Case]] = []
    for name, suite in suites(own_cell=bool(selection.factory)).items():
        if name not in restriction.get("suite", [name]):
            continue
        space = suite.space.on(target)
        ours = [c for c in spoilt if name in c.get("suite", [name])]
        stock = {"rnn": ["stock", None]}  # a rule covers our own layers only if it says so
        known = [stock | {k: v for k, v in c.items() if k != "suite"} for c in ours]
        rare = suite.rare if selection.tier == "smoke" else ()
        goals, avoid = suite.goals[selection.tier], [*rare, *known, *suite.weak]
        found = cover(space, goals, within, avoid, selection.seed)
        if suite.fused and target.device == "gpu":
            found += cover(space, goals, {**suite.fused, **within}, avoid, selection.seed)
        found += _cases_for_idle_checks(suite, space, found, within, known)
        if selection.tier != "smoke":
            examples = [rule.example for rule in rules if rule.example.split(",")[0] == name]
            found += [
                case for case in map(space.parse_any, examples) if not space.why_invalid(case)
            ]
        # A suite's first cases cover most. Cheap ones tell soonest.
        cases += [
            (_is_compiled(case) + i / len(found), space.id_of(case), case)
            for i, case in enumerate(found)
        ]
    return {case_id: case for _, case_id, case in sorted(cases, key=lambda each: each[:2])}


def _cases_for_idle_checks(
    suite: Suite,
    space: Space,
    planned: list[Case],
    restriction: Condition,
    faulty: Sequence[Condition],
) -> list[Case]:
    """Cases for the checks that the goals left with none, or with only known-faulty ones."""
    added: list[Case] = []
    for check in suite.checks:
        ruled_out = [*check.unless, *outside(space, restriction)]
        for avoided in faulty, ():
            usable = (case for case in planned + added if not any(map(case.meets, avoided)))
            if any(map(check.applies_to, usable)):
                break
            if case := simplest_case(space, check.needs, [*ruled_out, *avoided]):
                added.append(case)
                break
    return added


def _require_findable(options: Options) -> None:
    if not 1 <= options.features <= MAX_FEATURES:
        raise BadInput(f"--features must be between 1 and {MAX_FEATURES}.")
    if (options.step or options.arg) and not options.factory:
        name = "--step" if options.step else "--arg"
        raise BadInput(f"{name} belongs to a cell. Use `rnnconform check`.")
    factory_arguments(options.arg)
    for name in filter(None, [options.factory, options.step]):
        found = re.fullmatch(r"(\w+)(?:\.\w+)*(?<!\.py):\w+", name)
        if not found:
            raise BadInput(f"{name} is not MODULE:NAME. For Cell in cells.py, write cells:Cell.")
        if not PathFinder.find_spec(found[1], [str(Path.cwd())]) and not find_spec(found[1]):
            raise BadInput(f"there is no module {found[1]}. Run from its folder, or install it.")


def _is_compiled(case: Case) -> bool:
    return case["mode"] != "eager"


def _named(ids: Iterable[str], target: Target) -> dict[str, Case]:
    spaces = {name: s.space.on(target) for name, s in every_suite().items()}
    cases = {}
    for count, case_id in enumerate(ids):
        if count == MAX_CASES:
            raise BadInput(f"a run is limited to {MAX_CASES} cases. Split it.")
        space = spaces[suite_of(case_id).space.name]
        case = space.parse(case_id)
        cases[space.id_of(case)] = case
    return cases


def _restriction(clauses: Sequence[str]) -> dict[str, list[Value]]:
    restriction: dict[str, list[Value]] = {}
    for clause in clauses:
        name, equals, listed = clause.partition("=")
        axis = axes()[one_of("axis", name, axes())]
        if not equals:
            raise BadInput(f"--where {clause} has no value. Write it as {axis.name}=VALUE.")
        if "=" in listed:
            raise BadInput(f"--where {clause} names two axes. Give --where once for each.")
        restriction.setdefault(axis.name, []).extend(map(axis.parse, listed.split(",")))
    return restriction


def _why_empty(restriction: dict[str, list[Value]], target: Target, own_cell: bool) -> str:
    reasons = {
        constraint.reason: None
        for suite in suites(own_cell).values()
        for constraint in suite.space.on(target).constraints
        if all(set(restriction.get(k, [None])) <= set(v) for k, v in constraint.when.items())
    }
    why = f": {'; '.join(reasons)}" if reasons else ""
    return f"no case has {describe(restriction)} on {target.name}{why}. Widen the selection."


def _shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    found = re.fullmatch(r"\s*(\d{1,9})/(\d{1,9})\s*", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]) <= MAX_SHARDS:
        raise BadInput(
            f"--shard {text} is impossible. Write I/N, with 1 <= I <= N <= {MAX_SHARDS}."
        )
    return int(found[1]), int(found[2])


def _share(cases: dict[str, Case], index: int, count: int) -> dict[str, Case]:
    """Hands each case, dearest first, to the shard that has least to do."""
    if count > len(cases):
        raise BadInput(f"{len(cases)} cases cannot fill {count} shards. Use fewer.")
    costs = {at: suite_of(at).space.cost(case) for at, case in cases.items()}
    loads, ours = [0.0] * count, set()
    for case_id in sorted(costs, key=lambda at: (-costs[at], at)):
        lightest = loads.index(min(loads))
        loads[lightest] += costs[case_id]
        if lightest == index - 1:
            ours.add(case_id)
    return {at: case for at, case in cases.items() if at in ours}


def _baseline(options: Options, tier: str | None) -> Run:
    path = Path(str(options.baseline))
    if options.strict:
        raise BadInput("--strict fails on every fault, and --baseline on new ones. Give only one.")
    run = results.load_baseline(path)
    written = [Path(options.out, name) for name in (results.FILE, results.PREVIOUS)]
    if any(file.exists() and file.samefile(path) for file in written):
        raise BadInput(
            f"this run would overwrite its baseline {path}, and a retry would then pass. "
            "Choose another --out."
        )
    for name, asked in [("tier", tier), ("seed", options.seed)]:
        if asked not in (None, had := getattr(run.selection, name)):
            raise BadInput(f"the baseline ran --{name} {had}, not {asked}. Leave --{name} out.")
    if (run.selection.factory, run.selection.arguments) != (options.factory, sorted(options.arg)):
        raise BadInput(f"the baseline {path} checked something else. Use one of the same command.")
    return run
