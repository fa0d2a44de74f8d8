"""What the renderers share. Text from a run is escaped for wherever it goes."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import jinja2

from rnnconform.reports.results import OUTCOMES, Result, Run


def markdown(text: object) -> str:
    """One line, with no character that could begin markup, a link or a mention."""
    line = " ".join(str(text).split())
    line = re.sub(r"[\\`*_\[\]|~#$!]", r"\\\g<0>", line)
    return re.sub(r"[&<>@]|:(?=\S)|(?<=www)\.", lambda found: f"&#{ord(found[0])};", line)


def legal_xml(text: object) -> str:
    return re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "\ufffd", str(text))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def tally(results: Sequence[Result]) -> str:
    counts = Counter(result.outcome for result in results)
    return ", ".join(f"{counts[o]} {o.replace('_', ' ')}" for o in OUTCOMES if counts[o])


def labels(runs: Sequence[Run]) -> list[str]:
    """A name for each run, even if two ran on one target."""
    names, seen = [], Counter[str]()
    for run in runs:
        name = f"{run.selection.factory}, " * bool(run.selection.factory) + run.target.name
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("page")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
