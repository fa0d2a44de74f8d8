"""Checks that a layer is what it says it is: its shapes, its dtypes and its config."""

from typing import Any

from rnnconform.case.blueprint import Blueprint
from rnnconform.define import conformance, when
from rnnconform.suites.layers.axes import NAMED_LAYERS, LayerCase
from rnnconform.suites.layers.blueprints import given_arguments
from rnnconform.suites.layers.checks.against_oracle import CALLED
from rnnconform.suites.layers.reference import Reference
from rnnconform.suites.layers.subject import CELLS, Network
from rnnconform.suites.layers.suite import CHANNELS_FIRST, LAYERS
from rnnconform.targets.backend import Shape


def declared_shapes(model: Network, reference: Reference) -> list[Shape]:
    """The shape of each output, as far as the shapes of the model's inputs fix it."""
    outputs = enumerate(reference.first.outputs)
    return [model.declared(y.shape, model.has_time(i)) for i, y in outputs]


def declared_dtypes(model: Network) -> list[str]:
    """The dtype of each output, which is what its own layer computes in."""
    dtypes = [model.dtype] * model.output_count
    if "follower" in model.layout.blueprints:
        dtypes[0] = model.outer_dtype
    return dtypes


@conformance(LAYERS, needs=CALLED)
def dtypes(model: Network) -> None:
    """Each output has the dtype that its layer's policy computes in."""
    model.run()
    real = f"[{model.backend.numpy}(y).dtype.name for y in result['outputs']]"
    model.expect.equal("outputs", real, declared_dtypes(model), "dtype")


@conformance(
    LAYERS,
    needs=when(mode="eager", bidirectional="no", dtype=LayerCase.dtype.but("float32")),
    unless=[CHANNELS_FIRST],  # where Keras 2 would need a slow convolution
)
def zero_state_dtypes(model: Network) -> None:
    """`get_initial_state` gives states in the layer's dtype, for those who step a cell by hand."""
    model.assemble()
    shape = (model.sizes.rows, model.sizes.steps, *model.step_shape())
    states = model.keras.zero_state.format(shape=shape, dtype=model.dtype)
    real = f"[{model.backend.numpy}(s).dtype.name for s in {model.backend.flatten}({states})]"
    model.expect.equal("zero states", real, [model.dtype] * len(model.layout.state_shapes), "dtype")


@conformance(LAYERS, needs=when(CALLED, mode=("graph", "xla")), reads=["shapes"])
def traced_shapes(model: Network) -> None:
    """A trace knows at least the sizes that its inputs' shapes fix, and knows them rightly."""
    model.run()
    shapes = declared_shapes(model, model.reference)
    is_fixed = [[size is not None for size in shape] for shape in shapes]
    known = "tuple(size if fixed else None for size, fixed in zip(*pair))"
    model.expect.equal(
        "traced outputs",
        f"[{known} for pair in zip(traced, {is_fixed})]",
        lambda reference: declared_shapes(model, reference),
        "shape",
    )


@conformance(LAYERS)
def symbolic_outputs(model: Network) -> None:
    """On symbolic inputs, the layers declare the shapes and dtypes that they really give."""
    model.assemble()
    model.do(f"declared = {model.backend.flatten}(wire(symbols))", "symbolic")
    shapes, expected = "[tuple(y.shape) for y in declared]", declared_shapes(model, model.reference)
    model.expect.equal("symbolic outputs", shapes, expected, "shape", "symbolic")
    names = "[getattr(y.dtype, 'name', y.dtype) for y in declared]"
    model.expect.equal("symbolic outputs", names, declared_dtypes(model), "dtype", "symbolic")


@conformance(LAYERS)
def config(model: Network) -> None:
    """Every argument survives `get_config` and `from_config`, in the layers inside too."""

    def expect_kept(name: str, expression: str, value: Any) -> None:
        model.expect.equal(name, expression, value, "setting", "config")

    model.construct()
    model.do("copy = type(rnn).from_config(rnn.get_config())", "config")
    expect_kept("name", "copy.name == rnn.name", True)
    for path, arguments in given_arguments(model.rnn):
        model.do(f"config = copy{path}.get_config()", "config")
        if path.endswith(".cell") and model.case.layer in NAMED_LAYERS:  # it names the weights
            expect_kept("name", f"config['name'] == rnn{path}.name", True)
        for name, value in arguments.items():
            stored = f"config.get({name!r})"
            if name == "dtype":
                expect_kept(name, f"copy{path}.dtype_policy.name", value)
            elif isinstance(value, Blueprint):
                own_config = model.value(f"{value}.get_config()")
                expect_kept(name, f"({stored} or {{}}).get('config')", own_config)
            elif isinstance(value, tuple):
                expect_kept(name, f"tuple({stored} or ())", value)
            else:
                expect_kept(name, stored, value)


@conformance(LAYERS, needs=when(layer=("minimal", "custom_stack")))
def custom_objects(model: Network) -> None:
    """`from_config` finds a class that nobody registered among the `custom_objects` it is given."""
    model.construct()
    model.do(
        f"{CELLS('copy_with_unlisted_cell')}\ncopy = copy_with_unlisted_cell(rnn, MinimalCell)",
        "config",
    )
    model.expect.equal("cell", "'MinimalCell' in str(copy.get_config())", True, "setting", "config")
