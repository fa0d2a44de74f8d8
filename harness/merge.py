"""Joins the shards of one run."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from rnnconform.coverage import coverage
from rnnconform.investigate import join_findings
from rnnconform.reports import results
from rnnconform.reports.baseline import known_in
from rnnconform.reports.errors import BadInput
from rnnconform.reports.results import Finding, Run


def merge(files: Sequence[Path]) -> Run:
    shards = _one_of_each(files)
    first = shards[0]
    found = [result for shard in shards for result in shard.results]
    if len({result.key for result in found}) != len(found):
        raise BadInput("two shards hold the same result. Use shards of one run.")
    findings: dict[str, Finding] = {}
    every = [finding for shard in shards for finding in shard.findings]
    for finding in sorted(every, key=lambda f: (not f.shrunk, f.case.count(","), f.case)):
        # Shards shrink apart, so one id may have come to stand for two causes.
        twin = findings.get(finding.id)
        if twin and twin.shrunk and finding.shrunk and twin.needs != finding.needs:
            finding.id += f"-{len(findings)}"
        kept = findings.setdefault(finding.id, finding)
        if kept is not finding:
            kept.results += finding.results
            kept.script = kept.script or finding.script
            if not kept.shrunk:
                shared = [axis for axis in kept.needs if axis in finding.needs]
                kept.needs = {
                    k: list(dict.fromkeys(kept.needs[k] + finding.needs[k])) for k in shared
                }
    used = known_in(found)
    return replace(
        first,
        results=found,
        findings=join_findings(list(findings.values())),
        selection=replace(first.selection, shard=None),
        complete=all(shard.complete for shard in shards),
        command=re.sub(r" --shard=\S+", "", first.command),
        seconds=max(shard.seconds for shard in shards),
        coverage=coverage(first.selection, first.target, found),
        stale=sorted({title for shard in shards for title in shard.stale} - used),
        fixed=[key for shard in shards for key in shard.fixed],
        problem=next((shard.problem for shard in shards if shard.problem), ""),
    )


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
