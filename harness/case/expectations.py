"""The comparisons that a check makes. Each failure is kept with a script that shows it."""

import inspect
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from types import TracebackType
from typing import Any

import numpy as np

from rnnconform.case.blame import Raised, broke_while_raising
from rnnconform.case.compare import Tolerance, difference, drift_of, reproduces
from rnnconform.case.imitation import References
from rnnconform.case.program import Program
from rnnconform.case.reading import Expected, Reading, fixed
from rnnconform.reports.results import Kind, Symptom
from rnnconform.reports.text import printable

SHOWN_NUMBERS = 6


@dataclass
class Evidence:
    """A symptom, and a function that writes its script if one is wanted."""

    symptom: Symptom
    script: Callable[[], str]
    error: BaseException | None = None  # with its traceback, for a debugger


class Expectations:
    """What one check has compared so far, and what it has found wrong."""

    def __init__(
        self, program: Program, references: References, tolerance: Tolerance, to_numpy: str
    ) -> None:
        self.program, self.references = program, references
        self.tolerance, self.to_numpy = tolerance, to_numpy
        self.evidence: list[Evidence] = []
        self.comparisons = 0

    @property
    def met(self) -> bool:
        """Whether everything so far has held."""
        return not self.evidence

    def right(self, *readings: Reading, within: float | Expected | None = None) -> None:
        """Each array is the reference's, within the case's tolerance for values or another."""
        within = self.tolerance.values if within is None else within
        for reading in readings:
            self._right(reading, within if callable(within) else fixed(within))

    def _right(self, reading: Reading, limit_of: Expected) -> None:
        def agrees(reference: Any) -> bool:
            return reproduces(reading.expected(reference), got, limit_of(reference), drift)

        self.comparisons += 1
        got, clean = self.array(reading.expression, reading.stage), self.references.making(())
        expected, limit, drift = reading.expected(clean), limit_of(clean), 0.0
        symptom = difference(got, expected, limit)
        if symptom and symptom.kind == "values" and self.references.in_float32:
            drift = drift_of(expected, reading.expected(self.references.in_float32))
            symptom = difference(got, expected, limit, drift)
        if symptom:
            symptom.stage, symptom.output = reading.stage, reading.name
            symptom.like = self.references.name_mistakes(agrees)
            assertion = self._assertion(reading.expression, got, expected, limit + drift)
            self.record(symptom, lambda: assertion)

    def each(self, listed: Reading, within: float | None = None) -> None:
        """The program's list has the reference's length, and then the reference's arrays."""
        count, failures = len(listed.expected(self.references.making(()))), len(self.evidence)
        self.equal(listed.name, f"len({listed.expression})", count, "structure", listed.stage)
        if len(self.evidence) == failures:
            self.right(*listed.items(count), within=within)

    def same(self, first: Reading, second: Reading) -> None:
        """Two of Keras's own arrays agree. The reference serves only to name a difference."""

        def agrees(reference: Any) -> bool:
            pairs = [(one, first.expected(reference)), (other, second.expected(reference))]
            return all(reproduces(expected, got, limit) for got, expected in pairs)

        self.comparisons += 1
        limit = 2 * self.tolerance.values
        one, other = self.array(first.expression), self.array(second.expression)
        if symptom := difference(one, other, limit):
            symptom.stage, symptom.output = first.stage, first.name
            symptom.like = self.references.name_mistakes(agrees)
            assertion = self._closeness(first.expression, second.expression, limit)
            self.record(symptom, lambda: assertion)

    def equal(
        self, name: str, expression: str, expected: Any, kind: Kind, stage: str = "call"
    ) -> None:
        """A plain value, such as a shape. `expected` may be a function of a reference."""
        self.comparisons += 1
        got = self.program.value(expression, stage)
        wanted = expected(self.references.making(())) if callable(expected) else expected
        if got == wanted:
            return
        message = "is not kept" if kind == "setting" else f"has the wrong {kind}"
        symptom = Symptom(stage, kind, name, message=message, expected=repr(wanted))
        symptom.got = printable(repr(got))
        if callable(expected):
            symptom.like = self.references.name_mistakes(lambda other: got == expected(other))
        self.record(symptom, lambda: f"np.testing.assert_equal({expression}, {wanted!r})")

    def true(self, name: str, expression: str, otherwise: str, stage: str = "call") -> None:
        """The program's expression holds. `otherwise` follows `name` to say that it did not."""
        holds = bool(self.program.value(expression, stage))
        self.found(holds, name, otherwise, stage, lambda: demand(expression, f"{name} {otherwise}"))

    def found(
        self,
        holds: bool | Callable[[Any], bool],
        name: str,
        otherwise: str,
        stage: str = "call",
        assertion: Callable[[], str] = str,
    ) -> None:
        """The check has worked something out itself. Without an `assertion` it has no script.

        `holds` may be a function of a reference, and then a failure is named like any other.
        """
        self.comparisons += 1
        if holds(self.references.making(())) if callable(holds) else holds:
            return
        like = self.references.name_mistakes(holds) if callable(holds) else ""
        self.record(Symptom(stage, "values", name, message=otherwise, like=like), assertion)

    def refusal(
        self, name: str, statement: str, exceptions: Sequence[str] = (), saying: str = ""
    ) -> None:
        """The statement raises on purpose: any exception, or one of these and with these words."""
        self.comparisons += 1
        try:
            self.program.do(statement)
        except Raised as raised:
            self.program.steps.pop()
            symptom, attempt = raised.symptom, f"try:\n    {statement}\nexcept Exception"
            symptom.output = name
            if exceptions and (
                symptom.exception not in exceptions or saying not in symptom.message
            ):
                proper = f"type(error).__name__ in {list(exceptions)} and {saying!r} in str(error)"
                self.record(symptom, lambda: f"{attempt} as error:\n    if not ({proper}): raise")
            elif broke_while_raising(raised.error):
                self.record(symptom, lambda: statement)
            else:
                self.program.steps.append(f"{attempt}:\n    pass")
        else:
            self.program.steps.pop()
            test = f"with np.testing.assert_raises(Exception):\n    {statement}"
            self.record(Symptom("call", "accepted", name, message="is not refused"), lambda: test)

    def record(
        self,
        symptom: Symptom,
        assertion: Callable[[], str] = str,
        error: BaseException | None = None,
    ) -> None:
        """Keeps a symptom. Its script is the program so far, and then the assertion."""
        symptom.output = printable(symptom.output)  # it may be the name of a user's weight
        symptom.layer = printable(symptom.layer)
        symptom.by_chance = self.references.is_by_chance(symptom.like)
        steps = len(self.program.steps)
        self.evidence.append(
            Evidence(
                symptom, lambda: self.program.script(steps, assertion()), error or _failure(symptom)
            )
        )

    @contextmanager
    def resembling(self, case_id: str) -> Iterator[None]:
        """What the block raises is judged by the rules of this other case."""
        try:
            yield
        except Raised as raised:
            raised.symptom.resembles = case_id
            raise

    def array(self, expression: str, stage: str = "call") -> Any:
        """The program's tensor as a NumPy array, or None."""
        text = f"None if (_ := {expression}) is None else {self.to_numpy}(_)"
        return self.program.value(text, stage)

    def _assertion(self, expression: str, got: Any, expected: Any, limit: float) -> str:
        """Where one wrong row shows the fault, the rest of the reference's numbers are left out."""
        if got is None or expected is None:
            return demand(f"{expression} is {'None' if expected is None else 'not None'}")
        got, expected = np.asarray(got).astype(float), np.asarray(expected).astype(float)
        array = self._readable(expression)
        if got.shape != expected.shape:
            return f"np.testing.assert_equal(tuple({expression}.shape), {expected.shape})"
        errors = np.nan_to_num(np.abs(got - expected) / (1 + np.abs(expected)), nan=np.inf)
        worst = np.unravel_index(errors.argmax(), errors.shape)
        kept = next(n for n in range(got.ndim + 1) if np.size(expected[worst[:n]]) <= SHOWN_NUMBERS)
        array += str(list(map(int, worst[:kept]))) if kept else ""
        size = 1 + abs(float(expected[worst]))
        allowed = float(f"{max(limit, min(errors.max() / 4, 1e-3)) * size:.0e}")
        numbers = np.round(
            expected[worst[:kept]], 1 - int(np.floor(np.log10(allowed or 1)))
        ).tolist()
        return f"np.testing.assert_allclose({array}, {numbers}, atol={allowed})"

    def _closeness(self, one: str, other: str, limit: float) -> str:
        arrays = f"{self._readable(one)}, {self._readable(other)}"
        return f"np.testing.assert_allclose({arrays}, atol={10 * limit:g}, equal_nan=False)"

    def _readable(self, expression: str) -> str:
        """NumPy reads a tensor by itself, unless it is torch's or has no dtype of NumPy's."""
        value = self.program.value(expression)
        if "bfloat16" in str(getattr(value, "dtype", "")):
            return f"{self.to_numpy}({expression}).astype(float)"
        return f"{self.to_numpy}({expression})" if hasattr(value, "requires_grad") else expression


def _failure(symptom: Symptom) -> AssertionError:
    """An error whose traceback leads to the check, where a debugger can look at the subject."""
    trace = None
    for frame, line in traceback.walk_stack(inspect.currentframe()):
        if frame.f_code.co_name == "_make_check":
            break
        if frame.f_code.co_filename != __file__:
            trace = TracebackType(trace, frame, frame.f_lasti, line)
    return AssertionError(symptom.text).with_traceback(trace)


def demand(condition: str, otherwise: str = "") -> str:
    """Program text for an assertion that also holds under `python -O`."""
    return f"np.testing.assert_({condition}{f', {otherwise!r}' if otherwise else ''})"
