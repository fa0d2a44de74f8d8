"""`--extents`: where each fault holds, found by changing one axis at a time from a small case.

The cases come from the rules, and their data from seed 0. So the plan and the seed of the run
have no say in the outcome, and two runs on one target give the same table.
"""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import psutil

from rnnconform.case.checking import run_case
from rnnconform.case.subject import Setting
from rnnconform.define import Axis, Case, Space
from rnnconform.define.registry import suite_of
from rnnconform.judge.causes import Cause, causes_of
from rnnconform.plan.examples import case_for
from rnnconform.reports.results import Extent, Outcome, Run, Value, label_of
from rnnconform.session.aside import aside
from rnnconform.session.job import Job

# These are changed for every fault. Any other is changed if the case sets it or the rule names it.
ALWAYS_CHANGED = ("mode", "model", "layer", "bidirectional", "values", "position")
ON_OR_OFF = ("bidirectional",)  # of these, the first two values tell all
NEVER_CHANGED = ("history", "sizes", "keras_tensors")
MOST_PROCESSES = 8


class Start(NamedTuple):
    """A fault, and a case that should show it."""

    title: str
    cause: str
    case: str
    named: tuple[str, ...] = ()  # the axes in its rule's `when`
    is_spare: bool = False  # needed only if no other extent of the fault takes in its case


def measure_extents(run: Run, job: Job) -> list[Extent] | None:
    """The extents of the faults in the suites and modes that ran. None if a process was lost."""
    suites = {str(result.axes["suite"]) for result in run.results}
    modes = {result.axes.get("mode") for result in run.results}
    titles = {finding.title for finding in run.findings}
    with_example = {rule.title for rule in job.rules if rule.example}
    starts = [Start(f.title, f.cause, f.case) for f in run.findings if f.shrunk and not f.known]
    unmeasurable = []
    for rule in job.rules:
        case_id = case_for(rule, job.target)
        if not case_id or suite_of(case_id).name not in suites:
            continue
        space = suite_of(case_id).space.on(job.target)
        case = space.parse_any(case_id)
        # A run that leaves out a slow mode does not want it here either.
        if case.mode not in modes or space.why_invalid(case):
            continue
        hidden_by = rule.hidden_by if rule.hidden_by in titles else ""
        is_spare = not rule.example and rule.title in with_example
        if hidden_by and is_spare:
            continue
        if hidden_by or rule.crashes(case):
            needs = {axis: values for axis, values in rule.needs.items() if axis != "sizes"}
            unmeasurable.append(
                Extent(rule.title, case_id, case.chosen, needs, {}, "crash", hidden_by=hidden_by)
            )
        else:
            starts.append(Start(rule.title, rule.title, case_id, tuple(rule.needs), is_spare))
    starts = sorted(dict.fromkeys(starts), key=lambda start: start.is_spare)
    print(f"Measuring where faults hold, from {len(starts)} cases", file=sys.__stderr__)
    count = min(len(psutil.Process().cpu_affinity()), MOST_PROCESSES, max(1, len(starts) // 4))
    # One process takes all the starts of a fault, since the spare ones depend on the others.
    faults = list(dict.fromkeys(start.title for start in starts))
    shares = [
        (replace(job, seed=0), [start for start in starts if start.title in faults[i::count]])
        for i in range(count)
    ]
    with ThreadPoolExecutor(count) as pool:
        answers = pool.map(
            lambda share: aside(_measure, share, job.timeout * (1 + len(share[1]))), shares
        )
        measured = [extent for each in answers for extent in each]
    if len(measured) < len(starts):
        return None
    return sorted(
        [*filter(None, measured), *unmeasurable], key=lambda each: (each.title, each.case)
    )


def _measure(job: Job, starts: Sequence[Start]) -> Iterator[Extent | None]:
    setting = job.load()
    measured: list[Extent] = []
    for start in starts:
        is_known = start.is_spare and any(_takes_in(each, start) for each in measured)
        extent = None if is_known else _extent_of(start, job, setting)
        if extent:
            measured.append(extent)
        yield extent


def _takes_in(extent: Extent, start: Start) -> bool:
    """Whether the extent already says that the fault holds in this case."""
    space = suite_of(start.case).space
    # A suite that lacks an axis cannot tell its values apart, and would only say less.
    needs = {axis.name: extent.needs[axis.name] for axis in space.axes if axis.name in extent.needs}
    return extent.title == start.title and space.parse_any(start.case).meets(needs)


def _extent_of(start: Start, job: Job, setting: Setting) -> Extent | None:
    suite = suite_of(start.case)
    space = suite.space.on(job.target)

    def showing(case: Case, checks: Sequence[str] = ()) -> dict[str, Cause] | None:
        """The fault, by each check that shows it. None if another exception is in the way."""
        results = [result for result, _ in run_case(space.id_of(case), setting, checks)]
        own = {r.check: c for r in results for c in causes_of(r, job.rules) if c.key == start.cause}
        return None if not own and any(result.outcome == "error" for result in results) else own

    def can_be_tried(case: Case) -> bool:
        is_slow = job.target.backend == "torch" and case.mode == "graph" != first.mode
        return not (space.why_invalid(case) or is_slow or any(r.crashes(case) for r in job.rules))

    first = space.parse_any(start.case)
    if not (checks := showing(first)):
        return None
    check = min(checks, key=lambda name: (name == "gradients", name == "initial_weights"))
    symptom, rule = checks[check].symptom, checks[check].rule
    outcome: Outcome = "error" if symptom.exception else "wrong"
    label = label_of(
        "unsupported" if rule and rule.unsupported else outcome,
        symptom,
        rule.nature if rule else "fault",
    )
    extent = Extent(start.title, start.case, first.chosen, {}, {}, label, check, symptom.output)
    for axis in filter(lambda axis: _is_changed(axis, first, start.named), space.axes):
        verdicts: dict[Value, bool] = {}
        values = axis.values[:2] if axis.name in ON_OR_OFF else axis.values
        for value in dict.fromkeys([*values, first[axis]]):
            plain = space.neighbour(first, {axis.name: value})
            case = _made_valid(plain, space) if axis.name == "layer" else plain
            has_check = any(each.name == check for each in suite.checks_of(case))
            if case == first:
                verdicts[value] = True
                continue
            shown = showing(case, [check] * has_check) if can_be_tried(case) else None
            # Where a second axis had to change too, only a fault that shows tells anything.
            if shown or (shown is not None and case == plain):
                verdicts[value] = bool(shown)
        extent.holds[axis.name] = [value for value, shows in verdicts.items() if shows]
        is_only_layer = axis.name == "layer" and len(axis.values) == 1
        if not all(verdicts.values()) or axis.default not in verdicts or is_only_layer:
            extent.needs[axis.name] = extent.holds[axis.name]
    for name in NEVER_CHANGED:
        if first.chosen.get(name) not in (None, "smallest", "distinct", True):
            extent.needs[name] = [first.chosen[name]]
    return extent


def _made_valid(case: Case, space: Space) -> Case:
    """The case with one more axis changed, if its layer needs that. A ConvLSTM has no Masking."""
    broken = next((each.when for each in space.constraints if case.meets(each.when)), {})
    others = (
        space.neighbour(case, {axis.name: value})
        for axis in space.axes
        if axis.name in broken and axis.name != "layer"
        for value in axis.values
    )
    return next((other for other in others if not space.why_invalid(other)), case)


def _is_changed(axis: Axis, case: Case, named: Sequence[str]) -> bool:
    if case[axis] is None or axis.name in NEVER_CHANGED:
        return False
    return case[axis] != axis.default or axis.name in (*ALWAYS_CHANGED, *named)
