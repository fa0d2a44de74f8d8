"""The runs of one command on several targets, and how a model's outputs differ between them."""

from dataclasses import dataclass, field
from typing import NamedTuple

from rnnconform.reports.results import Run, Sample
from rnnconform.reports.text import counted


class Move(NamedTuple):
    """How a model on one target stands to the same model on the first."""

    text: str
    is_real: bool = False  # whether it is more than rounding


@dataclass
class Comparison:
    """What `--on` found."""

    runs: list[Run] = field(default_factory=list)
    refusals: dict[str, str] = field(default_factory=dict)  # why a target gave no run, by its name

    @property
    def moves(self) -> list[Move]:
        """One for each target after the first, if a model was checked."""
        sampled = [(run, r.sample) for run in self.runs for r in run.results if r.sample]
        return [
            _move(f"From {sampled[0][0].target.name} to {run.target.name}", sampled[0][1], sample)
            for run, sample in sampled[1:]
        ]

    @property
    def remarks(self) -> list[str]:
        """What no single run says."""
        refused = [f"{name} gave no verdict: {why}" for name, why in self.refusals.items()]
        return [*(move.text for move in self.moves), *refused]

    @property
    def status(self) -> int:
        """The worst of the targets'. A failure comes before a missing verdict."""
        statuses = {run.status for run in self.runs} | {2 for _ in self.refusals}
        return 1 if 1 in statuses or any(move.is_real for move in self.moves) else max(statuses)

    @property
    def verdict(self) -> str:
        """The last line of the summary."""
        targets = counted(len(self.runs) + len(self.refusals), "target")
        if failed := sum(run.status == 1 for run in self.runs):
            return f"FAILED: on {failed} of {targets}"
        return [
            f"PASSED: nothing unexpected on {targets}",
            "FAILED: the model's results differ between the targets",
            "NO VERDICT: not every target could be judged",
        ][self.status]


def _move(between: str, first: Sample, other: Sample) -> Move:
    if first.given != other.given:
        return Move(f"{between}, the weights differ, so nothing is compared. Check a saved file.")
    if list(map(len, first.outputs)) != list(map(len, other.outputs)):
        return Move(f"{between}, the outputs change their shape.", True)
    tolerance, largest = max(first.tolerance, other.tolerance), 0.0
    for before, after in zip(first.outputs, other.outputs, strict=True):
        gap = max((abs(a - b) for a, b in zip(before, after, strict=True)), default=0)
        if gap > tolerance * max(map(abs, before), default=0):
            largest = max(largest, gap)
    text = f"the outputs move by up to {largest:.2g}" if largest else "the outputs are the same"
    if first.loss is None or other.loss is None or first.own_loss != other.own_loss:
        return Move(f"{between}, {text}.", bool(largest))
    if abs(first.loss - other.loss) <= tolerance * abs(first.loss):
        return Move(f"{between}, {text} and the loss is the same.", bool(largest))
    return Move(
        f"{between}, {text} and the loss goes from {first.loss:.4g} to {other.loss:.4g}.", True
    )
