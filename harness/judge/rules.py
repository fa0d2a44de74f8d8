"""A rule says that a deviation is expected: it is a known fault, or an unsupported feature."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from rnnconform.define import Case, Condition
from rnnconform.reports.results import (
    HiddenFault,
    Nature,
    Result,
    Symptom,
    Target,
    Value,
    is_release_in,
    is_version_in,
)

# The newest release of each generation of Keras that the shipped rules were measured on.
NEWEST_MEASURED = {3: "3.16.0", 2: "2.22.0"}
# A fault of Keras is no excuse for our own layers, unless a rule's `when` names them.
NOT_OUR_LAYERS: Condition = {"rnn": ["stock", None]}


@dataclass(frozen=True)
class Pattern:
    """What a symptom must be. An empty field allows anything, and a list offers a choice."""

    stage: Sequence[str] = ()
    output: Sequence[str] = ()
    kind: str = ""
    exception: str = ""
    message: Sequence[str] = ()  # a part of the symptom's
    like: str = ""

    def fits(self, symptom: Symptom, mistake: str) -> bool:
        """Whether it matches the symptom, taken as the work of this one mistake or of none."""
        return (
            self.like == mistake
            and (not self.stage or symptom.stage in self.stage)
            and (not self.output or symptom.output in self.output)
            and self.kind in ("", symptom.kind)
            and self.exception in ("", symptom.exception)
            and (not self.message or any(part in symptom.message for part in self.message))
        )


@dataclass(frozen=True)
class Rule:
    """One entry of a rules file, which docs/rules.md describes."""

    title: str
    patterns: Sequence[Pattern]
    unsupported: bool = False
    shipped: bool = False
    reason: str = ""
    workaround: str = ""
    proof: str = ""  # the id of a case that follows the workaround, and passes
    keras: str = ""
    backends: Sequence[str] = ()
    backend_version: str = ""
    device: str = ""
    when: dict[str, list[Value]] = field(default_factory=dict)  # may name `check` too
    spoils: Sequence[Condition] = ()  # cases that a plan should not rely on
    example: str = ""  # the id of the smallest case
    confirmed: str = ""  # where the maintainers confirmed it
    nature: Nature = "fault"
    source: str = ""  # where its makers say what they meant
    hidden_by: str = ""  # the title of another fault, beside which this one cannot show

    @property
    def needs(self) -> dict[str, list[Value]]:
        """The axis values of its `when`."""
        return {axis: values for axis, values in self.when.items() if axis != "check"}

    def applies(self, target: Target) -> bool:
        """Whether the rule is about this target."""
        return (
            is_release_in(target, self.keras)
            and (not self.backends or target.backend in self.backends)
            and self.device in ("", target.device)
            and self._is_about_backend_version(target.backend_version)
        )

    def _is_about_backend_version(self, version: str) -> bool:
        if not self.backend_version:
            return True
        return bool(version) and is_version_in(version, self.backend_version)

    def applies_to_a_release_like(self, target: Target) -> bool:
        """Whether it is about any release of the target's generation, on its backend and device."""
        releases = [f"{target.generation}.{minor}.0" for minor in range(40)]
        return any(
            self.applies(replace(target, version=each)) for each in [target.version, *releases]
        )

    def is_unmeasured_on(self, target: Target) -> bool:
        """Whether the target is so new that the fault may have been fixed, and have come back."""
        return self.shipped and is_release_in(target, f">{NEWEST_MEASURED[target.generation]}")

    def crashes(self, case: Case) -> bool:
        """Whether the rule expects this case to end its process."""
        return any(each.kind == "crash" for each in self.patterns) and case.meets(self.needs)

    def covers(self, result: Result) -> bool:
        """Whether the result's case and check are among those that the rule is about."""
        return Case(result.axes | {"check": result.check}).meets({**NOT_OUR_LAYERS, **self.when})


def likely_mistakes(rules: Iterable[Rule]) -> list[tuple[str, Condition]]:
    """The mistakes that these rules name, each with the cases where its rule expects it."""
    return [(each.like, rule.needs) for rule in rules for each in rule.patterns if each.like]


def hidden_faults(rules: Sequence[Rule]) -> list[HiddenFault]:
    """The faults that these rules say another hides, with the releases on which it does."""
    releases = {rule.title: rule.keras for rule in rules}
    hidden = [
        HiddenFault(rule.title, rule.hidden_by, releases[rule.hidden_by])
        for rule in rules
        if rule.hidden_by in releases
    ]
    return list(dict.fromkeys(hidden))
