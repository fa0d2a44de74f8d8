"""Whole runs in which a known fault stands beside another fault, or is mended."""

import pytest

LAYERS = ("rnn", "bidirectional", "time_distributed")
HIDDEN = [
    "--case=layers,return_sequences,go_backwards,mask=right,follows=rnn",
    "--case=layers,bidirectional=concat,return_state,stateful",
    "--case=layers,entry=evaluate,return_sequences,mask=right,loss=per_sequence",
]


def test_whoever_mends_the_lost_mask_is_not_blamed_for_what_it_hid(cli, keras_copy):
    assert cli("run", *HIDDEN, out="base").status == 0
    for name in LAYERS:
        keras_copy.plant(f"layers/rnn/{name}.py", "masking = False", "masking = True")
    gated = cli("run", "--baseline=base/results.json", f"--keras-src={keras_copy}")
    assert gated.status == 0, gated.text
    assert {finding.title for finding in gated.run.findings} == {
        "Under go_backwards, the output mask is not reversed with the output",
        "A stateful Bidirectional cannot return its state",
        "A mask over steps is multiplied into a loss for each sequence",
    }
    assert cli("diff", "base/results.json", gated.out / "results.json").status == 0
    assert "Fixed since the baseline: 1 fault\n  Recurrent layers do not hand" in gated.text
    back = cli("diff", gated.out / "results.json", "base/results.json").text
    assert "Not fixed, only hidden by another fault: 3" in back
    assert "Fixed" not in back


def test_a_frozen_plain_layer_is_tried_outside_the_fault_of_wrapped_ones(cli):
    planned = [line for line in cli("plan").text.splitlines() if "trainable=false" in line]
    unwrapped = [line for line in planned if "bidirectional" not in line]
    assert any("layer=gru," in line for line in unwrapped)
    assert any("layer=lstm," in line for line in unwrapped)
    assert any(line.startswith("layers") and "layer=" not in line for line in unwrapped)


@pytest.mark.parametrize(("version", "is_trusted"), [("3.16.0", False), ("3.17.0", True)])
def test_what_is_excused_on_an_unmeasured_release_is_listed_apart(
    cli, keras_copy, version, is_trusted
):
    keras_copy.plant("version.py", '"3.16.0"', f'"{version}"')
    done = cli("run", "--case=layers,initial_state,mask=right", f"--keras-src={keras_copy}")
    assert done.status == 0
    for text in done.text, (done.out / "summary.md").read_text():
        assert ("Excused on trust: 1 known fault. Keras 3.17.0 is newer" in text) == is_trusted


def test_a_finding_says_what_keras_promised(cli):
    cases = [
        "layers,return_sequences,mask=right,layer=gru,implementation=1",
        "misuse,misuse=long_mask,unroll",
    ]
    done = cli("run", *(f"--case={case}" for case in cases))
    text = " ".join(done.text.split())
    assert "2 known faults" in text
    assert "missing refusal A mask longer than the input is accepted" in text
    assert "never promised not promised A config loses implementation" in text
    assert {result.outcome for result in done.run.results if "misuse" in result.id} == {"wrong"}
    assert "keras-team/keras#23235" in [finding.source for finding in done.run.findings]
