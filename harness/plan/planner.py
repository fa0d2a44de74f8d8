"""Makes the plan of a run from its options: a tier's cases, named ones, or a baseline's."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from rnnconform.define import Case
from rnnconform.define.axes import describe
from rnnconform.define.registry import every_suite, suite_of
from rnnconform.define.suite import TIERS
from rnnconform.judge import rule_files
from rnnconform.judge.rules import Rule, hidden_faults
from rnnconform.judge.verdicts import Judge
from rnnconform.options import Options, UserCode
from rnnconform.plan import shards
from rnnconform.plan.affected import Everything, changed_files, environment, unaffected
from rnnconform.plan.restriction import parse_restriction, why_empty
from rnnconform.plan.tiers import cases_of_tier
from rnnconform.reports import results
from rnnconform.reports.baseline import Baseline
from rnnconform.reports.errors import BadInput, one_of
from rnnconform.reports.results import Result, Run, Selection, Target
from rnnconform.targets.discovery import find_target, package_folder

MAX_CASES = 100_000
ALWAYS_RUN = 3


@dataclass
class Plan:
    """The cases that a run owes, by their ids, and what their results will be held against."""

    target: Target
    selection: Selection
    judge: Judge
    cases: dict[str, Case]
    carried: set[str] = field(default_factory=set)  # the ids whose results stay the baseline's
    remark: str = ""  # why `--changed` could carry none over

    @property
    def to_run(self) -> list[str]:
        """The ids of the other cases, in order."""
        return [case_id for case_id in self.cases if case_id not in self.carried]

    def blank_results(self) -> list[Result]:
        """One for every check that is owed, including those that only the baseline made."""
        owed = [
            (case_id, check.name)
            for case_id, case in self.cases.items()
            for check in suite_of(case_id).checks_of(case)
        ]
        if self.judge.baseline:
            owed += [key for key in self.judge.baseline.results if key[0] in self.cases]
        return [
            Result(case_id, check, dict(self.cases[case_id].chosen), "not_run", 0.0)
            for case_id, check in dict.fromkeys(owed)
        ]


def make_plan(options: Options) -> Plan:
    """Raises BadInput for any option that is wrong, before anything slow has begun."""
    options.require_sound()
    target = find_target(options)
    if options.record and target.backend == "torch":
        raise BadInput("--record would change what torch.compile traces. Leave it out on torch.")
    every_rule = rule_files.load([*rule_files.shipped(), *options.rules])
    rules = [rule for rule in every_rule if rule.applies(target)]
    restriction, shard = parse_restriction(options.where), shards.parse(options.shard)
    selection = Selection(
        tier=one_of("tier", options.tier or "gate", TIERS),
        seed=options.seed or 0,
        where=describe(restriction).split(),
        strict=options.strict,
        factory=options.factory,
        arguments=sorted(options.arg),
        shard=shard,
        real_compiler=options.real_compiler or bool(options.factory),
    )
    if code := options.user_code:
        _require_exportable(code, target)
    judge = Judge(target, rules, options.strict)
    if options.baseline:
        earlier = _load_baseline(options, selection)
        selection.tier, selection.seed = earlier.selection.tier, earlier.selection.seed
        selection.real_compiler = earlier.selection.real_compiler  # which may round differently
        judge.baseline = Baseline(earlier, hidden_faults(rules))
    selection.real_compiler |= selection.tier == "full"
    before = judge.baseline.results if judge.baseline else {}
    replayed = dict.fromkeys(case_id for case_id, _ in before)
    if options.case:
        cases = _named(options.case, target)
        selection.cases = list(cases)
    elif replayed:
        # Constraints change between releases, but what a baseline ran on such a target stays valid.
        cases = _named(replayed, target, only_gaps=_is_same_kind(earlier.target, target))
    else:
        cases = cases_of_tier(target, selection, restriction, rules, _examples(every_rule, target))
    cases = {
        case_id: case
        for case_id, case in cases.items()
        if case.meets(restriction) and (not code or suite_of(case_id).is_asked_for(case, code))
    }
    _require_right_suites(cases, options)
    if not cases:
        raise BadInput(why_empty(restriction, target, for_users=bool(options.factory)))
    if replayed and (absent := cases.keys() - replayed):
        raise BadInput(f"the baseline did not run {min(absent)}. Leave --baseline out.")
    judged_by = [list(cases), rules, [(key, result.outcome) for key, result in before.items()]]
    selection.digest = hashlib.sha256(msgspec.json.encode(judged_by)).hexdigest()[:16]
    plan = Plan(target, selection, judge, shards.share(cases, *shard) if shard else cases)
    if judge.baseline:
        _put_affected_first(plan, judge.baseline.run, options)
    return plan


def _put_affected_first(plan: Plan, earlier: Run, options: Options) -> None:
    """Orders the cases so that a fault shows early. With `--changed`, it carries the rest over."""
    try:
        if not earlier.reach:
            raise Everything("the baseline was made without --record")
        if earlier.reach.environment != environment(plan.target, plan.judge.rules):
            raise Everything("a version, another package, rnnconform or a rule has changed")
        package = package_folder(plan.target.package, options.keras_src)
        safe = unaffected(earlier.reach, changed_files(earlier.reach, package), plan.target.backend)
    except Everything as why:
        safe, plan.remark = set(), f"Every case ran, since {why}." * options.changed
    if not earlier.reach:
        return
    seconds: dict[str, float] = defaultdict(float)
    for result in earlier.results:
        seconds[result.id] += result.seconds
    # These have no recorded time, and cost a new worker, which must import Keras again.
    fatal = {result.id for result in earlier.results if result.outcome in ("crash", "timeout")}
    order = sorted(plan.cases, key=lambda each: (each in fatal, each in safe, seconds[each]))
    plan.cases = {case_id: plan.cases[case_id] for case_id in order}
    if options.changed:
        # Some always run, in case Keras no longer imports or calls a layer at all.
        deviating = {result.id for result in earlier.results if result.outcome != "pass"}
        passing = [case_id for case_id in order if case_id not in deviating]
        always = sorted(passing, key=lambda case_id: not case_id.startswith("layers"))[:ALWAYS_RUN]
        plan.carried = (safe & plan.cases.keys()) - {*always, order[0]}


def _examples(rules: Iterable[Rule], target: Target) -> list[str]:
    """Also those of other releases, so that any two runs on one backend can be compared."""
    fitting = [rule for rule in rules if rule.applies_to_a_release_like(target)]
    proofs = [rule.proof for rule in fitting if rule.applies(target)]
    return list(filter(None, [*(rule.example for rule in fitting), *proofs]))


def _is_same_kind(one: Target, other: Target) -> bool:
    kinds = [(each.generation, each.backend, each.device) for each in (one, other)]
    return kinds[0] == kinds[1]


def _named(ids: Iterable[str], target: Target, only_gaps: bool = False) -> dict[str, Case]:
    spaces = {name: suite.space.on(target, only_gaps) for name, suite in every_suite().items()}
    cases = {}
    for count, case_id in enumerate(ids):
        if count == MAX_CASES:
            raise BadInput(f"a run is limited to {MAX_CASES} cases. Split it.")
        space = spaces[suite_of(case_id).name]
        case = space.parse(case_id)
        cases[space.id_of(case)] = case
    return cases


def _require_exportable(code: UserCode, target: Target) -> None:
    """An export that was asked for and cannot be tried must not be left out in silence."""
    for suite in every_suite().values():
        for name in filter(None, [*code.exports, code.exported_format] * suite.for_models):
            space = suite.space.on(target)
            if reason := space.why_invalid(space.case({"trial": "export", "format": name})):
                raise BadInput(f"{reason}.")


def _require_right_suites(cases: dict[str, Case], options: Options) -> None:
    for suite in map(suite_of, cases):
        if options.factory and not suite.for_users:
            raise BadInput(
                f"{suite.name} cases do not check your cell. Run them with `rnnconform run`."
            )
        if suite.for_users and not options.factory:
            raise BadInput(
                f"{suite.name} cases need a cell. Use `rnnconform check`, or give --factory."
            )


def _load_baseline(options: Options, asked: Selection) -> Run:
    path = Path(str(options.baseline))
    run = results.load_baseline(path)
    written = [Path(options.out, name) for name in (results.FILE, results.PREVIOUS)]
    if any(file.exists() and file.samefile(path) for file in written):
        raise BadInput(
            f"this run would overwrite its baseline {path}, and a retry would then pass. "
            "Choose another --out."
        )
    for name in "tier", "seed":
        had, wanted = getattr(run.selection, name), getattr(asked, name)
        if getattr(options, name) is not None and had != wanted:
            raise BadInput(f"the baseline ran --{name} {had}, not {wanted}. Leave --{name} out.")
    if (run.selection.factory, run.selection.arguments) != (asked.factory, asked.arguments):
        raise BadInput(f"the baseline {path} checked something else. Use one of the same command.")
    return run
