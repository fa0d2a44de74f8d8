"""Checks of objects that convert to tensors, and of array-likes that refuse to."""

import autograd
import autograd.numpy as np

from rnnconform.adapters.generations import IS_SYMBOLIC
from rnnconform.compare import TOLERANCES
from rnnconform.space import when
from rnnconform.subjects.conversions import (
    ARRAY_LIKE,
    CONVERSIONS,
    FEATURES,
    STEPS,
    SYMBOLIC,
    Converted,
)
from rnnconform.suite import conformance

SYMBOL = f"keras.Input(({STEPS}, {FEATURES}))"


@conformance(CONVERSIONS, needs=when(use="dtype"), main=True)
def converts_to_the_layers_dtype(s: Converted) -> None:
    s.build("float64")
    s.do("y = rnn(Box(tf.constant(x)))")
    s.expect_equal("output", "y.dtype.name", "float64", "dtype")
    s.expect("output", "y", lambda r: r, tolerance=TOLERANCES["float64"].values)


@conformance(CONVERSIONS, needs=when(use="raising"), main=True)
def failed_conversion_is_reported(s: Converted) -> None:
    s.build()
    s.do(ARRAY_LIKE, "construct")
    s.expect_refusal("conversion", "rnn(Lazy(x))", ["RuntimeError"], "too large to convert")


@conformance(CONVERSIONS, needs=when(use="variable"), main=True)
def wrapped_variable_keeps_its_gradient(s: Converted) -> None:
    s.build()
    s.do("variable = tf.Variable(x)\nwith tf.GradientTape() as tape: y = rnn(Box(variable))")
    s.do("gradient = tape.gradient(y, variable)", "gradients")
    gradient = autograd.grad(lambda x: np.sum(s.outputs(x)))(s.x)
    s.expect("gradient of input", "gradient", lambda r: gradient, "gradients")


@conformance(CONVERSIONS, needs=when(use=("through_layers", "through_models")), main=True)
def symbolic_type_passes_through(s: Converted) -> None:
    s.build()
    s.do(
        f"{SYMBOLIC}symbol = {SYMBOL}\nmodel = keras.Model(symbol, Boxing()(rnn(symbol)))", "build"
    )
    onward = "model.output" if s.case["use"] == "through_layers" else "model(model.input)"
    s.do(f"model = keras.Model(model.input, Boxing()({onward}))\ny = model(tf.constant(x))")
    s.expect_equal("output", "[seen[-1], type(y).__name__]", ["Box", "Box"], "type")
    s.expect("output", "tf.convert_to_tensor(y)", lambda r: r)


@conformance(CONVERSIONS, needs=when(use="into_loss"), main=True)
def symbolic_type_reaches_the_loss(s: Converted) -> None:
    s.build()
    s.do(
        f"{SYMBOLIC}symbol = {SYMBOL}\nmodel = keras.Model(symbol, Boxing()(rnn(symbol)))", "build"
    )
    s.do("""
        def loss(y, predicted):
            seen.append(type(predicted).__name__)
            return tf.reduce_mean(tf.convert_to_tensor(predicted))
        model.compile(loss=loss)
    """)
    s.expect("loss", "model.evaluate(x, x[:, 0, :1], verbose=0)", np.mean, "evaluate")
    s.expect_equal("prediction", "seen[-1]", "Box", "type", "evaluate")


@conformance(CONVERSIONS, needs=when(use="only_in_graph"), main=True)
def symbolic_type_is_symbolic_only_in_a_graph(s: Converted) -> None:
    s.build()
    s.do(f"""{SYMBOLIC}
is_symbolic = lambda: {IS_SYMBOLIC}(Box(tf.constant(0.0)))
with tf.Graph().as_default(): in_graph = is_symbolic()""")
    s.expect_equal("symbolic", "[is_symbolic(), in_graph]", [False, True], "type")


@conformance(CONVERSIONS, needs=when(use="array_like"), main=True)
def array_like_goes_through_training(s: Converted) -> None:
    s.build()
    s.do(f"{ARRAY_LIKE}model = keras.Sequential([{SYMBOL}, rnn])", "build")
    s.do("model.compile(keras.optimizers.SGD(0.0), 'mse', run_eagerly=True)", "compile")
    s.expect("output", "model.predict(Lazy(x), verbose=0)", lambda r: r, "predict")
    data = "Lazy(x), Lazy(0 * x[:, 0, :1]), verbose=0"
    s.expect("loss", f"model.evaluate({data})", lambda r: np.mean(r**2), "evaluate")
    s.expect("loss", f"model.fit({data}).history['loss'][0]", lambda r: np.mean(r**2), "fit")
