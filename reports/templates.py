"""What the renderers share. Text from a run is escaped for wherever it goes."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import jinja2

from rnnconform.reports.results import OUTCOMES, Result, Run
from rnnconform.reports.text import counted


def tally(results: Sequence[Result]) -> str:
    """How many results have each outcome, in words."""
    counts = Counter(result.outcome for result in results)
    text = ", ".join(f"{counts[o]} {o.replace('_', ' ')}" for o in OUTCOMES if counts[o])
    carried = sum(result.carried for result in results)
    return f"{text} ({carried} of them carried over)" if carried else text


def unmeasured_notice(run: Run, count: int) -> str:
    """Introduces the faults that rules excuse on a release that nobody has measured."""
    return (
        f"Excused on trust: {counted(count, 'known fault')}. Keras {run.target.version} is newer "
        "than any release that the rules were measured on, so one may have been fixed and come back"
    )


def labels(runs: Sequence[Run]) -> list[str]:
    """A name for each run, even if two ran on one target."""
    names, seen = [], Counter[str]()
    for run in runs:
        name = f"{run.selection.factory}, " * bool(run.selection.factory) + run.target.name
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def short_labels(runs: Sequence[Run]) -> list[str]:
    """Such as "3.16.0 jax", for the head of a column, unless two would be the same."""
    names = [
        run.target.name.removeprefix("keras ").replace(" on tensorflow", "").replace(" on ", " ")
        for run in runs
    ]
    return names if len(set(names)) == len(names) else labels(runs)


TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("page")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
