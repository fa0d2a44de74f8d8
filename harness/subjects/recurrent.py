"""The recurrent layer of a case, in one direction or two."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import autograd.numpy as np

from rnnconform.adapters.generations import Keras2, Keras3
from rnnconform.reference_impl.oracle import loop
from rnnconform.reference_impl.oracle.activations import Array
from rnnconform.space import Case
from rnnconform.subject import Mistakes
from rnnconform.subjects.cell_recipes import RANKS, SPACE, Cell, cell_of, dtype_argument
from rnnconform.subjects.parts import Arguments, Code, Flow, Part, spell, split

NAMED_LAYERS = ("lstm", "gru", "simple", *RANKS)
ACTIVITY_L2 = 0.0625
LOOP_FLAGS = (
    "return_sequences", "return_state", "go_backwards", "stateful", "unroll",
    "zero_output_for_mask", "time_major",
)  # fmt: skip


def outermost(case: Case) -> Arguments:
    return {} if case["trainable"] is not False else {"trainable": False}


def recurrent(
    case: Case, keras: Keras2 | Keras3, features: int, units: int, space: Sequence[int] = SPACE,
    cell_of: Callable[..., Cell] = cell_of,
) -> Part:  # fmt: skip
    cell = cell_of(case, keras, features, units, space)
    if case["bidirectional"] in ("no", None):
        return one_direction(case, cell, outermost(case))
    forward = one_direction(case, cell, {})
    other = cell_of(case, keras, features, units + (case["backward_layer"] == "wider"), space)
    backward = one_direction(Case(case, go_backwards=True), other, {})
    return _bidirectional(case, forward, backward)


def one_direction(case: Case, cell: Cell, extra: Arguments) -> Part:
    arguments: dict[str, Any] = {name: True for name in LOOP_FLAGS if case[name]}
    arguments |= {**dtype_argument(case), **extra}
    if case["activity_regularizer"]:
        arguments["activity_regularizer"] = Code(f"keras.regularizers.L2({ACTIVITY_L2})")
    if case["use_cudnn"] not in ("auto", None):
        arguments["use_cudnn"] = case["use_cudnn"]
    if case["layer"] in NAMED_LAYERS:
        arguments = {**cell.arguments, **arguments}
        code, settings = spell(f"layers.{cell.name}", arguments), {"": arguments}
        settings[".cell"] = dict(cell.arguments)
    else:
        code = spell(
            "own.CompositeRNN" if case["rnn"] == "composite" else "layers.RNN",
            {"cell": Code(cell.code), **arguments},
        )
        settings = {"": arguments} | {f".cell{at}": dict(a) for at, a in cell.settings.items()}
    wrapped = case["bidirectional"] not in ("no", None)
    zeroes = bool(case["return_sequences"] if wrapped else case["zero_output_for_mask"])
    backwards = bool(case["go_backwards"])
    # Some mistakes belong to one of Keras's two loops.
    elsewhere = {"unrolled_zeroing_not_reversed"}
    if case["unroll"]:
        elsewhere = {"masked_step_emits_state", "masked_step_emits_first_row"}
    elif case["layer"] not in RANKS:
        elsewhere.add("zeroing_ignored")

    def apply(weights: Sequence[Array], flow: Flow, mistakes: Mistakes) -> Flow:
        x, mask = flow.outputs[0], flow.masks[0]
        mask = None if "input_mask_ignored" in mistakes else mask
        states = flow.states or [np.zeros((len(x), *shape)) for shape in cell.state_shapes]
        mistakes -= elsewhere
        zeroing = zeroes and "zeroing_ignored" not in mistakes
        zeroes_late = "unrolled_zeroing_not_reversed" in mistakes and mask is not None
        scan = loop.scan(
            cell.step(weights), x, states, mask,
            go_backwards=backwards, zero_output_for_mask=zeroing and not zeroes_late,
        )  # fmt: skip
        if mask is not None and scan.mask is not None:
            if "masked_step_emits_state" in mistakes and not zeroing:
                _emit_first_state(scan, cell, weights, x[:, ::-1] if backwards else x, states)
            if "masked_step_emits_first_row" in mistakes and not zeroing:
                _emit_first_row(scan, states[-1])
            if zeroing and zeroes_late:
                scan.sequence = loop.select(mask, scan.sequence, 0.0)
            if zeroing and "last_output_zeroed" in mistakes:
                scan.last = loop.select(scan.mask[:, -1], scan.last, 0.0)
        if backwards and "backward_output_flipped" in mistakes:
            scan.sequence = scan.sequence[:, ::-1]
        outputs = [scan.sequence if case["return_sequences"] else scan.last]
        masks = [flow.masks[0] if case["return_sequences"] else None]
        if masks[0] is not None and backwards and "output_mask_not_reversed" not in mistakes:
            masks = [masks[0][:, ::-1]]
        if case["return_state"]:
            outputs += scan.states
        penalty = flow.penalty
        if case["activity_regularizer"] and "activity_regularizer_ignored" not in mistakes:
            rows = [1 if "activity_loss_not_averaged" in mistakes else len(x)] * len(outputs)
            if "activity_loss_divided_by_steps" in mistakes and case["return_sequences"]:
                rows[0] = x.shape[1]
            for y, count in zip(outputs, rows, strict=True):
                penalty = penalty + ACTIVITY_L2 * np.sum(y**2) / count
        return Flow(outputs, masks + [None] * (len(outputs) - 1), scan.states, penalty)

    nest = cell.state_nest if cell.state_nest != "{}" else "[{}]"
    return Part(
        code, apply, cell.weights, cell.width, cell.state_shapes, nest, settings, cell.definitions
    )


def _emit_first_state(
    scan: loop.Scan, cell: Cell, weights: Sequence[Array], x: Array, states: Sequence[Array]
) -> None:
    """The mistake of giving the first state, and not the previous output, at a masked step."""
    at = len(states) - 1 if len(states) > 2 else 0  # in a stack, the last cell's
    if cell.state_shapes[at][-1] != scan.last.shape[-1] or scan.mask is None:
        return
    step, mask = cell.step(weights), scan.mask
    ends = range(1, x.shape[1] + 1)
    first = np.stack([loop.scan(step, x[:, :t], states, mask[:, :t]).states[at] for t in ends], 1)
    scan.sequence = loop.select(mask, scan.sequence, first)
    scan.last = scan.sequence[:, -1]


def _emit_first_row(scan: loop.Scan, start: Array) -> None:
    """The mistake of giving every row the first row's previous output at a masked step."""
    previous = np.concatenate([start[:1, None], scan.sequence[:1, :-1]], 1)
    scan.sequence = loop.select(scan.mask, scan.sequence, np.repeat(previous, len(start), 0))
    scan.last = scan.sequence[:, -1]


def _bidirectional(case: Case, forward: Part, backward: Part) -> Part:
    mode = None if case["bidirectional"] == "separate" else str(case["bidirectional"])
    own: dict[str, Any] = {} if mode == "concat" else {"merge_mode": mode}
    own |= {**dtype_argument(case), **outermost(case)}
    layers = {"layer": Code(forward.code)}
    if case["backward_layer"] in ("own", "wider"):
        layers["backward_layer"] = Code(backward.code)
    both, maker = (forward, backward), "own" if case["rnn"] == "composite" else "layers"

    def apply(weights: Sequence[Array], flow: Flow, mistakes: Mistakes) -> Flow:
        shares = split(weights, [len(part.weights) for part in both])
        states = split(flow.states or (), [len(part.state_shapes) for part in both])
        ahead, behind = (
            part.apply(share, replace(flow, states=state, penalty=0.0), mistakes)
            for part, share, state in zip(both, shares, states, strict=True)
        )
        aligned = behind.outputs[0][:, ::-1] if case["return_sequences"] else behind.outputs[0]
        merged = loop.merge(mode, ahead.outputs[0], aligned)
        return Flow(
            [*merged, *ahead.outputs[1:], *behind.outputs[1:]],
            [*ahead.masks[:1] * len(merged), *ahead.masks[1:], *behind.masks[1:]],
            [*(ahead.states or ()), *(behind.states or ())],
            flow.penalty + ahead.penalty + behind.penalty,
        )

    settings: dict[str, Arguments] = {"": own}
    for side, part in zip(["forward", "backward"], both, strict=True):
        for at, given in part.settings.items():
            # The wrapper decides this one for itself.
            kept = {k: v for k, v in given.items() if k != "zero_output_for_mask"}
            settings[f".{side}_layer{at}"] = kept
    return Part(
        spell(f"{maker}.Bidirectional", layers | own), apply, [*forward.weights, *backward.weights],
        forward.width + (backward.width if mode == "concat" else 0),
        [*forward.state_shapes, *backward.state_shapes],
        f"{forward.state_nest[:-1]}, {backward.state_nest[1:]}", settings, forward.definitions,
    )  # fmt: skip
