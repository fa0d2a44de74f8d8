"""Known faults and the capability table: which deviations are expected, and why."""

import functools
import io
import re
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, get_args

import msgspec
from msgspec import Struct
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from rnnconform.reports.errors import BadInput, one_of, unknown
from rnnconform.reports.results import (
    HiddenFault,
    Kind,
    Nature,
    Result,
    Symptom,
    Target,
    Value,
    is_release_in,
)
from rnnconform.reports.storage import read_limited
from rnnconform.space import Axis, Condition
from rnnconform.suite import axes, every_suite, folder, suite_of
from rnnconform.targets import BACKENDS, DEVICES

FORMAT = 1
LIMIT_MB = 2
NUMERIC = ("values", "nan")
When = dict[str, Value | list[Value] | dict[Literal["not"], Value | list[Value]]]
# The stage `entry` of a pattern stands for whichever of these a case enters its model by.
ENTRY_STAGES = ("call", "predict", "evaluate", "fit", "export")
# The newest release of each generation of Keras that the shipped rules were measured on.
NEWEST_MEASURED = {3: "3.16.0", 2: "2.22.0"}
# tomllib needs memory that grows with the square of a dotted key's length.
MAX_KEY_PARTS = 16
_LONG_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_KEY_PARTS}}}"""
)


class Pattern(Struct, forbid_unknown_fields=True):
    """What a symptom must be. `message` is a part of the symptom's. A list offers a choice."""

    stage: str | list[str] = []  # a list once loaded, like `output` and `message`
    output: str | list[str] = []
    kind: str = ""
    exception: str = ""
    message: str | list[str] = []
    like: str = ""

    def fits(self, symptom: Symptom, mistake: str) -> bool:
        exact = ("kind", "exception")
        return (
            self.like == mistake
            and symptom.stage in (self.stage or [symptom.stage])
            and all(getattr(self, key) in ("", getattr(symptom, key)) for key in exact)
            and symptom.output in (self.output or [symptom.output])
            and any(part in symptom.message for part in self.message or [""])
        )


class Rule(Struct, forbid_unknown_fields=True):
    title: str
    symptom: Any  # a Pattern or several; a list once loaded
    reason: str = ""
    keras: str = ""
    backend: str | list[str] = []
    device: str = ""
    when: Any = {}
    spoils: list[dict] | None = None  # cases that a plan should not rely on; by default, `when`
    example: str = ""  # the id of the smallest case
    confirmed: str = ""  # where the maintainers confirmed it
    nature: Nature = "fault"
    source: str = ""  # where its makers say what they meant
    hidden_by: str = ""  # the title of another fault, beside which this one cannot show
    shipped: bool = False
    unsupported: bool = False  # set for entries of a capability table

    def applies(self, target: Target) -> bool:
        return (
            is_release_in(target, self.keras)
            and target.backend in (self.backend or BACKENDS)
            and self.device in ("", target.device)
        )

    def is_unmeasured_on(self, target: Target) -> bool:
        """Whether the target is so new that the fault may have been fixed, and have come back."""
        return self.shipped and is_release_in(target, f">{NEWEST_MEASURED[target.generation]}")

    def covers(self, result: Result) -> bool:
        # A fault of Keras is no excuse for our own layers.
        if result.axes.get("rnn") == "composite" and "composite" not in self.when.get("rnn", ()):
            return False
        return all(
            (result.check if axis == "check" else result.axes.get(axis)) in values
            for axis, values in self.when.items()
        )

    @property
    def needs(self) -> dict[str, list[Value]]:
        return {axis: values for axis, values in self.when.items() if axis != "check"}


def explain(rules: Sequence[Rule], result: Result, symptom: Symptom) -> list[Rule | str]:
    """The symptom's causes: a rule for each, or else the mistake's name, or else ""."""

    def rule_for(mistake: str) -> Rule | None:
        fitting = (r for r in rules if any(p.fits(symptom, mistake) for p in r.symptom))
        return next((rule for rule in fitting if rule.covers(result)), None)

    causes = [rule_for(mistake) or mistake for mistake in symptom.like.split("+")]
    if symptom.like and str in map(type, causes) and (plain := rule_for("")):
        return [plain]
    return causes


def likely_mistakes(rules: Iterable[Rule]) -> list[tuple[str, Condition]]:
    return [
        (pattern.like, rule.needs) for rule in rules for pattern in rule.symptom if pattern.like
    ]


def hidden_faults(rules: Sequence[Rule]) -> list[HiddenFault]:
    """The faults that these rules say another hides, with the releases on which it does."""
    releases = {rule.title: rule.keras for rule in rules}
    hidden = [
        HiddenFault(rule.title, rule.hidden_by, releases[rule.hidden_by])
        for rule in rules
        if rule.hidden_by in releases
    ]
    return list(dict.fromkeys(hidden))


@functools.cache
def shipped() -> list[Path]:
    return sorted(folder().glob("rules/*.toml"))


def load(paths: Iterable[str | Path], target: Target | None = None) -> list[Rule]:
    rules = [rule for path in paths for rule in _read(Path(path))]
    titles = {rule.title for rule in rules}
    for rule in rules:
        if rule.hidden_by and rule.hidden_by not in titles:
            raise unknown(f"title in hidden_by of {rule.title!r}:", rule.hidden_by, titles)
    return [rule for rule in rules if target is None or rule.applies(target)]


def _read(path: Path) -> list[Rule]:
    try:
        content = io.BytesIO(read_limited(path, LIMIT_MB))
        text = io.TextIOWrapper(content, "utf-8-sig").read()
        if _LONG_KEY.search(text):
            raise BadInput(f"{path} has a dotted key of more than {MAX_KEY_PARTS} parts. Mend it.")
        tables = tomllib.loads(text)
        repr(tables)  # raises on an integer with more digits than Python will print
    except (ValueError, RecursionError) as error:
        raise BadInput(
            f"{path} is not TOML in UTF-8 ({error}). Mend it or save it again."
        ) from None
    if (version := tables.pop("format", FORMAT)) != FORMAT:
        raise BadInput(
            f"{path} has format = {version!r}, and this release reads format = {FORMAT}. "
            "Upgrade rnnconform, or mend that line."
        )
    rules = []
    for kind, entries in tables.items():
        if kind not in ("known", "unsupported") or not isinstance(entries, list):
            raise BadInput(
                f"{path}: {kind!r} is not a rule. Begin each rule with two brackets: [[known]]."
            )
        for number, entry in enumerate(entries, 1):
            try:
                rules += [_rule(one, kind == "unsupported") for one in _repeated(entry)]
            except (BadInput, msgspec.ValidationError) as error:
                title = f" ({entry['title']!r})" if "title" in _keys(entry) else ""
                raise BadInput(f"{path}, entry {number}{title}: {error}") from None
    for rule in rules:
        rule.shipped = path in shipped()
    return rules


def _repeated(entry: Any) -> list[dict[str, Any]]:
    """The entry once for each table in its `each`, with that table's keys."""
    shared = dict(msgspec.convert(entry, dict))
    return [shared | own for own in msgspec.convert(shared.pop("each", None) or [{}], list[dict])]


def _keys(entry: Any) -> list[str]:
    return list(entry) if isinstance(entry, dict) else []


def _convert(entry: Any, kind: type[Struct]) -> Any:
    names = [name for name in kind.__struct_fields__ if name not in ("unsupported", "shipped")]
    for key in _keys(entry):
        if key not in names:
            raise unknown("key", key, names)
    return msgspec.convert(entry, kind)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _rule(entry: Any, unsupported: bool) -> Rule:
    rule: Rule = _convert(entry, Rule)
    try:
        SpecifierSet(rule.keras)
    except InvalidSpecifier:
        raise BadInput(
            f'keras = "{rule.keras}" is no range. Write ">=3.16" or "==3.16.*".'
        ) from None
    rule.unsupported = unsupported
    rule.backend = [one_of("backend", name, BACKENDS) for name in _listed(rule.backend)]
    rule.device = rule.device and one_of("device", rule.device, DEVICES)
    rule.when = _condition(rule.when)
    rule.symptom = [_pattern(each, rule) for each in _listed(rule.symptom)]
    if rule.spoils is None:
        rule.spoils = [rule.when] if rule.when and "check" not in rule.when else []
    else:
        rule.spoils = [rule.needs | _condition(each) for each in rule.spoils]
    if rule.example:
        space = suite_of(rule.example).space
        rule.example = space.id_of(space.parse(rule.example))
    return rule


def _condition(table: Any) -> dict[str, list[Value]]:
    every = every_suite().values()
    known = axes() | {"check": Axis("check", [c.name for suite in every for c in suite.checks])}
    condition = {}
    for name, values in msgspec.convert(table, When).items():
        axis = known[one_of("axis", name, known)]
        if isinstance(values, dict):
            condition[axis.name] = axis.but(*map(axis.parse, _listed(values.get("not", []))))
        else:
            condition[axis.name] = [axis.parse(value) for value in _listed(values)]
    return condition


def _pattern(table: Any, rule: Rule) -> Pattern:
    pattern: Pattern = _convert(table, Pattern)
    stages = [stage.lower() for stage in _listed(pattern.stage) if stage]
    pattern.stage = [*stages, *ENTRY_STAGES] if "entry" in stages else stages
    pattern.message = _listed(pattern.message)
    pattern.output = [output.lower() for output in _listed(pattern.output)]
    if pattern.kind:
        pattern.kind = one_of("kind", pattern.kind, get_args(Kind))
    if pattern.like:
        mistakes = [name for suite in every_suite().values() for name in suite.subject.mistakes]
        pattern.like = one_of("mistake", pattern.like, mistakes)
    raises = bool(pattern.exception and pattern.message and all(map(str.strip, pattern.message)))
    if rule.unsupported and not raises:
        raise BadInput("an unsupported feature is refused. Give the exception and its message.")
    died = pattern.kind in ("crash", "timeout")
    narrow = _narrows(rule.needs) or ("check" in rule.when and pattern.kind not in NUMERIC)
    located = pattern.kind and (pattern.output or died) and narrow
    if not (pattern.like or raises or located):
        raise BadInput(
            "this symptom would match unrelated faults. Give `like`; or `exception` and "
            "`message`; or `kind` and `output`, with a `when` that leaves some cases out."
        )
    return pattern


def _narrows(when: dict[str, list[Value]]) -> bool:
    # To leave out only sessions is, on Keras 3, to leave out nothing.
    return any(axes()[name].but(*values, "session") for name, values in when.items())
