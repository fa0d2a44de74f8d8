"""The speed table, beside Keras's own RNN tests, and the plot of planted faults against time."""

import json
import re
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from benchmarks.planted import EQUIVALENT
from benchmarks.timing import PYTEST, RNNCONFORM, Cost, finished, row


def declare(add) -> None:
    add("keras", type=Path, help="a checkout of keras-team/keras at v3.15.1")
    add("--plain-shard", default="1/10", help="the part of gate that also runs the plain way")
    add("--full-shard", default="1/1", help="the part of full to run")


def main(given: Namespace) -> None:
    def run(*words: str, **env: str) -> Cost:
        cost = finished(
            [
                *RNNCONFORM,
                "run",
                f"--keras-src={given.keras}",
                f"--out={given.out}/{re.sub(r'[^a-z0-9]+', '-', ''.join(words)).strip('-')}",
                "--shrink-seconds=0",
                *words,
            ],
            **env,
        )
        print(f"rnnconform run {' '.join(words)}: {cost}", file=sys.stderr)
        return cost

    own = finished(
        [*PYTEST, "-n2", "keras/src/layers/rnn"], given.keras, KERAS_BACKEND="tensorflow"
    )
    print(f"Keras's own tests: {own}", file=sys.stderr)
    smoke, gate = (run(f"--tier={tier}", "-n2", "--no-cache") for tier in ("smoke", "gate"))
    row("What", "Measured", "Beside", "Ratio", "Target")
    row("`smoke`, wall seconds", smoke.wall, own.wall, smoke.wall / own.wall, "0.5")
    row("`gate`, wall seconds", gate.wall, own.wall, gate.wall / own.wall, "2")
    script = [sys.executable, "-m", "benchmarks.plain", given.keras, given.plain_shard]
    plain = finished(script, Path(__file__).parents[1])
    if plain.status:
        raise RuntimeError("the plain way did not run to its end")
    with tempfile.TemporaryDirectory() as cache:
        for name, target in ("first run", "2.5"), ("rerun", "5"):
            part = run("--tier=gate", f"--shard={given.plain_shard}", "-n1", XDG_CACHE_HOME=cache)
            row(
                f"CPU seconds beside the plain way, {name}",
                part.cpu,
                plain.cpu,
                plain.cpu / part.cpu,
                target,
            )
    one, two = (
        run("--tier=full", f"--shard={given.full_shard}", n, "--no-cache") for n in ("-n1", "-n2")
    )
    row("`full`, two workers beside one", two.wall, one.wall, one.wall / two.wall, "1.8")
    row(
        "a worker's peak MB, `full` beside `gate`",
        round(two.peak_mb),
        round(gate.peak_mb),
        two.peak_mb / gate.peak_mb,
        "1.25",
    )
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
        xlabel="seconds to a failure, running the cases that reach the fault on one core",
        ylabel="% caught",
        ylim=(0, 100),
    )
    axes.legend(loc="lower right")
    figure.savefig(file.with_suffix(".png"), dpi=100)
