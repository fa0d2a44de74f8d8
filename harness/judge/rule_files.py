"""Reads rules from TOML files, and refuses a rule that would match unrelated faults."""

import functools
import io
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

import msgspec
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from rnnconform.case.checking import KERAS_AT_FAULT
from rnnconform.define import Axis, registry
from rnnconform.judge.rules import Pattern, Rule
from rnnconform.reports.errors import BadInput, one_of, unknown
from rnnconform.reports.results import Kind, Nature, Target, Value
from rnnconform.reports.storage import read_limited
from rnnconform.targets.discovery import BACKENDS, DEVICES

FORMAT = 1
LIMIT_MB = 2
# The stage `entry` of a pattern stands for whichever of these a case enters its model by.
ENTRY_STAGES = ("call", "predict", "evaluate", "fit", "export")
# tomllib needs memory that grows with the square of a dotted key's length.
MAX_KEY_PARTS = 16
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_LONG_KEY = re.compile(rf"(?:\.[ \t]*+{_KEY_PART}[ \t]*+){{{MAX_KEY_PARTS}}}")

Values = Value | list[Value]
When = dict[str, Values | dict[Literal["not"], Values]]
Table = TypeVar("Table", bound=msgspec.Struct)


class _PatternTable(msgspec.Struct):
    stage: str | list[str] = []
    output: str | list[str] = []
    kind: str = ""
    exception: str = ""
    message: str | list[str] = []
    like: str = ""


class _RuleTable(msgspec.Struct):
    title: str
    symptom: Any
    reason: str = ""
    workaround: str = ""
    proof: str = ""
    keras: str = ""
    backend: str | list[str] = []
    backend_version: str = ""
    device: str = ""
    when: Any = {}
    spoils: list[dict] | None = None
    example: str = ""
    confirmed: str = ""
    nature: str = "fault"
    source: str = ""
    hidden_by: str = ""


@functools.cache
def shipped() -> list[Path]:
    """The rules files that come with the suites."""
    return sorted(registry.folder().glob("*/rules*.toml"))


def load(paths: Iterable[str | Path], target: Target | None = None) -> list[Rule]:
    """The rules of these files, or only those that are about `target`."""
    rules = [rule for path in paths for rule in _read(Path(path))]
    titles = {rule.title for rule in rules}
    for rule in rules:
        if rule.hidden_by and rule.hidden_by not in titles:
            raise unknown(f"title in hidden_by of {rule.title!r}:", rule.hidden_by, titles)
    return [rule for rule in rules if target is None or rule.applies(target)]


def _read(path: Path) -> list[Rule]:
    tables = _toml(path)
    if (version := tables.pop("format", FORMAT)) != FORMAT:
        raise BadInput(
            f"{path} has format = {version!r}, and this release reads format = {FORMAT}. "
            "Upgrade rnnconform, or mend that line."
        )
    rules, is_shipped = [], path in shipped()
    for kind, entries in tables.items():
        if kind not in ("known", "unsupported") or not isinstance(entries, list):
            raise BadInput(
                f"{path}: {kind!r} is not a rule. Begin each rule with two brackets: [[known]]."
            )
        for number, entry in enumerate(entries, 1):
            try:
                rules += [_rule(one, kind == "unsupported", is_shipped) for one in _repeated(entry)]
            except (BadInput, msgspec.ValidationError) as error:
                has_title = isinstance(entry, dict) and "title" in entry
                title = f" ({entry['title']!r})" if has_title else ""
                raise BadInput(f"{path}, entry {number}{title}: {error}") from None
    return rules


def _toml(path: Path) -> dict[str, Any]:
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
    return tables


def _repeated(entry: Any) -> list[dict[str, Any]]:
    """The entry once for each table in its `each`, with that table's keys."""
    shared = dict(msgspec.convert(entry, dict))
    return [shared | own for own in msgspec.convert(shared.pop("each", None) or [{}], list[dict])]


def _rule(entry: Any, unsupported: bool, is_shipped: bool) -> Rule:
    table = _convert(entry, _RuleTable)
    if table.backend_version and len(_listed(table.backend)) != 1:
        raise BadInput("backend_version is about one backend. Name it with `backend`.")
    when = _condition(table.when)
    needs = {axis: values for axis, values in when.items() if axis != "check"}
    if table.spoils is None:
        spoils = [when] if when and "check" not in when else []
    else:
        spoils = [needs | _condition(each) for each in table.spoils]
    rule = Rule(
        title=table.title,
        patterns=[_pattern(each) for each in _listed(table.symptom)],
        unsupported=unsupported,
        shipped=is_shipped,
        reason=table.reason,
        workaround=table.workaround,
        keras=_range("keras", table.keras),
        backends=[one_of("backend", name, BACKENDS) for name in _listed(table.backend)],
        backend_version=_range("backend_version", table.backend_version),
        device=table.device and one_of("device", table.device, DEVICES),
        when=when,
        spoils=spoils,
        example=table.example and _normal_id(table.example),
        proof=table.proof and _normal_id(table.proof),
        confirmed=table.confirmed,
        nature=one_of("nature", table.nature, get_args(Nature)),
        source=table.source,
        hidden_by=table.hidden_by,
    )
    for pattern in rule.patterns:
        _require_specific(pattern, rule)
    return rule


def _range(key: str, text: str) -> str:
    try:
        SpecifierSet(text)
    except InvalidSpecifier:
        raise BadInput(f'{key} = "{text}" is no range. Write ">=3.16" or "==3.16.*".') from None
    return text


def _normal_id(case_id: str) -> str:
    space = registry.suite_of(case_id).space
    return space.id_of(space.parse(case_id))


def _condition(table: Any) -> dict[str, list[Value]]:
    checks = [check.name for suite in registry.every_suite().values() for check in suite.checks]
    known = registry.axes() | {"check": Axis(checks, name="check")}
    condition = {}
    for name, values in msgspec.convert(table, When).items():
        axis = known[one_of("axis", name, known)]
        if isinstance(values, dict):
            condition[axis.name] = axis.but(*map(axis.parse, _listed(values.get("not", []))))
        else:
            condition[axis.name] = [axis.parse(value) for value in _listed(values)]
    return condition


def _pattern(entry: Any) -> Pattern:
    table = _convert(entry, _PatternTable)
    stages = [stage.lower() for stage in _listed(table.stage) if stage]
    mistakes = [each.name for suite in registry.every_suite().values() for each in suite.imitations]
    return Pattern(
        stage=[*stages, *ENTRY_STAGES] if "entry" in stages else stages,
        output=[output.lower() for output in _listed(table.output)],
        kind=table.kind and one_of("kind", table.kind, get_args(Kind)),
        exception=table.exception,
        message=_listed(table.message),
        like=table.like and one_of("mistake", table.like, [*mistakes, KERAS_AT_FAULT]),
    )


def _require_specific(pattern: Pattern, rule: Rule) -> None:
    has_words = pattern.message and all(part.strip() for part in pattern.message)
    names_exception = pattern.exception and has_words
    if rule.unsupported and not names_exception:
        raise BadInput("an unsupported feature is refused. Give the exception and its message.")
    # To leave out only sessions is, on Keras 3, to leave out nothing.
    leaves_cases_out = any(
        registry.axes()[name].but(*values, "session") for name, values in rule.needs.items()
    )
    narrow = leaves_cases_out or ("check" in rule.when and pattern.kind not in ("values", "nan"))
    names_place = pattern.kind in ("crash", "timeout") or (pattern.kind and pattern.output)
    if not (pattern.like or names_exception or (names_place and narrow)):
        raise BadInput(
            "this symptom would match unrelated faults. Give `like`; or `exception` and "
            "`message`; or `kind` and `output`, with a `when` that leaves some cases out."
        )


def _convert(entry: Any, kind: type[Table]) -> Table:
    for key in entry if isinstance(entry, dict) else ():
        if key not in kind.__struct_fields__:
            raise unknown("key", key, kind.__struct_fields__)
    return msgspec.convert(entry, kind)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
