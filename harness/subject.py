"""One case, being tested: its program, its reference, and what has been seen so far."""

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np

from rnnconform.adapters import Framework
from rnnconform.blame import OurTrouble, Raised, broke_while_raising
from rnnconform.compare import TOLERANCES, Tolerance, difference
from rnnconform.program import Program, literal
from rnnconform.reports.results import Kind, Symptom
from rnnconform.reports.text import printable
from rnnconform.space import Case, Condition

S = TypeVar("S", bound="Subject")
Mistakes = frozenset[str]
KERAS_AT_FAULT = "stock_cell_fails_too"  # the mistake of a symptom that the control shares
Expected = Callable[[Any], Any]  # from a reference to what it gives

REFUSED_PROPERLY = """\
try:
    {}
except Exception as error:
    if type(error).__name__ not in {} or {!r} not in str(error):
        raise"""


@dataclass
class Evidence:
    symptom: Symptom
    script: Callable[[], str]


def once(step: Callable[[S], None]) -> Callable[[S], None]:
    """A step that checks share. It runs once, and if it raised, it fails each of them."""

    @functools.wraps(step)
    def shared(self: S) -> None:
        if step not in self.done:
            try:
                step(self)
                self.done[step] = None
            except (Raised, OurTrouble) as failure:
                self.done[step] = failure
        if earlier_failure := self.done[step]:
            raise earlier_failure

    return shared


class Subject:
    # Ways of being wrong that the reference can imitate, and the cases where each could show.
    # They never make a check pass. They name a deviation exactly, so that a rule for one fault
    # cannot cover another.
    mistakes: ClassVar[Mapping[str, Condition]] = {}

    def __init__(self, case: Case, seed: int, framework: Framework) -> None:
        self.case, self.framework = case, framework
        self.keras, self.backend = framework.keras, framework.backend
        self.random = np.random.default_rng(seed)
        self.program = Program()
        self.backend.adopt(self.program)
        self.tolerance: Tolerance = TOLERANCES["float32"]
        self.done: dict[object, Exception | None] = {}
        self.evidence: list[Evidence] = []
        self.comparisons = 0
        self._references: dict[Mistakes, Any] = {}
        self.do(f"{self.backend.header}\n{self.keras.header}", "import")
        self.do(self.backend.begin(case), "import")

    @classmethod
    def prepare(cls, framework: Framework) -> None:
        """Runs once in a process, before any case. Raises BadInput if no case could run."""

    @classmethod
    def can_take(cls, case: Case, framework: Framework) -> bool:
        """Whether the case means anything for what `prepare` found."""
        return True

    def control(self) -> "Subject | None":
        """The same case with Keras's own code in place of a user's, if there is any."""
        return None

    def make_reference(self, mistakes: Mistakes) -> Any:
        raise NotImplementedError

    def reference(self, mistakes: Mistakes = frozenset()) -> Any:
        if mistakes not in self._references:
            self._references[mistakes] = self.make_reference(mistakes)
        return self._references[mistakes]

    def do(self, source: str, stage: str = "call") -> None:
        self.program.do(source, stage)

    def value(self, expression: str, stage: str = "call") -> Any:
        return self.program.value(expression, stage)

    def tensors(self, name: str, arrays: Sequence[np.ndarray]) -> None:
        self.program.bind(f"{name}_arrays", list(arrays))
        self.do(f"{name} = [{self.backend.tensor}(a) for a in {name}_arrays]")

    def array(self, expression: str, stage: str = "call") -> Any:
        return self.value(
            f"None if (_ := {expression}) is None else {self.backend.numpy}(_)", stage
        )

    @contextmanager
    def proving_mode(self, layer: str, stage: str = "call") -> Iterator[None]:
        """Fails unless the layer's own code last ran in this case's mode, and unrolled if asked."""
        watched, seen, loops = self.value(layer), [], []
        call = watched.call
        unrolled = self.case["suite"] == "layers" and self.case["unroll"]  # other cells may loop

        @functools.wraps(call)
        def spy(*args: Any, **kwargs: Any) -> Any:
            seen.append(self.backend.current_mode())
            if not unrolled:
                return call(*args, **kwargs)
            before, outputs = self.backend.loops_traced(), call(*args, **kwargs)
            loops.append(self.backend.loops_traced() - before)
            return outputs

        vars(watched)["call"] = self.backend.untraced(spy)
        try:
            with self.backend.watching_compiles():
                yield
        finally:
            del vars(watched)["call"]
        if seen[-1:] == ["graph"] and not self.backend.has_compiled(watched):
            seen.append("eager")
        if not seen and self.backend.current_mode() == "session":
            seen.append("session")  # a v1 model runs the graph that wiring it made
        if seen[-1:] != [self.case["mode"]]:
            ran = f"ran in {seen[-1]} mode" if seen else "never ran"
            raise Raised(stage, WrongMode(f"the layer {ran}, not in {self.case['mode']}"))
        if any(loops):
            raise Raised(stage, WrongMode("the layer traced a loop, in spite of unroll=True"))

    def expect(
        self, name: str, expression: str, expected: Expected, stage: str = "call",
        tolerance: float | Expected | None = None,
    ) -> None:  # fmt: skip
        """The array that `expression` gives is the reference's, within the tolerance."""
        fixed = self.tolerance.values if tolerance is None else tolerance
        limit_of = fixed if callable(fixed) else lambda _: fixed
        got, wanted = self.array(expression, stage), expected(self.reference())
        limit = limit_of(self.reference())
        self.comparisons += 1
        if symptom := difference(got, wanted, limit):
            symptom.stage, symptom.output = stage, name
            symptom.like = self._like(lambda r: not difference(got, expected(r), limit_of(r)))
            self.saw(symptom, lambda: self._assertion(expression, wanted, limit))

    def expect_same(
        self, name: str, first: tuple[str, Expected], second: tuple[str, Expected]
    ) -> None:
        """Two of Keras's own results agree. The reference serves only to name a difference."""
        limit = 2 * self.tolerance.values
        a, b = self.array(first[0]), self.array(second[0])
        self.comparisons += 1
        if symptom := difference(a, b, limit):
            symptom.stage, symptom.output = "call", name
            symptom.like = self._like(
                lambda r: (
                    not (difference(a, first[1](r), limit) or difference(b, second[1](r), limit))
                )
            )
            other = f"{self.backend.numpy}({second[0]}).astype(float)"
            self.saw(symptom, lambda: self._closeness(first[0], other, limit))

    def expect_equal(
        self, name: str, expression: str, expected: Any, kind: Kind, stage: str = "call"
    ) -> None:
        """A plain value, such as a shape or a setting. `expected` may depend on the reference."""
        of = expected if callable(expected) else lambda _: expected
        got = self.value(expression, stage)
        wanted = of(self.reference() if callable(expected) else None)
        self.comparisons += 1
        if got != wanted:
            like = self._like(lambda r: got == of(r)) if callable(expected) else ""
            message = "is not kept" if kind == "setting" else f"has the wrong {kind}"
            symptom = Symptom(stage, kind, name, "", message, like, None, repr(got), repr(wanted))
            self.saw(symptom, lambda: f"np.testing.assert_equal({expression}, {wanted!r})")

    def expect_among(
        self, name: str, rows: str, candidates: np.ndarray, nearest: np.ndarray, stage: str
    ) -> None:
        """Each row is one of the candidates. Which one is a matter of chance."""
        self.comparisons += 1
        if difference(self.value(rows, stage), nearest, self.tolerance.values):
            symptom = Symptom(stage, "values", name, message="fits no masks that hold across steps")
            gaps = f"np.abs({rows}[:64, None] - allowed).max(-1).min(-1)"
            demand = _demand(f"({gaps} < 1e-4).all()", symptom.text)
            self.saw(symptom, lambda: f"allowed = {literal(candidates.round(6))}\n{demand}")

    def expect_true(
        self, name: str, expression: str, otherwise: str, stage: str = "call", scripted: bool = True
    ) -> None:
        """Unless `scripted`, the expression reads something that only the harness can work out."""
        self.comparisons += 1
        if not self.value(expression, stage):
            symptom = Symptom(stage, "values", name, message=otherwise)
            self.saw(symptom, lambda: _demand(expression, symptom.text) if scripted else "")

    def expect_refusal(
        self, name: str, statement: str, exceptions: Sequence[str], saying: str = ""
    ) -> None:
        """The statement raises one of these exceptions on purpose, and with these words."""
        self.comparisons += 1
        try:
            self.do(statement)
        except Raised as raised:
            seen = raised.symptom
            fits = seen.exception in exceptions and saying in seen.message
            if not fits or broke_while_raising(raised.error):
                self.program.steps.pop()
                test = REFUSED_PROPERLY.format(statement, list(exceptions), saying)
                seen.output = name
                self.saw(seen, lambda: statement if fits else test)
                return
            self.program.steps[-1] = f"try:\n    {statement}\nexcept Exception:\n    pass"
        else:
            self.program.steps.pop()
            test = f"np.testing.assert_raises(Exception, exec, {statement!r}, globals())"
            self.saw(Symptom("call", "accepted", name, message="is not refused"), lambda: test)

    def saw(self, symptom: Symptom, ending: Callable[[], str] = str) -> None:
        symptom.output = printable(symptom.output)  # it may be the name of a user's weight
        steps = len(self.program.steps)
        self.evidence.append(Evidence(symptom, lambda: self.program.script(steps, ending())))

    def _like(self, gives_the_same: Callable[[Any], bool]) -> str:
        """The fewest mistakes that reproduce what was seen. Known ones are tried first."""
        possible = [name for name, where in self.mistakes.items() if self.case.meets(where)]
        known = {name for name, where in self.framework.likely if self.case.meets(where)}
        for names in [name for name in possible if name in known], possible:
            for count in range(1, min(len(names), 4) + 1):
                for chosen in itertools.combinations(names, count):
                    # A mistake may leave the reference with shapes that do not fit.
                    with np.errstate(all="ignore"), suppress(ValueError):
                        if gives_the_same(self.reference(frozenset(chosen))):
                            return "+".join(chosen)
        return ""

    def _assertion(self, expression: str, expected: Any, limit: float) -> str:
        if expected is None:
            return _demand(f"{expression} is None", "this should be None")
        return "\n".join([
            f"expected = {literal(np.asarray(expected, float))}",
            _demand(f"{expression} is not None", "this is missing"),
            self._closeness(expression, "expected", limit),
        ])  # fmt: skip

    def _closeness(self, expression: str, other: str, limit: float) -> str:
        got = f"{self.backend.numpy}({expression}).astype(float)"
        return (
            f"np.testing.assert_equal({got}.shape, {other}.shape)\n"
            f"np.testing.assert_allclose({got}, {other}, {limit}, {limit}, equal_nan=False)"
        )


class WrongMode(Exception):
    """A case fell back to another mode, so it proves nothing about its own."""


def _demand(condition: str, otherwise: str) -> str:
    return f"if not ({condition}): raise AssertionError({otherwise!r})"  # survives python -O
