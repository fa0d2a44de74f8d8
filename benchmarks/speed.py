"""The speed table, beside Keras's own RNN tests, and the plot of planted faults against time."""

import functools
import json
import re
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from benchmarks.planted import EQUIVALENT
from benchmarks.timing import PYTEST, RNNCONFORM, Cost, finished, row
from rnnconform.reports import results

ROWS = ["smoke", "gate", "changed", "plain", "full"]


def declare(add) -> None:
    add("keras", type=Path, help="a checkout of keras-team/keras at v3.15.1")
    add("--plain-shard", default="1/10", help="the part of gate that also runs the plain way")
    add("--full-shard", default="1/1", help="the part of full to run")
    add("--only", nargs="+", default=ROWS, choices=ROWS)


def main(given: Namespace) -> None:
    def run(*words: str, **env: str) -> Cost:
        out = given.out / re.sub(r"[^a-z0-9]+", "-", "".join(words)).strip("-")
        options = [f"--keras-src={given.keras}", f"--out={out}", "--shrink-seconds=0"]
        cost = finished([*RNNCONFORM, "run", *options, *words], **env)
        print(f"rnnconform run {' '.join(words)}: {cost}", file=sys.stderr)
        if not results.load(out / results.FILE).complete:  # status 1 does not rule that out
            raise RuntimeError(f"{out} stopped early, and would look fast")
        return cost

    @functools.cache
    def whole(tier: str) -> Cost:
        return run(f"--tier={tier}", "-n2", "--no-cache")

    own = finished(
        [*PYTEST, "-n2", "keras/src/layers/rnn"], given.keras, KERAS_BACKEND="tensorflow"
    )
    print(f"Keras's own tests: {own}", file=sys.stderr)
    row("What", "Measured", "Beside", "Ratio", "Target")
    for tier, target in ("smoke", "0.6"), ("gate", "5"):
        if tier in given.only:
            wall = whole(tier).wall
            row(f"`{tier}`, wall seconds", wall, own.wall, wall / own.wall, target)
    if "changed" in given.only:
        record, gate = run("--record", "-n2", "--no-cache").wall, whole("gate").wall
        row("`--record`, beside a plain `gate`", record, gate, record / gate, "1.3")
        baseline = f"--baseline={given.out / 'record-n2-no-cache' / results.FILE}"
        least = run(baseline, "--changed", "--no-cache").wall
        row("`--changed`, with every case carried over", least, own.wall, least / own.wall, "0.3")
    if "plain" in given.only:
        script = [sys.executable, "-m", "benchmarks.plain", given.keras, given.plain_shard]
        plain = finished(script, Path(__file__).parents[1])
        if plain.status:
            raise RuntimeError("the plain way did not run to its end")
        with tempfile.TemporaryDirectory() as cache:
            for name, target in ("first run", "2.5"), ("rerun", "5"):
                cpu = run(f"--shard={given.plain_shard}", "-n1", XDG_CACHE_HOME=cache).cpu
                row(f"CPU seconds, {name}", cpu, plain.cpu, plain.cpu / cpu, target)
    if "full" in given.only:
        full = ["--tier=full", f"--shard={given.full_shard}", "--no-cache"]
        two, one = run(*full, "-n2"), run(*full, "-n1")
        row("`full`, seconds on two workers", two.wall, one.wall, one.wall / two.wall, "1.8")
        peak, at_gate = round(two.peak_mb), round(whole("gate").peak_mb)
        row("a worker's peak MB on `full`", peak, at_gate, peak / at_gate, "1.25")
    for file in given.out.glob("planted-*.json"):
        plot(file, own.wall)


def plot(file: Path, own_tests: float) -> None:
    from matplotlib.figure import Figure

    figure = Figure((7, 3.5), layout="constrained")
    axes = figure.subplots()
    for tier, done in json.loads(file.read_text()).items():
        real = [outcome for name, outcome in done.items() if name not in EQUIVALENT]
        times = sorted(outcome["seconds"] for outcome in real if outcome["by"])
        axes.step(
            [0, *times],
            [100 * i / len(real) for i in range(len(times) + 1)],
            where="post",
            label=tier,
        )
    axes.axvline(own_tests, color="grey", linestyle=":", label="Keras's own tests end (two cores)")
    axes.set(
        xlabel="seconds to a failure, with --changed -x on one core",
        ylabel="% caught",
        ylim=(0, 100),
    )
    axes.legend(loc="lower right")
    figure.savefig(file.with_suffix(".png"), dpi=100)
