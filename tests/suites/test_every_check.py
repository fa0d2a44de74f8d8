"""Each check passes on the installed Keras, and fails once a fault of its kind is planted."""

from typing import NamedTuple

import pytest
from planting import plant

from rnnconform.define.registry import suite_of, suites
from rnnconform.plan.solver import simplest_case

RNN, CELL = "keras.layers.RNN", "keras.layers.SimpleRNNCell"
OURS = "rnnconform.reference_impl.layers"
MASKED = "layers,mask=right,mask_source=argument"
LAST = "output = last_output"


class Fault(NamedTuple):
    case: str
    function: str
    old: str
    new: str


ON_KERAS_3 = {
    "initial_weights": Fault(
        "layers,layer=lstm", "keras.layers.LSTMCell.build", "if self.unit_forget_bias", "if False"
    ),
    "outputs": Fault("layers", f"{CELL}.call", "h = ops.add(h, self.bias)", "pass"),
    "final_states": Fault(
        "layers,layer=lstm,return_state", f"{RNN}.call", "output, *states", "output, *states[::-1]"
    ),
    "output_mask": Fault(
        MASKED, f"{RNN}.call", LAST, f"{LAST}; output._keras_mask = ops.any(mask, 1)"
    ),
    "gradients": Fault(
        "layers", f"{CELL}.call", "matmul(prev_output,", "matmul(ops.stop_gradient(prev_output),"
    ),
    "regularization": Fault(
        "layers,regularizers", f"{CELL}.build", "=self.bias_regularizer", "=self.kernel_regularizer"
    ),
    "carried_state": Fault("layers,stateful", f"{RNN}.reset_state", "zeros_like", "ones_like"),
    "cell_alone": Fault(
        "layers,layer=simple_cell", f"{CELL}.get_initial_state", "ops.zeros", "ops.ones"
    ),
    "another_shape": Fault(
        "layers,unknown=time,second_call",
        f"{RNN}.call",
        "sequences=sequences,",
        "sequences=sequences[:, :4],",
    ),
    "predict": Fault(
        "layers,entry=predict,dropout=both",
        "keras.Model.predict_step",
        "training=False",
        "training=True",
    ),
    "evaluate": Fault(
        "layers,entry=evaluate,dropout=both",
        "keras.Model.test_step",
        "training=False",
        "training=True",
    ),
    "fit": Fault(
        "layers,entry=fit,constraints", f"{CELL}.build", "=self.kernel_constraint", "=None"
    ),
    "state_outlasts_the_batch": Fault(
        "layers,entry=predict,stateful", f"{RNN}.call", "self_state.assign(state)", "pass"
    ),
    "training_loop": Fault(
        "layers,entry=loop", f"{CELL}.build", 'name="bias",', 'name="bias", trainable=False,'
    ),
    "saved_model": Fault(
        "layers,mode=graph,entry=export", f"{CELL}.call", "h = ops.add(h, self.bias)", "pass"
    ),
    "dtypes": Fault(
        "layers,dtype=mixed_float16",
        f"{RNN}.call",
        "last_output, self.compute_dtype",
        "last_output, 'float32'",
    ),
    "zero_state_dtypes": Fault(
        "layers,dtype=float16", f"{CELL}.get_initial_state", "self.compute_dtype", "None"
    ),
    "traced_shapes": Fault(
        "layers,mode=graph",
        f"{RNN}.call",
        LAST,
        "output = __import__('tensorflow').raw_ops.PlaceholderWithDefault("
        "input=last_output, shape=[None, None])",
    ),
    "symbolic_outputs": Fault(
        "layers,return_sequences",
        f"{RNN}.compute_output_shape",
        "length = sequences_shape[1]",
        "length = None",
    ),
    "config": Fault(
        "layers,layer=simple_cell,unroll", f"{RNN}.get_config", '"unroll": self.unroll,', ""
    ),
    "custom_objects": Fault(
        "layers,layer=minimal", f"{RNN}.from_config", ", custom_objects=custom_objects", ""
    ),
    "padding_changes_nothing": Fault(MASKED, f"{RNN}.inner_loop", "mask=mask", "mask=None"),
    "rows_are_independent": Fault(
        "layers", f"{RNN}.call", LAST, f"{LAST} - ops.mean(last_output, 0)"
    ),
    "split_equals_whole": Fault(
        "layers,stateful", f"{RNN}.call", "self_state.assign(state)", "pass"
    ),
    "unrolled_equals_looped": Fault(
        "layers,go_backwards,unroll",
        f"{RNN}.inner_loop",
        "=self.go_backwards",
        "=self.go_backwards and not self.unroll",
    ),
    "a_nan_stays_in_its_row": Fault(
        "ranges,range=zeros",
        f"{CELL}.call",
        "sequence, self.kernel",
        "ops.nan_to_num(sequence), self.kernel",
    ),
    "arrays_are_taken": Fault(
        "spelling,inputs_as=arrays",
        "keras.layers.Layer.__call__",
        "and self._convert_input_args",
        "and False",
    ),
    "default_initializers": Fault(
        "spelling", f"{CELL}.build", "=self.recurrent_initializer", "=self.kernel_initializer"
    ),
    "outputs_in_turn": Fault(
        "history,stateful,history=nan", f"{RNN}.reset_state", "ops.zeros_like(v.value)", "v * 0"
    ),
    "masks_in_turn": Fault(
        "history,history=masked",
        f"{RNN}.call",
        LAST,
        f"{LAST}; output._keras_mask = vars(self).setdefault('kept', mask)",
    ),
    "predictions": Fault(
        "training",
        "keras.Model.predict",
        "output.append(batch_output)",
        "output.insert(0, batch_output)",
    ),
    "logged_losses": Fault(
        "training,entry=evaluate,sample_weight=rows",
        "keras.Model.test_step",
        "y_pred=y_pred, sample_weight=sample_weight",
        "y_pred=y_pred, sample_weight=None",
    ),
    "logged_metrics": Fault(
        "training,entry=evaluate,sample_weight=rows,metrics",
        "keras.Model.compute_metrics",
        "y_pred, sample_weight)",
        "y_pred, None)",
    ),
    "weights_afterwards": Fault(
        "training,entry=fit", f"{CELL}.build", 'name="bias",', 'name="bias", trainable=False,'
    ),
    "states_afterwards": Fault(
        "training,stateful", f"{RNN}.call", "self_state.assign(state)", "pass"
    ),
    "second_derivatives": Fault(
        "derivatives",
        f"{CELL}.call",
        "matmul(prev_output,",
        "matmul(ops.stop_gradient(prev_output),",
    ),
    "row_gradients": Fault(
        "derivatives,derivative=per_row",
        f"{RNN}.call",
        LAST,
        f"{LAST} + ops.flip(last_output - ops.stop_gradient(last_output), 0)",
    ),
    "dropout_draws_are_independent": Fault(
        "dropout,layer=lstm,dropout=both", "keras.layers.LSTMCell.call", "dp_mask[1]", "dp_mask[0]"
    ),
    "exported_outputs": Fault(
        "exports,format=litert,signature=given", f"{CELL}.call", "h = ops.add(h, self.bias)", "pass"
    ),
    "exported_second_call": Fault(
        "exports,stateful", f"{RNN}.call", "self_state.assign(state)", "pass"
    ),
    "exported_other_shape": Fault(
        "exports,format=onnx,unknown=time",
        f"{RNN}.call",
        "sequences=sequences,",
        "sequences=sequences[:, :4],",
    ),
    "exported_keeps_its_batch_size": Fault(
        "exports,signature=given,stateful",
        "keras.src.export.export_utils.make_tf_tensor_spec",
        "shape = input_spec.shape",
        "shape = (None, *input_spec.shape[1:])",
    ),
    # The layout of a weight changes, so a model still survives its own round trip.
    "computes_the_same": Fault(
        "stored_models,layer=lstm",
        "keras.layers.Layer.load_own_variables",
        'store[f"{i}"]',
        'store[f"{i}"][()][..., ::-1]',
    ),
    "dropout_masks": Fault(
        "dropout", f"{CELL}._create_dropout_mask", "rate=dropout_rate", "rate=dropout_rate / 2"
    ),
    "dropout_is_new_each_call": Fault(
        "dropout", f"{CELL}.reset_dropout_mask", "self._dropout_mask = None", "pass"
    ),
    "dropout_ends_with_training": Fault(
        "dropout", f"{CELL}.call", "if training and dp_mask", "if dp_mask"
    ),
    "dropout_follows_its_seed": Fault(
        "dropout,seed", f"{CELL}._create_dropout_mask", "seed=self.seed_generator", "seed=None"
    ),
    "dropout_is_new_each_step": Fault(
        "wrapper_dropout,dropped=state",
        f"{OURS}.DropoutWrapper._dropped",
        "if self.variational_recurrent else {}",
        "",
    ),
    "wrong_call_is_refused": Fault(
        "misuse,misuse=one_row,stateful",
        f"{RNN}.call",
        "{actual_batch_size}",
        "{actual_batch_siez}",
    ),
    "wrong_argument_is_refused": Fault(
        "misuse,misuse=stateful_unknown_batch", f"{RNN}.build", "raise ValueError", "raise KeyError"
    ),
    "composites::outputs": Fault(
        "composites,values=extension_type,go_backwards",
        f"{OURS}.scan.Scan._at",
        "if backwards",
        "if False",
    ),
    "composites::gradients": Fault(
        "composites,values=nested",
        f"{OURS}.timeline._swap",
        "tf.transpose(tensor,",
        "tf.transpose(tensor / 2 + tf.stop_gradient(tensor) / 2,",
    ),
    "composites::carried_state": Fault(
        "composites,stateful", f"{OURS}.rnn.Memory.store", "variable.assign(part)", "variable"
    ),
    **{
        f"composites::{entry}": Fault(
            f"composites,values=ragged,entry={entry},go_backwards",
            f"{OURS}.scan.Scan._at",
            "if backwards",
            "if False",
        )
        for entry in ("predict", "evaluate", "fit")
    },
    "composites::saved_model": Fault(
        "composites,mode=graph,values=ragged,entry=export,go_backwards",
        f"{OURS}.scan.Scan._at",
        "if backwards",
        "if False",
    ),
    "converts_to_the_layers_dtype": Fault(
        "conversions",
        f"{OURS}.cells.cast",
        "map_leaves(cast_leaf,",
        "map_leaves(lambda x: cast_leaf(tf.cast(x, 'float32')),",
    ),
    "failed_conversion_is_reported": Fault(
        "conversions,use=raising",
        f"{OURS}.structure.split",
        "tf.convert_to_tensor(value,",
        "tf.convert_to_tensor(getattr(value, 'array', value),",
    ),
    "wrapped_variable_keeps_its_gradient": Fault(
        "conversions,use=variable",
        f"{OURS}.structure.split",
        "tf.convert_to_tensor(value,",
        "tf.convert_to_tensor(tf.convert_to_tensor(value).numpy(),",
    ),
    "raw_ops::outputs": Fault(
        "raw_ops", "keras.KerasTensor.__rsub__", "(other, self)", "(self, other)"
    ),
    "op_is_refused": Fault(
        "raw_ops,api=tf,op=twice,expects=refusal",
        "keras.KerasTensor.__tf_tensor__",
        "raise ValueError",
        "raise TypeError",
    ),
}
ON_KERAS_2 = {
    "symbolic_type_passes_through": Fault(
        "conversions,use=through_layers,rnn=stock",
        "tf_keras.src.engine.functional.Functional._run_internal_graph",
        "outputs = node.layer(*args, **kwargs)",
        "outputs = tf.convert_to_tensor(node.layer(*args, **kwargs))",
    ),
    "symbolic_type_reaches_the_loss": Fault(
        "conversions,use=into_loss,rnn=stock",
        "tf_keras.losses.Loss.__call__",
        "call_fn(y_true, y_pred)",
        "call_fn(y_true, tf.convert_to_tensor(y_pred))",
    ),
    "symbolic_type_is_symbolic_only_in_a_graph": Fault(
        "conversions,use=only_in_graph,rnn=stock",
        "tf_keras.src.utils.tf_utils.is_symbolic_tensor",
        "return is_symbolic_tensor(tensor)",
        "return True",
    ),
    "array_like_goes_through_training": Fault(
        "conversions,use=array_like,rnn=stock",
        "tf_keras.src.engine.data_adapter.GenericArrayLikeDataAdapter.slice_inputs",
        "ind.numpy()",
        "ind.numpy()[::-1]",
    ),
    "ops_become_layers": Fault(
        "raw_ops,api=tf",
        "tf_keras.src.layers.core.tf_op_layer.KerasOpDispatcher.handle",
        "TFOpLambda(op)",
        "type('Op', (TFOpLambda,), {})(op)",
    ),
}


@pytest.mark.parametrize("name", [*ON_KERAS_3, *ON_KERAS_2])
def test_a_check_fails_on_a_fault_of_its_kind(name, results_of, setting, monkeypatch):
    faults = ON_KERAS_3 if setting.framework.keras.generation == 3 else ON_KERAS_2
    if name not in faults:
        pytest.skip("this fault is planted in the other generation of Keras")
    fault, check = faults[name], name.rpartition("::")[2]
    assert results_of(fault.case, check)[check].outcome == "pass"
    plant(monkeypatch, fault.function, fault.old, fault.new)
    assert results_of(fault.case, check)[check].outcome in ("wrong", "error")


def test_every_check_has_a_planted_fault():
    planted = {
        suite_of(fault.case).check_named(name.rpartition("::")[2]).statement
        for name, fault in (ON_KERAS_3 | ON_KERAS_2).items()
    }
    checks = [check for suite in suites().values() for check in suite.checks]
    assert [check.name for check in checks if check.statement not in planted] == []


@pytest.mark.parametrize("suite", suites().values(), ids=lambda suite: suite.name)
def test_every_check_applies_to_some_case(suite):
    idle = [c.name for c in suite.checks if not simplest_case(suite.space, c.needs, c.unless)]
    assert idle == []
