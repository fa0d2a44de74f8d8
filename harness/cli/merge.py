"""`rnnconform merge`: joins the shards of one run."""

import re
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from rnnconform.judge.findings import joined
from rnnconform.options import Options
from rnnconform.plan.coverage import coverage
from rnnconform.reports import results, terminal, write
from rnnconform.reports.baseline import known_in
from rnnconform.reports.errors import BadInput
from rnnconform.reports.results import Finding, Run


def main(given: Namespace, options: Options) -> int:
    """Writes the whole run's files, and prints its summary."""
    run, out = merge([Path(file) for file in given.files]), Path(options.out)
    with write.reserved(out):
        write.make_way(out)
        write.everything(run, out)
    terminal.summarise(run, out)
    return run.status


def merge(files: Sequence[Path]) -> Run:
    """The run whose shards these files are."""
    shards = _one_of_each(files)
    first = shards[0]
    found = [result for shard in shards for result in shard.results]
    if len({result.key for result in found}) != len(found):
        raise BadInput("two shards hold the same result. Use shards of one run.")
    used = known_in(found)
    return replace(
        first,
        results=found,
        findings=_merged([finding for shard in shards for finding in shard.findings]),
        selection=replace(first.selection, shard=None),
        complete=all(shard.complete for shard in shards),
        command=re.sub(r" --shard=\S+", "", first.command),
        seconds=max(shard.seconds for shard in shards),
        coverage=coverage(first.selection, first.target, found),
        stale=sorted({title for shard in shards for title in shard.stale} - used),
        fixed=[key for shard in shards for key in shard.fixed],
        extents=None,
        changes=_changes(shards, used),
        problem=next((shard.problem for shard in shards if shard.problem), ""),
    )


def _changes(shards: Sequence[Run], still_seen: set[str]) -> dict[str, list[str]]:
    """A fault that is gone from one shard may remain in another."""
    merged: dict[str, list[str]] = {}
    for heading, titles in (each for shard in shards for each in shard.changes.items()):
        merged[heading] = sorted({*merged.get(heading, []), *titles} - still_seen)
    return {heading: titles for heading, titles in merged.items() if titles}


def _merged(findings: list[Finding]) -> list[Finding]:
    """One finding for each id, which keeps the smallest case that any shard found."""
    by_id: dict[str, Finding] = {}
    for finding in sorted(findings, key=lambda f: (not f.shrunk, f.case.count(","), f.case)):
        # Shards shrink apart, so one id may have come to stand for two causes.
        twin = by_id.get(finding.id)
        if twin and twin.shrunk and finding.shrunk and twin.needs != finding.needs:
            finding.id += f"-{len(by_id)}"
        kept = by_id.setdefault(finding.id, finding)
        if kept is finding:
            continue
        kept.results += finding.results
        kept.script = kept.script or finding.script
        if not kept.shrunk:
            kept.needs = {
                axis: list(dict.fromkeys(values + finding.needs[axis]))
                for axis, values in kept.needs.items()
                if axis in finding.needs
            }
    return joined(by_id.values())


def _one_of_each(files: Sequence[Path]) -> list[Run]:
    shards: dict[int, Run] = {}
    identities = set()
    for file in files:
        run = results.load(file)
        if not run.selection.shard:
            raise BadInput(f"{file} is not a shard. Use `rnnconform report` for whole runs.")
        index, count = run.selection.shard
        identities.add(repr((run.target, replace(run.selection, shard=(0, count)))))
        if len(identities) > 1:
            raise BadInput(
                f"{file} and {files[0]} differ in target, plan, rules or baseline. "
                "Run every shard with the same options."
            )
        if shards.setdefault(index, run) is not run:
            raise BadInput(f"shard {index}/{count} is given twice. Name each once.")
    if len(shards) < count:
        missing = next(i for i in range(1, len(shards) + 2) if i not in shards)
        raise BadInput(f"shard {missing}/{count} is missing. Run it, and name its results too.")
    return [shards[index] for index in sorted(shards)]
