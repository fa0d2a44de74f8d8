"""Checks of objects that convert to tensors, and of array-likes that refuse to."""

import autograd
import autograd.numpy as np

from rnnconform.case.compare import TOLERANCES
from rnnconform.case.reading import Reading, fixed
from rnnconform.define import conformance, when
from rnnconform.suites.conversions.suite import CONVERSIONS, OBJECTS, SYMBOL, Converted
from rnnconform.targets.generations import IS_SYMBOLIC, REGISTER_SYMBOLIC


@conformance(CONVERSIONS, needs=when(use="dtype"), main=True)
def converts_to_the_layers_dtype(model: Converted) -> None:
    """A float64 layer converts an object that holds float32 to float64."""
    model.build()
    model.do("y = rnn(Box(tf.constant(x)))")
    model.expect.equal("output", "y.dtype.name", "float64", "dtype")
    output = Reading("output", "y", fixed(model.reference))
    model.expect.right(output, within=TOLERANCES["float64"].values)


@conformance(CONVERSIONS, needs=when(use="raising"), main=True)
def failed_conversion_is_reported(model: Converted) -> None:
    """The error of a conversion reaches the caller."""
    model.build()
    model.do(OBJECTS("Lazy"), "construct")
    model.expect.refusal("conversion", "rnn(Lazy(x))", ["RuntimeError"], "too large to convert")


@conformance(CONVERSIONS, needs=when(use="variable"), main=True)
def wrapped_variable_keeps_its_gradient(model: Converted) -> None:
    """A variable inside a convertible object gets the reference's gradient."""
    model.build()
    model.do("variable = tf.Variable(x)\nwith tf.GradientTape() as tape: y = rnn(Box(variable))")
    model.do("gradient = tape.gradient(y, variable)", "gradients")
    expected = autograd.grad(lambda x: np.sum(model.output_for(x)))(model.x)
    model.expect.right(Reading("gradient of input", "gradient", fixed(expected), "gradients"))


@conformance(CONVERSIONS, needs=when(use=("through_layers", "through_models")), main=True)
def symbolic_type_passes_through(model: Converted) -> None:
    """A registered symbolic type keeps its class from one layer or model to the next."""
    model.build_boxing_model()
    onward = "model.output" if model.case.use == "through_layers" else "model(model.input)"
    model.do(f"model = keras.Model(model.input, Boxing()({onward}))\ny = model(tf.constant(x))")
    model.expect.equal("output", "[seen[-1], type(y).__name__]", ["Box", "Box"], "type")
    model.expect.right(Reading("output", "tf.convert_to_tensor(y)", fixed(model.reference)))


@conformance(CONVERSIONS, needs=when(use="into_loss"), main=True)
def symbolic_type_reaches_the_loss(model: Converted) -> None:
    """The loss function receives a registered symbolic type as it is."""
    model.build_boxing_model()
    model.do("model.compile(loss=mean_prediction)")
    loss = "model.evaluate(x, x[:, 0, :1], verbose=0)"
    model.expect.right(Reading("loss", loss, fixed(np.mean(model.reference)), "evaluate"))
    model.expect.equal("prediction", "seen[-1]", "Box", "type", "evaluate")


@conformance(CONVERSIONS, needs=when(use="only_in_graph"), main=True)
def symbolic_type_is_symbolic_only_in_a_graph(model: Converted) -> None:
    """A registered type counts as symbolic inside a graph, and not outside one."""
    model.build()
    model.do(f"{REGISTER_SYMBOLIC}(Box)")
    model.do(f"is_symbolic = lambda: {IS_SYMBOLIC}(Box(tf.constant(0.0)))")
    model.do("with tf.Graph().as_default(): in_graph = is_symbolic()")
    model.expect.equal("symbolic", "[is_symbolic(), in_graph]", [False, True], "type")


@conformance(CONVERSIONS, needs=when(use="array_like"), main=True)
def array_like_goes_through_training(model: Converted) -> None:
    """`predict`, `evaluate` and `fit` read an array-like by batches, and never convert it."""
    model.build()
    model.do(f"{OBJECTS('Lazy')}\nmodel = keras.Sequential([{SYMBOL}, rnn])", "build")
    model.do("model.compile(keras.optimizers.SGD(0.0), 'mse', run_eagerly=True)", "compile")
    data, loss = "Lazy(x), Lazy(0 * x[:, 0, :1]), verbose=0", fixed(np.mean(model.reference**2))
    model.expect.right(
        Reading("output", "model.predict(Lazy(x), verbose=0)", fixed(model.reference), "predict"),
        Reading("loss", f"model.evaluate({data})", loss, "evaluate"),
        Reading("loss", f"model.fit({data}).history['loss'][0]", loss, "fit"),
    )
