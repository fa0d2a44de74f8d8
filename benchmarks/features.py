"""The time of every other feature, on a small and a large input."""

import statistics
import sys
import time
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace as changed
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from benchmarks.timing import PYTEST, RNNCONFORM, finished, row
from rnnconform.define import Case, Goal, Space
from rnnconform.plan.covering import cover
from rnnconform.reference_impl.oracle import from_config
from rnnconform.reports import results
from rnnconform.suites.layers import LAYERS

EXAMPLES = Path(__file__).parents[1] / "examples"


def declare(add) -> None:
    add("results", type=Path, help="the results.json of a gate run, to make large files from")
    add("--only", nargs="+", default=list(PARTS), choices=list(PARTS))


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def command(*words: object, cwd: Path | None = None, **env: str) -> float:
    return finished(words, cwd, **env).wall


def starts(given: Namespace) -> None:
    def median(*words: object) -> float:
        return statistics.median(command(*words, cwd=given.out) for _ in range(5))

    (given.out / "test_other.py").write_text("def test_other(): pass")
    other = [*PYTEST, "-c", "/dev/null", "test_other.py"]
    row("`--help`", median(*RNNCONFORM, "--help"))
    row(
        "`plan` of gate, and of full",
        median(*RNNCONFORM, "plan"),
        command(*RNNCONFORM, "plan", "--tier=full"),
    )
    row(
        "an unrelated pytest run, without and with the plugin",
        median(*other, "-pno:rnnconform"),
        median(*other),
    )
    library = "import rnnconform; rnnconform.run(case=['layers'])"
    row("importing Keras", command(sys.executable, "-c", "import keras"))
    row(
        "one case: command, pytest, library",
        command(*RNNCONFORM, "run", "--case=layers", cwd=given.out),
        command(
            *PYTEST, "--pyargs", "rnnconform.suites", "--rnnconform-case=layers", cwd=given.out
        ),
        command(sys.executable, "-c", library),
    )


def planning(given: Namespace) -> None:
    axes = LAYERS.space.axes
    twins = [
        changed(a, name=f"{a.name}2", only={f"{k}2": v for k, v in a.only.items()}) for a in axes
    ]
    classes = [type("Case", (Case,), {a.name: a for a in each}) for each in (axes, axes + twins)]
    spaces = [Space("s", each, LAYERS.space.constraints) for each in classes]
    row(
        f"pairs of {len(axes)} axes, and of twice as many",
        *(seconds(lambda s=s: cover(s, [Goal(2)])) for s in spaces),
    )


def stored(given: Namespace) -> None:
    run, times = results.load(given.results), {"`report`": [], "`diff`": [], "`merge` of two": []}
    for count in 20_000, 200_000:
        copies = range(-(-count // len(run.results)))
        many = [replace(r, id=f"{r.id},{i}") for i in copies for r in run.results][:count]
        files = [given.out / f"{name}-{count}.json" for name in ("whole", "first", "second")]
        for file, part, shard in zip(
            files, [many, many[::2], many[1::2]], [None, (1, 2), (2, 2)], strict=True
        ):
            keys = {result.key for result in part}
            findings = [
                replace(
                    f,
                    results=[
                        k
                        for i in copies
                        for at, check in f.results
                        if (k := (f"{at},{i}", check)) in keys
                    ],
                )
                for f in run.findings
            ]
            selection = replace(run.selection, shard=shard)
            results.save(replace(run, results=part, findings=findings, selection=selection), file)
        out = f"--out={given.out}/report-{count}"
        times["`merge` of two"].append(command(*RNNCONFORM, "merge", *files[1:], f"{out}-merged"))
        times["`report`"].append(command(*RNNCONFORM, "report", files[0], out))
        times["`diff`"].append(command(*RNNCONFORM, "diff", files[0], files[0]))
    for name, pair in times.items():
        row(f"{name}, 20,000 and 200,000 results", *pair)


def checking(given: Namespace) -> None:
    for cell in "Peephole", "WeightedAverage":
        check = [*RNNCONFORM, "check", f"cells:{cell}", f"--out={given.out}/check", "--no-cache"]
        row(
            f"`check` of {cell}, 3 and 300 features",
            *(command(*check, f"--features={n}", cwd=EXAMPLES) for n in (3, 300)),
        )
    small = "layers,return_sequences,mask=right"
    large = f"{small},mode=xla,model=subclass,layer=lstm,bidirectional=sum,stateful,regularizers"
    row(
        "`explain` of a small and a large case",
        *(command(*RNNCONFORM, "explain", at) for at in (small, large)),
    )


def models(given: Namespace) -> None:
    make = (
        "import keras; L = keras.layers; keras.Sequential([keras.Input(({}, 32)), {}]).save({!r})"
    )
    sizes = {"small": (20, 16), "large": (1000, 512)}
    for name, (steps, units) in sizes.items():
        file = str(given.out / f"{name}.keras")
        layers = f"L.LSTM({units}, return_sequences=True), L.LSTM({units}), L.Dense(1)"
        finished([sys.executable, "-c", make.format(steps, layers, file)])
        live = f"rnnconform.assert_conforms(keras.models.load_model({file!r}))"
        ours = [f"--rnnconform-factory={file}", "--rnnconform-no-cache"]
        cost = finished([*RNNCONFORM, "check", file, "--no-cache"], given.out)
        row(
            f"`check` of a {name} model: command, its peak MB, pytest, library",
            cost.wall,
            round(cost.peak_mb),
            command(*PYTEST, "--pyargs", "rnnconform.suites", *ours, cwd=given.out),
            command(sys.executable, "-c", f"import keras, rnnconform; {live}"),
        )


def oracle(given: Namespace) -> None:
    random = np.random.default_rng(0)
    lstm = from_config({"class_name": "LSTM", "config": {"units": 64, "use_bias": False}})
    weights = random.normal(size=(2, 64, 256))
    inputs = [random.normal(size=(32, steps, 64)) for steps in (100, 1000)]
    times = [seconds(lambda x=x: lstm(x, weights), 3) for x in inputs]
    row("the oracle's LSTM, 100 and 1000 steps", *times)


def layer(given: Namespace) -> None:
    import keras
    import tensorflow as tf

    from rnnconform import keras_parameterized
    from rnnconform.reference_impl.layers import CompositeRNN

    for jit, steps in [(False, 100), (False, 1000), (True, 100), (True, 1000)]:
        x, trainers = tf.random.normal((32, steps, 64)), []
        for kind in keras.layers.RNN, CompositeRNN:
            rnn = kind(keras.layers.LSTMCell(64), return_sequences=True)
            model = keras.Sequential([keras.Input(x.shape[1:], 32), rnn])
            model.compile("sgd", "mse", jit_compile=jit)
            trainers.append(lambda model=model, x=x: model.train_on_batch(x, x))
        rounds = [[seconds(train) for train in trainers] for _ in range(12)][2:]
        stock, ours = np.median(rounds, 0)
        row(
            f"training on {steps} steps, {'XLA' if jit else 'graph'}: stock, ours, ratio",
            stock,
            ours,
            ours / stock,
        )

    def generate(count: int) -> None:
        case = type("Case", (keras_parameterized.TestCase,), {"test": lambda self, n: None})
        keras_parameterized.generate(keras_parameterized.combine(n=list(range(count))))(case)

    row(
        "the helpers generate 1,000 and 10,000 tests",
        *(seconds(lambda n=n: generate(n)) for n in (1000, 10_000)),
    )


PARTS = {
    part.__name__: part for part in (starts, planning, stored, checking, models, oracle, layer)
}


def main(given: Namespace) -> None:
    for name in given.only:
        PARTS[name](given)
