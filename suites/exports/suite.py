"""The axes of the `exports` suite, how its cases are exported, and what each tier covers."""

from dataclasses import replace

from rnnconform.case.compare import TOLERANCES
from rnnconform.case.reading import Reading
from rnnconform.case.subject import once
from rnnconform.define import Axis, Goal, Invalid, Space, Suite, flag, when
from rnnconform.define.modes import on_keras_2, on_torch
from rnnconform.reference_impl.oracle.network import Batch
from rnnconform.suites.exports import formats
from rnnconform.suites.exports.formats import FORMATS, RUNTIMES
from rnnconform.suites.layers import LAYERS
from rnnconform.suites.layers.axes import LayerCase
from rnnconform.suites.layers.constraints import CONSTRAINTS
from rnnconform.suites.layers.scenario import SIZES, Sizes
from rnnconform.suites.layers.subject import Arrays, Network

QUANTIZED = ("dynamic_range", "int8")


class ExportCase(LayerCase):
    """A model that is exported, and then called in the runtime of its format."""

    mode = LayerCase.mode.having()
    model = LayerCase.model
    keras_tensors = LayerCase.keras_tensors.having()
    values = LayerCase.values
    format = Axis(tuple(FORMATS), costs=dict.fromkeys(FORMATS, 6))
    signature = Axis(("default", "given"))
    quantization = Axis(("none", *QUANTIZED), when(format="litert"))
    layer = LayerCase.layer.having("simple", "gru", "lstm", "stack", "custom", "conv1d")
    bidirectional = LayerCase.bidirectional.having("no", "concat")
    return_sequences = flag()
    return_state = flag()
    go_backwards = flag(when(bidirectional="no"))
    unroll = flag()
    stateful = flag()
    initial_state = flag(when(stateful=False, quantization=("none", None)))
    mask = LayerCase.mask.having("none", "right", "left")
    mask_source = LayerCase.mask_source.having("masking", "embedding", "argument")
    sizes = LayerCase.sizes.having()
    unknown = LayerCase.unknown


EXPORT_CONSTRAINTS = [
    *CONSTRAINTS,
    *formats.format_constraints(),
    Invalid("Keras 2's export takes no signature", when(signature="given"), on_keras_2),
    Invalid(
        "a subclassed model's default signature has the length of its first call",
        when(model="subclass", signature="default", unknown=("time", "both")),
    ),
    Invalid(
        "a subclassed model's default signature has one dtype for all inputs",
        when(model="subclass", signature="default", mask_source="argument"),
    ),
    Invalid(
        "a subclassed model's default signature takes ids as floats, and calibration does not",
        when(model="subclass", signature="default", mask_source="embedding", quantization="int8"),
    ),
    Invalid(
        "calibration starts each sample from zero states, so it cannot measure a carried one",
        when(quantization="int8", stateful=True),
    ),
    Invalid(
        "Keras's docs ask for a fixed length on torch",
        when(format="onnx", unknown=("time", "both")),
        on_torch,
    ),
    Invalid(
        "calibration takes one input here", when(quantization=QUANTIZED, mask_source="argument")
    ),
]


class Exported(Network[ExportCase]):
    """After `export`, the program's `serve` calls the file in its runtime."""

    def choose_sizes(self) -> Sizes:
        if self.case.quantization not in QUANTIZED:
            return SIZES["distinct"]
        self.tolerance = TOLERANCES["bfloat16"]  # which has as many bits
        return replace(SIZES["distinct"], units=33)  # LiteRT leaves a small weight as it is

    @once
    def export(self) -> None:
        """Exports as Keras's docs say, and opens the file."""
        case = self.case
        self.build()
        if case.model == "subclass":
            self.do("model.built = False")  # so that its first call records its input's shape
        self.do(f"model({self.packed('inputs')})")
        if case.stateful and case.layer != "stack":  # which Keras 3 cannot reset
            self.reset()
        else:
            self.rewind()
        given = formats.export_arguments(case.format, self.keras.generation)
        arguments = ["path", *(f"{name}={value!r}" for name, value in given.items())]
        if case.signature == "given":
            specs = [
                f"keras.InputSpec({dtype!r}, {shape})" for shape, dtype in self.declared_inputs
            ]
            self.do(f"specs = [{', '.join(specs)}]")
            arguments.append(f"input_signature=[{self.packed('specs')}]")
        if case.quantization in QUANTIZED:
            arguments.append("optimizations=[tf.lite.Optimize.DEFAULT]")
        if case.quantization == "int8":
            arguments.append("representative_dataset=lambda: [inputs_arrays]")
        self.do("import tempfile\nfolder = tempfile.TemporaryDirectory()")
        self.do("scope.callback(folder.cleanup)")
        self.do(f"path = folder.name + '/{FORMATS[case.format].file}'")
        with formats.telling_the_converter_apart():
            self.do(f"model.export({', '.join(arguments)})", "export")
        self.do(f"{RUNTIMES(f'open_{case.format}')}\nserve = open_{case.format}(path)", "runtime")
        self.do("first = serve(inputs_arrays)", "runtime")

    def served(self, name: str, data: Batch, expected: Arrays) -> list[Reading]:
        """The outputs of one more call of the file."""
        self.program.bind(f"{name}_arrays", self.arrays(data))
        self.do(f"{name} = serve({name}_arrays)", "runtime")
        return self.outputs_in(name, expected, "runtime")


SPACE = Space("exports", ExportCase, EXPORT_CONSTRAINTS)
# Each export costs as much as ten eager cases, so gate leaves some values to `full`.
USUAL = when(
    layer=("gru", "lstm"),
    mask=("none", "right"),
    mask_source=("masking", "embedding"),
    unknown=("none", "both"),
)
EXPORTS = Suite(
    SPACE,
    Exported,
    goals={
        "smoke": [Goal(1, ("format",), when(format="saved_model"))],
        "gate": [
            *(Goal(2, ("format", axis.name), USUAL) for axis in SPACE.axes),
            Goal(1, ("layer",)),
        ],
        "full": [Goal(2), *(Goal(3, ("format", "layer", axis.name)) for axis in SPACE.axes)],
    },
    weak=[when(quantization=QUANTIZED)],
)
EXPORTS.borrow(LAYERS)
