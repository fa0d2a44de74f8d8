"""The oracle's equations, beside ONNX Runtime's and finite differences."""

import autograd
import autograd.numpy as anp
import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper

from rnnconform.reference_impl.oracle import cells
from rnnconform.reference_impl.oracle.convolution import Convolution
from rnnconform.reference_impl.oracle.scan import scan as scan_over_time
from rnnconform.reference_impl.oracle.settings import CONVENTIONS, Settings

ROWS, STEPS, FEATURES, UNITS = 3, 4, 2, 5
# ONNX's operator, where it keeps each of Keras's gates, our cell, and ONNX's attributes.
CELLS = {
    "simple": ("RNN", [0], (cells.SimpleRNNCell, {}), {}),
    "gru": ("GRU", [0, 1, 2], (cells.GRUCell, {}), {"linear_before_reset": 1}),
    "gru_reset_before": ("GRU", [0, 1, 2], (cells.GRUCell, {"reset_after": False}), {}),
    "lstm": ("LSTM", [0, 3, 1, 2], (cells.LSTMCell, {}), {}),
}


def onnx(op, feeds, outputs, **attributes):
    def declared(name, array):
        return helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(array.dtype), None
        )

    results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
    node = helper.make_node(op, list(feeds), outputs, **attributes)
    graph = helper.make_graph([node], op, [declared(*each) for each in feeds.items()], results)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)


def random_problem(name):
    count, random = len(CELLS[name][1]), np.random.default_rng(0)
    shapes = [(FEATURES, count * UNITS), (UNITS, count * UNITS), (2, count * UNITS)]
    shapes += [(ROWS, STEPS, FEATURES), *[(ROWS, UNITS)] * (1 + (name == "lstm"))]
    return [random.uniform(-1, 1, shape) for shape in shapes]


def scan(name, arrays, mask, backwards):
    make, arguments = CELLS[name][2]
    cell = make(Settings(name, {"units": UNITS, **arguments}, CONVENTIONS[3]))
    return scan_over_time(cell.step_function(arrays[:3]), arrays[3], arrays[4:], mask, backwards)


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize("name", CELLS)
def test_cells_agree_with_onnxruntime(name, backwards):
    op, order, _, attributes = CELLS[name]
    arrays = kernel, recurrent, bias, x, *states = random_problem(name)
    lengths = np.array([4, 2, 1], "int32")

    def reordered(weight):
        gates = np.split(weight, len(order), -1)
        return np.concatenate([gates[i] for i in ([0, 3, 1, 2] if op == "LSTM" else order)], -1)

    feeds = {
        "X": x.swapaxes(0, 1),
        "W": reordered(kernel).T[None],
        "R": reordered(recurrent).T[None],
        "B": reordered(bias).reshape(1, -1),
        "lengths": lengths,
        **{f"state{i}": state[None] for i, state in enumerate(states)},
    }
    feeds = {k: v.astype("float32") if v.dtype.kind == "f" else v for k, v in feeds.items()}
    direction = "reverse" if backwards else "forward"
    names = ["Y", "h", "c"][: 1 + len(states)]
    sequence, *final = onnx(op, feeds, names, hidden_size=UNITS, direction=direction, **attributes)
    ours = scan(name, arrays, np.arange(STEPS) < lengths[:, None], backwards)
    in_input_order = ours.zeroed[:, :: -1 if backwards else 1]
    np.testing.assert_allclose(in_input_order, sequence[:, 0].swapaxes(0, 1), atol=1e-5)
    np.testing.assert_allclose(ours.states, np.concatenate(final), atol=1e-5)


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize(
    ("stride", "dilation", "padding"),
    [(1, 1, "same"), (2, 1, "same"), (2, 1, "valid"), (1, 2, "valid")],
)
def test_convolution_agrees_with_onnxruntime(rank, stride, dilation, padding):
    random = np.random.default_rng(0)
    x = random.normal(size=(2, *(5, 6, 4)[:rank], 3)).astype("float32")
    kernel = random.normal(size=(*(2, 3, 2)[:rank], 3, 4)).astype("float32")
    (expected,) = onnx(
        "Conv",
        {"X": np.moveaxis(x, -1, 1), "W": np.moveaxis(kernel, (-1, -2), (0, 1))},
        ["Y"],
        strides=[stride] * rank,
        dilations=[dilation] * rank,
        auto_pad="SAME_UPPER" if padding == "same" else "VALID",
    )
    got = Convolution((stride,) * rank, (dilation,) * rank, padding)(x, kernel)
    np.testing.assert_allclose(got, np.moveaxis(expected, 1, -1), atol=1e-4)


@pytest.mark.parametrize("name", CELLS)
def test_gradients_agree_with_finite_differences(name):
    arrays, mask = random_problem(name), np.arange(ROWS * STEPS).reshape(ROWS, STEPS) % 3 > 0

    def total(arrays):
        result = scan(name, list(arrays), mask, backwards=True)
        return anp.sum(anp.sin(result.sequence)) + anp.sum(result.states[-1] ** 2)

    for array, gradient in zip(arrays, autograd.grad(total)(arrays), strict=True):
        for at in np.ndindex(array.shape):
            array[at] += 1e-6
            above = total(arrays)
            array[at] -= 2e-6
            assert gradient[at] == pytest.approx((above - total(arrays)) / 2e-6, abs=1e-7)
            array[at] += 1e-6


def test_a_masked_step_repeats_the_output_and_carries_the_state():
    def step(x, states):
        return 10 * x, [states[0] + x]

    x = np.array([[[1.0], [2.0], [3.0], [4.0]]])
    result = scan_over_time(step, x, [np.array([[0.5]])], np.array([[False, True, False, True]]))
    assert result.sequence.ravel().tolist() == [0, 20, 20, 40]
    assert result.states[0].item() == 6.5
