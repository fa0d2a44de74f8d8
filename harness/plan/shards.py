"""Splits a plan into shards of equal cost, for several machines."""

import re

from rnnconform.define import Case
from rnnconform.define.registry import suite_of
from rnnconform.reports.errors import BadInput

MAX_SHARDS = 1000


def parse(text: str | None) -> tuple[int, int] | None:
    """Reads `--shard I/N`."""
    if text is None:
        return None
    found = re.fullmatch(r"\s*(\d{1,9})/(\d{1,9})\s*", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]) <= MAX_SHARDS:
        raise BadInput(
            f"--shard {text} is impossible. Write I/N, with 1 <= I <= N <= {MAX_SHARDS}."
        )
    return int(found[1]), int(found[2])


def share(cases: dict[str, Case], index: int, count: int) -> dict[str, Case]:
    """The cases of one shard. Each case, dearest first, goes to the shard that has least to do."""
    if count > len(cases):
        raise BadInput(f"{len(cases)} cases cannot fill {count} shards. Use fewer.")
    costs = {case_id: suite_of(case_id).space.cost(case) for case_id, case in cases.items()}
    loads, ours = [0.0] * count, set()
    for case_id in sorted(costs, key=lambda each: (-costs[each], each)):
        lightest = loads.index(min(loads))
        loads[lightest] += costs[case_id]
        if lightest == index - 1:
            ours.add(case_id)
    return {case_id: case for case_id, case in cases.items() if case_id in ours}
