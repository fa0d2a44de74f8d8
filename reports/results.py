"""The stored form of a run: `results.json`."""

import codecs
import functools
import re
import shlex
from collections import Counter
from pathlib import Path
from typing import Literal, get_args

import msgspec
from msgspec import Struct
from packaging.specifiers import SpecifierSet

from rnnconform.reports.errors import BadInput
from rnnconform.reports.reach import Reach
from rnnconform.reports.storage import read_limited, write_atomically

FORMAT = 1
# Goes up when a check becomes stricter, so that an older baseline's pass is not taken at its word.
REVISION = 1
LIMIT_MB = 1024
FILE, PREVIOUS = "results.json", "results.previous.json"

Value = str | bool | int
Outcome = Literal["pass", "wrong", "error", "crash", "timeout", "unsupported", "not_run"]
Kind = Literal[
    "values",
    "nan",
    "absent",
    "unwanted",
    "shape",
    "dtype",
    "type",
    "structure",
    "setting",
    "accepted",
    "exception",
    "crash",
    "timeout",
]
Nature = Literal["fault", "intended", "outside_contract"]
_OPERATIONS = re.compile(r"keras/src/(ops|tree|utils|backend/\w+/(ops|numpy|core|nn|sparse))\b")
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
DEVIATIONS: tuple[Outcome, ...] = ("wrong", "error", "crash", "timeout")


class Target(Struct, frozen=True):
    """One Keras, on one backend and device."""

    package: str
    version: str
    backend: str
    backend_version: str = ""
    device: str = "cpu"
    commit: str | None = None
    dirty: bool | None = None
    runtimes: tuple[str, ...] = ()  # the converters and runtimes of exports, each with its version

    @property
    def generation(self) -> int:
        """2 for Keras 2 and tf_keras, and otherwise 3."""
        return 2 if self.version.startswith("2.") else 3

    @property
    def name(self) -> str:
        """How reports name the target."""
        commit = f" ({self.commit[:9]}{', dirty' if self.dirty else ''})" if self.commit else ""
        device = "" if self.device == "cpu" else f" {self.device}"
        return f"{self.package} {self.version}{commit} on {self.backend}{device}"


def is_release_in(target: Target, releases: str) -> bool:
    """Whether the target's Keras lies in this range."""
    return is_version_in(target.version, releases)


@functools.cache
def is_version_in(version: str, releases: str) -> bool:
    """Whether the version lies in a range such as ">=3,<3.16"."""
    release = re.split(r"\.?[^\d.]", version)[0]  # a fork may add anything to it
    return release in SpecifierSet(releases)


class Frame(Struct, frozen=True):
    """One frame of a traceback. A file of Keras is named from the top of its checkout."""

    file: str
    line: int
    function: str
    code: str


class Symptom(Struct, omit_defaults=True):
    """One way in which a check failed."""

    stage: str
    kind: Kind
    output: str = ""
    exception: str = ""
    message: str = ""
    like: str = ""  # the mistake that, made in the reference, gives exactly what was seen
    size: float | None = None  # the largest |got - expected| / (1 + |expected|)
    got: str = ""
    expected: str = ""
    errors: list[list[float]] = []  # the size by row and step
    fingerprint: list[float] = []  # sums over what was seen, which move if any element does
    noise: float = 0.0  # how far rounding alone can move those sums
    by_chance: bool = False  # whether the numbers differ from run to run
    frames: list[Frame] = []  # of an error, a crash or a hang, the outermost first
    excerpt: list[str] = []  # the numbers around the first wrong one
    # These three are only for a user's model.
    layer: str = ""
    resembles: str = ""  # the id of the case of the matrix whose rules apply
    effect: str = ""  # how far the model's outputs and loss move

    @property
    def manner(self) -> tuple[str, ...]:
        """Where and how the check failed, without any numbers."""
        return self.stage, self.kind, self.output, self.exception

    @property
    def place(self) -> Frame | None:
        """The innermost frame that is not in one of Keras's operations, which only obey."""
        deciding = [frame for frame in self.frames if not _OPERATIONS.search(frame.file)]
        return (deciding or self.frames)[-1] if self.frames else None

    @property
    def void(self) -> bool:
        """Whether the check was not made as asked, and so says nothing about the target."""
        return self.exception == "WrongMode"

    @property
    def text(self) -> str:
        """The symptom as one line for people."""
        if self.exception:
            return f"{self.stage} raises {self.exception}: {self.message}"
        contrast = f": got {self.got}, expected {self.expected}" if self.got else ""
        owner = f" of {self.layer}" if self.layer else ""
        effect = f"; {self.effect}" if self.effect else ""
        return f"{self.output or self.stage}{owner} {self.message}{contrast}{effect}"


class Sample(Struct):
    """Some of what a user's model gave, for comparing targets."""

    given: str  # a digest of the weights and the inputs
    outputs: list[list[float]]
    tolerance: float  # as a share of an output's largest element
    loss: float | None
    own_loss: bool  # otherwise mean squared error stood in


class Result(Struct, omit_defaults=True, gc=False):
    """One check of one case."""

    id: str
    check: str
    axes: dict[str, Value]
    outcome: Outcome
    seconds: float
    symptoms: list[Symptom] = []
    known: list[str] = []  # titles of the rules or capability entries that explain the symptoms
    unexpected: bool = False
    warnings: list[str] = []
    blocked_by: tuple[str, str] | None = None  # the result whose exception makes this one raise too
    trouble: str = ""  # an error of rnnconform or of the machine, which cut the check short
    notes: list[str] = []  # what the check does and does not cover
    sample: Sample | None = None
    carried: bool = False  # it is the baseline's, since no code that its case runs has changed

    @property
    def key(self) -> tuple[str, str]:
        """What identifies the result within a run, and across runs."""
        return self.id, self.check


def label_of(outcome: Outcome, symptom: Symptom, nature: Nature) -> str:
    """An outcome in the words that reports use."""
    if nature == "outside_contract":
        return "not promised"
    return "missing refusal" if symptom.kind == "accepted" else outcome


class Finding(Struct):
    """Deviating results with one cause, shown by their smallest case."""

    id: str
    title: str
    outcome: Outcome
    check: str
    case: str
    needs: dict[str, list[Value]]
    symptom: Symptom
    results: list[tuple[str, str]]
    unexpected: bool
    reason: str = ""
    script: str | None = None
    cause: str = ""  # what its symptoms share; findings of two shards are joined by it
    shrunk: bool = False  # if not, `needs` is only what the deviating cases have in common
    nature: Nature = "fault"
    source: str = ""  # where its makers say what they meant
    unmeasured: bool = False  # a rule excuses it on a release newer than any that was measured
    known: bool = False  # whether a rule names it
    workaround: str = ""
    proof: str = ""  # a case that follows the workaround, if it passed in this run
    releases: str = ""  # the range of those that have the fault, by its rule
    claim: str = ""  # what its check says must hold
    parting: str = ""  # the first layer and step at which Keras and the reference differ
    warnings: list[str] = []
    hits: list[str] = []  # in a user's model, each symptom that it causes

    @property
    def label(self) -> str:
        """The outcome in the words that reports use."""
        return label_of(self.outcome, self.symptom, self.nature)

    @property
    def is_fault(self) -> bool:
        """Whether the target fails to do something that it promises."""
        return self.outcome != "unsupported" and self.nature != "outside_contract"

    @property
    def needs_text(self) -> str:
        """Its `needs`, as `--where` would take them."""
        return " ".join(f"{k}={','.join(map(str, v)).lower()}" for k, v in self.needs.items())


class Coverage(Struct):
    """Counts of the combinations of axis values that the tier asks for."""

    planned: int = 0
    reached: int = 0  # in a case whose checks all passed
    suites_not_run: list[str] = []
    checks_not_run: dict[str, list[str]] = {}  # for each suite that ran
    not_tested: list[str] = []  # why something that the target has could not be tested

    @property
    def text(self) -> str:
        """The counts as a sentence."""
        return f"{self.reached} of {self.planned} planned combinations ran in a case that passed"

    @property
    def gaps(self) -> list[str]:
        """Sentences that name whatever applies to the target and did not run."""
        lists = {f"Checks of {suite}": checks for suite, checks in self.checks_not_run.items()}
        lists["Suites"] = self.suites_not_run
        idle = [f"{what} not run: {', '.join(names)}" for what, names in lists.items() if names]
        return [*idle, *(f"Not tested: {reason}" for reason in self.not_tested)]


class HiddenFault(Struct, frozen=True):
    """A known fault that cannot show on some releases, because another fault is in its way."""

    title: str
    by: str  # the title of the other fault
    keras: str  # the releases that have the other fault


class Extent(Struct):
    """Where a fault holds, as seen by changing one axis at a time from one of its cases."""

    title: str
    case: str
    axes: dict[str, Value]  # of that case
    needs: dict[str, list[Value]]  # for each axis on which not every value shows it, those that do
    holds: dict[str, list[Value]]  # for each axis that was changed, the values that show it
    label: str = ""
    check: str = ""
    output: str = ""  # that the symptom is in
    hidden_by: str = ""  # if so, `needs` is its rule's, since nothing could be measured


class Selection(Struct):
    """What was asked for. Shards of one run differ in `shard` alone."""

    tier: str = "gate"
    seed: int = 0
    where: list[str] = []
    cases: list[str] = []
    strict: bool = False
    factory: str | None = None
    shard: tuple[int, int] | None = None
    digest: str = ""  # of the whole plan, the rules and the baseline
    arguments: list[str] = []  # of the factory, as NAME=VALUE
    real_compiler: bool = True  # otherwise XLA skipped its slow optimisations


class Run(Struct):
    """All that one run found on one target."""

    format: int
    target: Target
    results: list[Result]
    findings: list[Finding]
    selection: Selection = msgspec.field(default_factory=Selection)
    complete: bool = False
    command: str = ""
    seconds: float = 0.0
    coverage: Coverage = msgspec.field(default_factory=Coverage)
    stale: list[str] = []
    fixed: list[tuple[str, str]] = []
    problem: str = ""  # why the run stopped early
    command_for_case: str = "rnnconform run"  # with the options that one case needs
    command_for_script: str = "python script.py"  # with what makes it import this target
    changes: dict[
        str, list[str]
    ] = {}  # the titles of faults of the baseline, by what became of them
    baseline: str = ""  # the name of its target, if there was one
    remark: str = ""  # why `--changed` could rule no case out
    reach: Reach | None = None
    extents: list[Extent] | None = None  # only if they were measured
    revision: int = 0
    hidden: list[HiddenFault] = []

    @property
    def is_of_a_model(self) -> bool:
        """Whether it checked a user's model."""
        return any(result.axes["suite"] == "own_model" for result in self.results[:1])

    def rerun(self, case_id: str) -> str:
        """The command that runs one case again, as this run did."""
        return f"{self.command_for_case} --case={shlex.quote(case_id)}"

    @property
    def counts(self) -> Counter[Outcome]:
        """How many results have each outcome."""
        return Counter(result.outcome for result in self.results)

    @property
    def status(self) -> int:
        """The exit status: 0 if it passed, 1 if something is unexpected, and 2 for no verdict."""
        return self._judgement()[0]

    @property
    def verdict(self) -> str:
        """The last line of the summary."""
        return self._judgement()[1] + self._carried_over()

    def _carried_over(self) -> str:
        ran = {
            result.id
            for result in self.results
            if not result.carried and result.outcome != "not_run"
        }
        carried = {result.id for result in self.results if result.carried}
        return (
            f"; {len(ran)} cases ran, and {len(carried)} were carried over from the baseline"
            * bool(carried)
        )

    def _judgement(self) -> tuple[int, str]:
        if unexpected := sum(result.unexpected for result in self.results):
            early = "" if self.complete else ", and the run is incomplete"
            return 1, f"FAILED: {unexpected} unexpected of {len(self.results)} results{early}"
        counts = self.counts
        if not self.complete or counts["not_run"]:
            return 2, f"NO VERDICT: {self.problem or 'the run is incomplete'}"
        if not counts["pass"]:
            return 2, "NO VERDICT: no selected check passed; all are unsupported or known faults"
        part = " in shard {}/{}".format(*self.selection.shard) if self.selection.shard else ""
        return 0, f"PASSED: nothing unexpected{part}"


def schema() -> dict[str, object]:
    """What `results.schema.json` holds."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Run)}


class _Header(Struct):
    format: int


def load(path: Path) -> Run:
    """Reads a results file of this release or of any earlier one."""
    content = read_limited(path, LIMIT_MB).removeprefix(codecs.BOM_UTF8)
    try:
        version = msgspec.json.decode(content, type=_Header).format
        if version > FORMAT:
            raise BadInput(
                f"{path} has format {version}, and this release reads up to {FORMAT}. "
                "Upgrade rnnconform."
            )
        run = msgspec.json.decode(content, type=Run)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise BadInput(
            f"{path} is not a whole results file ({error}). Use the results.json of a run."
        ) from error
    if len({result.key for result in run.results}) != len(run.results):
        raise BadInput(f"{path} holds a result twice. Use the results.json of a run.")
    return run


def load_unsharded(path: Path) -> Run:
    """Reads a run, which must not be one shard of a larger run."""
    run = load(path)
    if run.selection.shard:
        raise BadInput(f"{path} is one shard. Join the shards with `rnnconform merge`.")
    return run


def load_baseline(path: Path) -> Run:
    """Reads a run that others can be compared with, so it must be whole and complete."""
    run = load_unsharded(path)
    if not run.complete or run.counts["not_run"] or not run.results:
        raise BadInput(f"the baseline {path} is incomplete. Run it again to its end.")
    return run


def save(run: Run, path: Path) -> None:
    """Writes a results file."""
    write_atomically(path, msgspec.json.encode(run))
