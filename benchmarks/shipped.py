"""Whether `gate --strict` finds each shipped fault on the releases that have it, and only there."""

import re
import subprocess
import sys
from argparse import Namespace
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet

from benchmarks.timing import RNNCONFORM, finished, row
from rnnconform.case.data import PATTERNS
from rnnconform.define import Case, Condition, when
from rnnconform.judge import rule_files
from rnnconform.reports import results
from rnnconform.reports.results import Result, Symptom
from rnnconform.suites.layers.axes import CONV, MERGES


@dataclass
class Fault:
    """The releases that have it, and the cases and the words by which a result shows it."""

    releases: str
    when: Condition
    words: str  # a regular expression
    backend: str = "tensorflow"

    def shown_by(self, result: Result) -> bool:
        return Case(result.axes | {"check": result.check}).meets(self.when) and any(
            re.search(self.words, _text(symptom)) for symptom in result.symptoms
        )


def _text(s: Symptom) -> str:
    return f"{s.stage} {s.output} {s.kind} {s.like} {s.exception} {s.message}"


# Old releases lose a mask in other ways too: in a cast, a merge, or beside an initial state.
PLAIN_MASK = when(
    suite="layers",
    mask_source=("masking", "masking_inf", "embedding"),
    initial_state=False,
    dtype_scope=(None, "global"),
)
FAULTS = {
    "mask dropped after an RNN": Fault(
        ">=3.16", PLAIN_MASK | when(follows="rnn"), "output_mask_lost"
    ),
    "masked loss counts padding": Fault(
        ">=3.16", PLAIN_MASK | when(loss="per_step", follows="nothing"), "output_mask_lost"
    ),
    "TimeDistributed takes rows for steps": Fault(">=3.14", when(), "time_axis_cut_to_batch_size"),
    "unrolled backward pass zeroes wrong steps": Fault("", when(unroll=True), "unrolled_zeroing"),
    "frozen wrapper trains": Fault(">=3", when(), "frozen_layer_trains"),
    "SimpleRNN ignores activity_regularizer": Fault(
        ">=3", when(layer="simple"), "activity_regularizer"
    ),
    "zeroing hits the last output": Fault("", when(), "last_output_zeroed"),
    "backward output mask not flipped": Fault("<3.16", when(), "output_mask_not_reversed"),
    "masked step emits the state": Fault(">=3", when(), "masked_step_emits_state", "jax"),
    "ConvLSTM dropout mask sticks": Fault("<3", when(layer=CONV), "inference output values"),
    "mask lost on autocast": Fault(">=3,<3.14", when(), "mask_lost_in_cast"),
    "merge drops the mask": Fault(
        ">=3,<3.6",
        when(
            mask_source="merge",
            check="padding_changes_nothing",
            dtype="float32",
            initial_state=False,
            zero_output_for_mask=False,
        ),
        "padded output values  ",  # and then no `like`, so no other known mistake
    ),
    "GRU dropout scales the carry": Fault(
        ">=3,<3.9",
        when(layer=("gru", "gru_cell"), dropout=("recurrent", "both"), mode="eager"),
        "fits no masks",
    ),
    "stateful batch broadcasts": Fault(
        ">=3,<3.12", when(misuse="one_row", layer="gru"), "accepted"
    ),
    "Bidirectional declares an uneven width": Fault(
        ">=3,<3.16", when(backward_layer="wider", mode="eager"), "symbolic outputs shape"
    ),
    "Bidirectional does not reload": Fault(
        ">=3,<3.3", when(bidirectional=MERGES, round_trip="keras"), "round_trip"
    ),
    "stack of one cell": Fault(">=3", when(layer="stack_of_one"), "same nested structure"),
    "per-sequence loss with a mask": Fault(
        "<3.16",
        when(loss="per_sequence", mask=PATTERNS),
        "Incompatible shapes|step_mask_weighs_sequence_loss",
    ),
    "stateful mixed precision": Fault(
        ">=3,<3.9",
        when(stateful=True, dtype=("mixed_float16", "mixed_bfloat16"), regularizers=False),
        "float32",
    ),
    "TimeDistributed mask on a partial batch": Fault(
        "==3.6.*", when(layer="time_distributed", unknown=("batch", "both")), "as a Python `bool`"
    ),
    "Bidirectional state cannot be wired": Fault(
        ">=3,<3.3",
        when(bidirectional=MERGES, return_state=True, stateful=False, model="functional"),
        "build  exception",
    ),
}


def declare(add) -> None:
    add("--release", nargs="*", default=[], help="versions of Keras 3 to install and run")
    add("--results", nargs="*", default=[], help="results.json of gate runs made elsewhere")


def main(given: Namespace) -> None:
    files = list(given.results)
    for version in given.release:
        folder = given.out / f"keras-{version}"
        install = [
            "install",
            "--quiet",
            "--no-deps",
            "--target",
            folder,
            f"keras=={version}",
            "dm-tree",
        ]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
        options = ["--strict", "--shrink-seconds=0", f"--keras-src={folder}", f"--out={folder}"]
        finished([*RNNCONFORM, "run", *options])
        files.append(folder / results.FILE)
    runs = [results.load(given.out.cwd() / file) for file in files]
    # A rule's example was written down after the fault was known, so it does not count.
    examples = {rule.example for rule in rule_files.load(rule_files.shipped())}
    row("fault", *(f"{run.target.version} {run.target.backend}" for run in runs))
    for name, fault in FAULTS.items():
        cells = []
        for run in runs:
            has = run.target.version in SpecifierSet(fault.releases)
            seen = any(fault.shown_by(r) for r in run.results if r.id not in examples)
            words = [["-", "SEEN, NOT LISTED"], ["MISSED", "found"]][has][seen]
            cells.append(words if run.target.backend == fault.backend else "")
        row(name, *cells)
