"""Checks that compare Keras with itself, and so would hold even if the oracle were wrong.

They call the layers on other shapes than the model's, so they run in eager cases.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from rnnconform.space import Case, when
from rnnconform.subject import Expected
from rnnconform.subjects.common import PATTERNS
from rnnconform.subjects.layers import LAYERS
from rnnconform.subjects.network import Network
from rnnconform.subjects.network_reference import Data, NetworkReference
from rnnconform.suite import conformance
from rnnconform.suites.against_oracle import NETWORKS

PLAIN = when(entry="call", mode="eager", time_major=(False, None))
Outputs = Callable[[int, str], tuple[str, Expected]]


def call(
    s: Network, name: str, data: Data, rewind: bool = True, told: Data | None = None
) -> Outputs:
    """Calls the layers. The result picks a slice of one output, in Keras and in the reference."""
    if rewind:
        s.rewind()
    s.tensors(f"{name}_inputs", s.arrays(data))
    s.do(f"{name} = {s.backend.flatten}(wire({s.pack.format(f'{name}_inputs')}))")
    return picker(name, cache(lambda r: r.forward(told or data).outputs))


def picker(name: str, outputs: Callable[[NetworkReference], list[Any]]) -> Outputs:
    def pick(i: int, index: str, reference: NetworkReference) -> Any:
        return eval(f"y[{index}]", {"y": outputs(reference)[i]})

    return lambda i, index: (f"{name}[{i}][{index}]", partial(pick, i, index))


def first(s: Network) -> Outputs:
    s.run()
    return picker("result['outputs']", lambda r: r.first.outputs)


def each_output(s: Network) -> range:
    return range(len(s.reference().first.outputs))


@conformance(*NETWORKS, needs={**PLAIN, **when(mask=PATTERNS)})
def padding_changes_nothing(s: Network) -> None:
    plain, data, steps = first(s), s.data, s.sizes.steps
    x = np.concatenate([data.x, data.x[:, :1]], axis=1)
    if data.mask is None:
        x[:, -1], mask = s.padding, None
    else:
        mask = np.concatenate([data.mask, np.zeros_like(data.mask[:, :1])], axis=1)
    padded = call(s, "padded", Data(x, mask, data.states))
    # Run backwards, the new step comes first.
    original = ":, 1:" if s.case["go_backwards"] else f":, :{steps}"
    for i in each_output(s):
        s.expect_same("padded output", padded(i, original if s.has_time(i) else ":"), plain(i, ":"))


@conformance(
    *NETWORKS, needs={**PLAIN, **when(stateful=(False, None))}, unless=[when(sizes="one_row")]
)
def rows_are_independent(s: Network) -> None:
    together, alone = first(s), call(s, "alone", s.data.rows(slice(1)))
    for i in each_output(s):
        s.expect_same("lone row", alone(i, ":"), together(i, ":1"))


@conformance(
    LAYERS,
    needs={
        **PLAIN,
        **when(
            stateful=True,
            initial_state=False,
            go_backwards=False,
            mask="none",
            follows=("nothing", None),
        ),
    },
    unless=[when(sizes="one_step")],
)
def split_equals_whole(s: Network) -> None:
    whole = first(s)
    call(s, "head", s.data.steps(slice(1)))
    tail = call(s, "tail", s.data.steps(slice(1, None)), rewind=False, told=s.data)
    for i in each_output(s):
        last = ":, -1" if s.has_time(i) else ":"
        s.expect_same("continued output", tail(i, last), whole(i, last))


@conformance(LAYERS, needs={**PLAIN, **when(unroll=True)})
def unrolled_equals_looped(s: Network) -> None:
    unrolled, case = first(s), Case(s.case, unroll=False)
    s.do(f"unrolled, rnn = rnn, {s.core(case).code}", "construct")
    try:
        s.do(f"wire({s.pack.format('inputs')})\nrnn.set_weights(unrolled.get_weights())")
        call(s, "looped", s.data)
    finally:
        s.program.names["rnn"] = s.value("unrolled")

    def without_unrolling(r: NetworkReference) -> list[Any]:
        return replace(r, parts={**r.parts, "rnn": s.core(case)}).first.outputs

    looped = picker("looped", cache(without_unrolling))
    for i in each_output(s):
        s.expect_same("unrolled output", unrolled(i, ":"), looped(i, ":"))
