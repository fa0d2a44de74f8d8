"""`check` of a whole model, on Keras 3.16.0, whose recurrent layers lose their mask."""

import zipfile

import numpy as np
import pytest
from places import ROOT
from planting import plant

import rnnconform
from rnnconform.reports.errors import BadInput

LOST_MASK = "Recurrent layers do not hand their mask on"
SUPPORT = {"PYTHONPATH": str(ROOT / "tests/support")}


@pytest.fixture
def models(setting):
    import models

    models.keras.utils.set_random_seed(0)
    return models


def only(*trials):
    return {"where": [f"trial={','.join(trials)}"]}


def notes_of(run):
    return " ".join(note for result in run.results for note in result.notes)


def failure_of(model, **options):
    with pytest.raises(AssertionError) as raised:
        rnnconform.assert_conforms(model, **options)
    return str(raised.value)


def test_a_known_fault_that_hits_a_saved_model_fails_it(models, cli, tmp_path):
    models.tagger().save(tmp_path / "tagger.keras")
    (tmp_path / "tagger.keras").rename(tmp_path / "Tagger.KERAS")
    before = (tmp_path / "Tagger.KERAS").read_bytes()
    done = cli("check", "Tagger.KERAS", "--on", "3.16.0", "--where", "mode=eager")
    assert done.status == 1
    assert done.text.count(LOST_MASK) == 1
    assert "This is a known fault of Keras" in done.text
    assert "output mask of first (Bidirectional) is missing; its outputs move by" in done.text
    assert "output mask of second (Bidirectional) is missing; its loss is" in done.text
    assert "What to do: Pass the mask" in done.text
    assert done.stdout.endswith("FAILED: on 1 of 1 target\n")
    assert (done.out / "3.16.0/results.json").exists()
    assert (tmp_path / "Tagger.KERAS").read_bytes() == before


def test_a_factory_of_a_model_that_no_fault_touches_passes(cli):
    done = cli("check", "models:classifier", env=SUPPORT)
    assert done.status == 0, done.text
    assert LOST_MASK not in done.text
    assert "Compared with the reference, on inputs of shape (4, 11): reader (GRU)." in done.text
    assert {result.axes["mode"] for result in done.run.results} == {"eager", "graph", "xla"}


@pytest.mark.parametrize("steps", [None, 7])
def test_a_layer_that_drops_the_mask_is_named_as_the_models_own_fault(models, steps):
    text = failure_of(models.classifier([models.Scale(name="scale")], steps), **only("padding"))
    assert "The mask of scale (Scale) is dropped, so padding is read" in text
    assert "The fault is the model's own" in text


def test_rows_that_depend_on_each_other_fail(models):
    text = failure_of(models.forecaster([models.Centre()]), **only("rows"))
    assert "first row among other rows is wrong" in text


def test_a_live_model_is_left_as_it_was(models):
    model = models.forecaster()
    model(np.ones((3, 6, 2), "float32"))
    kept = [*model.weights, *model.layers[0].states]
    before = [variable.numpy() for variable in kept]
    name = models.layers.Dense(1).name
    assert rnnconform.check(model).verdict == "PASSED: nothing unexpected"
    assert all(map(np.array_equal, before, [variable.numpy() for variable in kept]))
    assert model.predict_function is None
    assert models.layers.Dense(1).name != name


@pytest.mark.parametrize(
    ("make", "trial", "function", "old", "new", "words"),
    [
        ("with_own_cell", "layers", "RNN.inner_loop", "=self.go_backwards", "=True", "of leaky"),
        ("forecaster", "stateful", "RNN.call", "self_state.assign(state)", "pass", "stored state"),
        ("forecaster", "stateful", "RNN.reset_state", "zeros_like", "ones_like", "after a reset"),
        ("forecaster", "saved", "LSTM.get_config", "self.activation", "ops.relu", "loaded copy"),
    ],
)
def test_a_planted_fault_is_found(models, monkeypatch, make, trial, function, old, new, words):
    model = getattr(models, make)()
    rnnconform.assert_conforms(model, **only(trial))
    plant(monkeypatch, f"keras.layers.{function}", old, new.replace("ops.", "activations."))
    assert words in failure_of(model, **only(trial))


def test_a_model_that_differs_once_it_is_compiled_fails(models):
    class Counting(models.layers.Layer):
        def call(self, x):
            return x + float(hasattr(x, "numpy"))

    text = failure_of(models.forecaster([Counting()]), **only("compiled", "predict"))
    for name in "output in graph mode", "output in xla mode", "prediction":
        assert f"{name} is wrong" in text


def test_a_chaotic_model_passes_and_a_small_fault_in_its_last_step_does_not(models, monkeypatch):
    model = models.chaotic()
    run = rnnconform.check(model, **only("layers", "predict"))
    assert run.status == 0
    assert "amplifies rounding" in notes_of(run)
    last = "output = last_output"
    plant(monkeypatch, "keras.layers.RNN.call", last, f"{last} * 1.001")
    assert "output of wild (LSTM) is wrong" in failure_of(model, **only("layers"))


def test_a_shared_layer_in_a_subclassed_model_is_compared(models):
    model, x = models.Subclassed(), np.random.default_rng(0).normal(size=(2, 3, 5, 2))
    with pytest.raises(BadInput, match="does not declare its inputs"):
        rnnconform.check(model)
    run = rnnconform.check(model, inputs={"right": x[0], "left": x[1]}, **only("layers", "rows"))
    assert run.status == 0
    assert "shared (GRU)" in notes_of(run)


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.ones((2, 3, 4), "int32"), r"wrong shape.*words int32\(None, None\).*int32\(2, 3, 4\)"),
        (np.full((2, 3), 0.5), r"wrong dtype.*words int32.*float64"),
        (np.full((2, 3), 50), "ids from 50 to 50, and the Embedding .* takes 0 to 49"),
        (np.array([{}], object), "no array of numbers"),
    ],
)
def test_wrong_inputs_are_refused_with_both_sides(models, tmp_path, array, words):
    np.save(tmp_path / "batch.npy", array)
    with pytest.raises(BadInput, match=words):
        rnnconform.check(models.classifier(), inputs=tmp_path / "batch.npy")


def test_exports_of_a_model_are_run_in_their_own_runtimes(models):
    options = only("export") | {"export": "saved_model,ONNX,litert"}
    run = rnnconform.check(models.forecaster(), **options)
    assert {result.axes["format"]: result.outcome for result in run.results} == {
        "saved_model": "pass",
        "onnx": "wrong",
        "litert": "pass",
    }
    assert {finding.title for finding in run.findings if finding.known and finding.unexpected} == {
        "An ONNX file of a stateful model forgets its state"
    }
    text = failure_of(models.classifier(), **only("export"), export="litert")
    assert "A LiteRT file with a loop does not run in LiteRT's own interpreter" in text
    assert "What to do: " in text


def test_a_file_that_was_exported_from_other_weights_fails(models, tmp_path):
    model, path = models.classifier(), tmp_path / "model.onnx"
    model(np.ones((1, 3)))
    model.export(path, "onnx", verbose=False)
    rnnconform.assert_conforms(model, exported=path, **only("exported"))
    model.set_weights([1.01 * weight for weight in model.get_weights()])
    assert "output in onnx is wrong" in failure_of(model, exported=path, **only("exported"))


def test_a_model_with_no_recurrent_layer_is_refused(models):
    with pytest.raises(BadInput, match="has no recurrent layer"):
        rnnconform.check(models.keras.Sequential([models.keras.Input((2,)), models.Scale()]))


def test_a_missing_class_is_named_and_an_import_supplies_it(models, cli, tmp_path):
    models.with_own_cell().save(tmp_path / "own.keras")
    with zipfile.ZipFile(tmp_path / "own.keras") as old:
        parts = {name: old.read(name) for name in old.namelist()}
    parts["config.json"] = parts["config.json"].replace(b'"module": "models"', b'"module": null')
    with zipfile.ZipFile(tmp_path / "own.keras", "w") as new:  # as a script would have saved it
        for name, content in parts.items():
            new.writestr(name, content)
    refused = cli("check", "own.keras")
    assert refused.status == 2
    assert "own.keras needs LeakyCell" in refused.text
    assert "--import" in refused.text
    done = cli("check", "own.keras", "--import", "models", "--case", "own_model", env=SUPPORT)
    assert done.status == 0, done.text


def test_a_damaged_file_and_stored_code_are_refused(models, setting, tmp_path):
    from rnnconform.suites.own_model import files
    from rnnconform.suites.own_model.tools import Tools

    path = tmp_path / "model.h5"
    models.classifier([models.layers.Lambda(lambda x: x)]).save(path)
    with pytest.raises(BadInput, match="code of a Python lambda"):
        files.load_model(path, files.stored_config(path), Tools(setting), [])
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(BadInput, match="is damaged"):
        files.stored_config(path)


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("latest", "names no release"),
        ("3.16.0:mxnet", "unknown backend"),
        ("3.1.99", "cannot fetch keras==3.1.99"),
    ],
)
def test_a_target_that_cannot_be_had_exits_2(cli, target, words):
    done = cli("run", "--on", target, env={"PIP_NO_INDEX": "1", "UV_OFFLINE": "1"})
    assert done.status == 2
    assert words in done.text
