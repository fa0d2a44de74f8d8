"""Checks that a layer is what it says: its shapes, its dtypes and its config."""

from functools import partial

from rnnconform.adapters import Shape
from rnnconform.space import when
from rnnconform.subjects.layers import DTYPE, LAYERS
from rnnconform.subjects.network import Network
from rnnconform.subjects.network_reference import NetworkReference
from rnnconform.subjects.parts import Code
from rnnconform.subjects.recurrent import NAMED_LAYERS
from rnnconform.suite import conformance
from rnnconform.suites.against_oracle import CALLED, NETWORKS


def declared_shapes(s: Network, reference: NetworkReference) -> list[Shape]:
    outputs = enumerate(reference.first.outputs)
    return [s.declared(s.as_keras(y, i).shape, s.has_time(i)) for i, y in outputs]


def dtypes_of(s: Network) -> list[str]:
    dtypes = [s.dtype] * len(s.reference().first.outputs)
    return [s.outer_dtype, *dtypes[1:]] if "follower" in s.parts else dtypes


@conformance(*NETWORKS, needs=CALLED)
def dtypes(s: Network) -> None:
    s.run()
    real = f"[{s.backend.numpy}(y).dtype.name for y in result['outputs']]"
    s.expect_equal("outputs", real, dtypes_of(s), "dtype")


@conformance(
    LAYERS,
    needs=when(mode="eager", bidirectional="no", dtype=DTYPE.but("float32")),
    unless=[when(data_format="channels_first")],  # where Keras 2 would need a slow convolution
)
def zero_state_dtypes(s: Network) -> None:
    """The layer casts its first state, but people who step a cell themselves do not."""
    s.assemble()
    shape = (s.sizes.rows, s.sizes.steps, *s.step_shape())
    states = f"{s.backend.flatten}({s.keras.zero_state.format(shape=shape, dtype=s.dtype)})"
    real = f"[{s.backend.numpy}(state).dtype.name for state in {states}]"
    s.expect_equal("zero states", real, [s.dtype] * len(s.parts["rnn"].state_shapes), "dtype")


@conformance(*NETWORKS, needs=when(entry="call", mode=("graph", "xla")))
def traced_shapes(s: Network) -> None:
    """A trace knows at least the sizes that its inputs' shapes fix, and knows them rightly."""
    s.run()
    fixed = [[size is not None for size in shape] for shape in declared_shapes(s, s.reference())]
    known = "tuple(size if fixed else None for size, fixed in zip(*pair))"
    shapes = f"[{known} for pair in zip(traced, {fixed})]"
    s.expect_equal("traced outputs", shapes, partial(declared_shapes, s), "shape")


@conformance(*NETWORKS)
def symbolic_outputs(s: Network) -> None:
    s.assemble()
    s.do(f"declared = {s.backend.flatten}(wire(symbols))", "symbolic")
    shapes = "[tuple(y.shape) for y in declared]"
    s.expect_equal(
        "symbolic outputs", shapes, declared_shapes(s, s.reference()), "shape", "symbolic"
    )
    names = "[getattr(y.dtype, 'name', y.dtype) for y in declared]"
    s.expect_equal("symbolic outputs", names, dtypes_of(s), "dtype", "symbolic")


@conformance(*NETWORKS)
def config(s: Network) -> None:
    """Every argument survives `get_config` and `from_config`, in the layers inside too."""
    s.construct()
    s.do("copy = type(rnn).from_config(rnn.get_config())", "config")
    s.expect_equal("name", "copy.name == rnn.name", True, "setting", "config")
    for path, arguments in s.parts["rnn"].settings.items():
        s.do(f"config = copy{path}.get_config()", "config")
        if path.endswith(".cell") and s.case["layer"] in NAMED_LAYERS:  # it names the weights
            s.expect_equal("name", f"config['name'] == rnn{path}.name", True, "setting", "config")
        for name, value in arguments.items():
            got = f"config.get({name!r})"
            if name == "dtype":
                got = f"copy{path}.dtype_policy.name"
            elif isinstance(value, Code):
                got = f"({got} or {{}}).get('config')"
                value = s.value(f"{value}.get_config()")
            elif isinstance(value, tuple):
                got = f"tuple({got} or ())"
            s.expect_equal(name, got, value, "setting", "config")


@conformance(LAYERS, needs=when(layer=("minimal", "custom_stack")))
def custom_objects(s: Network) -> None:
    """A class that nobody registered is found among those given to `from_config`."""
    s.construct()
    s.do(
        "import json, re\n"
        "text = json.dumps(rnn.get_config(), default=dict)\n"
        "text = re.sub('(Custom>)?MinimalCell', 'Unlisted', text)\n"
        "copy = type(rnn).from_config(json.loads(text), custom_objects=dict(Unlisted=MinimalCell))",
        "config",
    )
    s.expect_equal("cell", "'MinimalCell' in str(copy.get_config())", True, "setting", "config")
