"""How each feature stands on a target: what works, what fails, and when."""

import functools
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from rnnconform.reports.conditions import Condition, in_words, is_corner, needs_of
from rnnconform.reports.features import FEATURES, Feature
from rnnconform.reports.results import Extent, Finding, Result, Run, Value

STATES = {
    "wrong": ("✗", "wrong result"),
    "crash": ("☠", "crashes"),
    "error": ("!", "raises"),
    "accepts": ("○", "missing refusal"),
    "unsupported": ("⊘", "unsupported"),
    "unpromised": ("~", "not promised"),
    "hidden": ("◌", "hidden by another fault"),
    "pass": ("✓", "works"),
    "untested": ("?", "not tested"),
}  # the worst first
LAYER_AXES = ("layer", "bidirectional")
UNDER_TEST = ("suite", "rnn", "values", "position", "format", "written_by", "layer")
NOT_MEASURED = (
    "Conditions were not measured, so a cell shows only what its cases did. Use --extents."
)


@dataclass
class Caveat:
    """One fault that touches a feature."""

    title: str
    state: str
    needs: Condition  # besides the feature itself
    modes: list[Value]  # in which it is known to hold; empty if that was not measured

    @property
    def condition(self) -> str:
        """When it holds, in words. Empty if it always does."""
        return in_words(self.needs)

    @property
    def is_corner(self) -> bool:
        """Whether most users of the feature would never meet it."""
        return is_corner(self.needs) or self.state == "hidden"


@dataclass
class Standing:
    """Of one feature on one target. The grid counts states by mode, model type and flag."""

    grid: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    caveats: list[Caveat] = field(default_factory=list)  # the most harmful first

    def summary(self, mode: str = "") -> tuple[str, str]:
        """The state and the words of its cell, in one mode or in all."""
        seen = {
            state for at, counts in self.grid.items() if at.startswith(mode) for state in counts
        }
        caveats = [c for c in self.caveats if not mode or mode in (c.modes or [mode])]
        if not seen or not (caveats or "pass" in seen):
            return "untested", STATES["untested"][1]
        if not caveats:
            return "pass", STATES["pass"][1]
        worst = caveats[0]
        more = len({caveat.title for caveat in caveats}) - 1
        rest = f" (and {more} more)" if more else ""
        if worst.state == "hidden" and "pass" in seen:
            return "pass", f"works, though another fault may hide one here{rest}"
        if worst.is_corner and "pass" in seen:
            return "pass", f"works, except with {worst.condition or worst.title}{rest}"
        when = f" with {worst.condition}" if worst.condition else ""
        return worst.state, f"{STATES[worst.state][1]}{when}{rest}"


Table = dict[Feature, Standing]


def state_of(finding: Finding | Extent) -> str:
    """The key in STATES under which a fault is shown."""
    renamed = {"timeout": "crash", "missing refusal": "accepts", "not promised": "unpromised"}
    return renamed.get(finding.label, finding.label)


def standings(run: Run) -> Table:
    """How each feature stands in this run."""
    table = {feature: Standing() for feature in FEATURES}
    extents = _extents(run)
    elsewhere = {each.title for each in extents if each.axes.get("rnn") != "composite"}
    # A fault of Keras that is seen after one of our layers is no fault of that layer.
    extents = [
        each
        for each in extents
        if each.axes.get("rnn") != "composite" or each.title not in elsewhere
    ]
    for feature, standing in table.items():
        its_own = [extent for extent in extents if _touches(extent, feature)]
        for extent in _nearest(its_own, feature):
            state = "hidden" if extent.hidden_by else state_of(extent)
            needs = feature.conditions(needs_of(extent))
            modes = extent.holds.get("mode", []) if run.extents else []
            standing.caveats.append(Caveat(extent.title, state, needs, modes))
        standing.caveats.sort(key=_harm)
    _count_cases(run, table)
    return table


def _harm(caveat: Caveat) -> tuple[object, ...]:
    rank = list(STATES).index(caveat.state)
    return caveat.is_corner, bool(caveat.condition), rank, len(caveat.needs), caveat.title


def _extents(run: Run) -> list[Extent]:
    """A finding with no measured extent holds at least for the layers that its cases have."""
    measured = run.extents or []
    axes_of = {result.id: result.axes for result in run.results}
    seen = []
    for finding in run.findings:
        if any(each.title == finding.title for each in measured):
            continue
        cases = [axes_of[case_id] for case_id, _ in finding.results]
        holds = {axis: list({each[axis] for each in cases if axis in each}) for axis in LAYER_AXES}
        extent = Extent(
            finding.title, finding.case, axes_of.get(finding.case, cases[0]), finding.needs, holds
        )
        extent.label, extent.check, extent.output = (
            finding.label,
            finding.check,
            finding.symptom.output,
        )
        seen.append(extent)
    return [*measured, *seen]


def _nearest(extents: list[Extent], feature: Feature) -> list[Extent]:
    """For a composite value, a fault's conditions come from that value in that place, if measured.

    What a sparse input needs says nothing of a ragged one, which has an axis of its own.
    """

    def starts_here(extent: Extent) -> bool:
        return all(extent.axes.get(axis) in feature.when[axis] for axis in ("values", "position"))

    if "values" not in feature.when:
        return extents
    measured_here = {extent.title for extent in extents if starts_here(extent)}
    return [each for each in extents if starts_here(each) or each.title not in measured_here]


def _touches(extent: Extent, feature: Feature) -> bool:
    """A layer is touched by every fault that holds for it, and an option by those that need it."""
    for axis, values in feature.when.items():
        if axis == "check":
            is_met = extent.check in values
        elif axis in LAYER_AXES and extent.holds.get(axis):
            is_met = bool(set(values) & set(extent.holds[axis]))
        elif axis == "position" and len(extent.needs.get(axis, ())) > 1:
            # It shows with `all` because of the places that it names, so no other is to blame.
            is_met = bool(set(values) & (set(extent.needs[axis]) - {"all"}))
        elif axis in extent.needs:
            is_met = bool(set(values) & set(extent.needs[axis]))
        elif axis in feature.felt_through:
            is_met = "return_sequences" in extent.needs and extent.output == "mask"
        else:
            is_met = axis in UNDER_TEST and bool(
                set(values) & set(extent.holds.get(axis, [extent.axes.get(axis)]))
            )
        if not is_met:
            return False
    return True


def _count_cases(run: Run, table: Table) -> None:
    shown: dict[str, list[Finding]] = defaultdict(list)
    for finding in run.findings:
        for case_id in dict.fromkeys(case_id for case_id, _ in finding.results):
            shown[case_id].append(finding)
    cases: dict[str, list[Result]] = defaultdict(list)
    for result in run.results:
        if result.outcome != "not_run":
            cases[result.id].append(result)
    titles = {feature: {caveat.title for caveat in table[feature].caveats} for feature in FEATURES}
    for case_id, results in cases.items():
        axes = results[0].axes
        cell = "/".join(str(axes.get(a, "")).lower() for a in ("mode", "model", "keras_tensors"))
        for feature in _features_of(axes):
            counts, checks = table[feature].grid[cell], feature.when.get("check")
            own = [result for result in results if result.check in checks] if checks else results
            counts.update(
                {state_of(f) for f in shown.get(case_id, ()) if f.title in titles[feature]}
            )
            # A case that another fault spoilt shows nothing about this feature.
            if own and all(result.outcome == "pass" for result in own):
                counts["pass"] += 1


def _features_of(axes: Mapping[str, Value]) -> list[Feature]:
    ruled_out = frozenset[int]().union(*(_ruled_out(name, axes.get(name)) for name in _AXES))
    return [feature for number, feature in enumerate(FEATURES) if number not in ruled_out]


_AXES = {axis for feature in FEATURES for axis in feature.when} - {"check"}


@functools.cache  # a report may hold a hundred thousand cases
def _ruled_out(axis: str, value: Value | None) -> frozenset[int]:
    """The numbers of the features that need another value on this axis."""
    numbered = enumerate(FEATURES)
    return frozenset(n for n, feature in numbered if value not in feature.when.get(axis, [value]))


def touching(title: str, table: Table) -> list[str]:
    """The names of the features that a fault touches."""
    return [f.name for f, each in table.items() if any(c.title == title for c in each.caveats)]
