"""Baselines, shards and bisection."""

import subprocess

import pytest

KNOWN = "layers,layer=gru,return_sequences,go_backwards,unroll,mask=right,zero_output_for_mask"
FEW = ["--tier=smoke", "--where=suite=raw_ops,wrapper_dropout"]


def test_a_second_fault_does_not_hide_behind_a_known_one(cli, keras_copy):
    cases, quick = [f"--case={KNOWN}", "--case=layers"], "--shrink-seconds=0"
    base = cli("run", *cases, out="base")
    assert base.status == 0
    assert base.run.counts["wrong"]
    baseline = f"--baseline={base.out}/results.json"
    assert cli("run", baseline).status == 0
    keras_copy.plant_in_gru("inputs = inputs * 1.01")
    assert cli("run", *cases, quick, f"--keras-src={keras_copy}").status == 1
    again = cli("run", baseline, quick, f"--keras-src={keras_copy}")
    assert again.status == 1
    assert {result.id for result in again.run.results if result.unexpected} == {KNOWN}
    changes = cli("diff", base.out / "results.json", again.out / "results.json")
    assert changes.status == 1
    assert "Deviate in another way" in changes.text


def test_a_known_fault_is_unexpected_where_the_baseline_passed(cli, keras_copy):
    keras_copy.plant("layers/rnn/rnn.py", "supports_masking = False", "supports_masking = True")
    cli("run", "--case=layers,return_sequences,mask=right", f"--keras-src={keras_copy}", out="base")
    done = cli("run", "--baseline=base/results.json", "-x")
    assert done.status == 1
    assert done.run.findings[0].title == "Recurrent layers do not hand their mask on"
    assert "Fixed" in cli("diff", done.out / "results.json", "base/results.json").text


def test_merged_shards_equal_a_whole_run(cli):
    whole = cli("run", *FEW, out="whole").run
    files = [
        cli("run", *FEW, f"--shard={i}/3", out=f"s{i}").out / "results.json" for i in (1, 2, 3)
    ]
    merged = cli("merge", *files)
    assert merged.status == 0
    assert {r.key: r.outcome for r in merged.run.results} == {
        r.key: r.outcome for r in whole.results
    }
    assert (merged.run.coverage, merged.run.selection) == (whole.coverage, whole.selection)
    for given, words in [(files[:2], "3/3 is missing"), ([*files, files[0]], "given twice")]:
        refused = cli("merge", *given)
        assert refused.status == 2
        assert words in refused.text
    files[2].write_text(files[2].read_text().replace('"seed":0', '"seed":1'))
    assert "differ in" in cli("merge", *files).text


@pytest.fixture
def git(keras_copy):
    """Runs git in the copy of Keras, which has one commit."""

    def git(*words):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", *identity, "-C", str(keras_copy), *words], text=True)

    git("init", "-q")
    (keras_copy.folder / ".gitignore").write_text("__pycache__")
    git("add", "-A")
    git("commit", "-qm", "Start")
    return git


def test_our_own_trouble_marks_no_commit_bad(cli, keras_copy, git):
    keras_copy.plant_in_gru("inputs = inputs * 1.01")
    git("commit", "-qam", "Planted")
    run = cli("run", "--case=layers,layer=gru", "-x", f"--keras-src={keras_copy}").run
    keras_copy.plant_in_gru("open('/dev/full', 'wb', 0).write(b'x')")
    git("commit", "-qam", "Fills the disk")
    done = cli("bisect", run.findings[0].id, f"--keras-src={keras_copy}", "--good=HEAD~2")
    assert done.status == 2
    assert "no fault of Keras" in done.text
    assert "bad commit" not in done.text


def test_bisect_works_on_a_blobless_clone(cli, keras_copy, git, tmp_path):
    keras_copy.plant_in_gru("inputs = inputs * 1.01")
    git("commit", "-qam", "Planted")
    git("config", "uploadpack.allowFilter", "true")
    git("clone", "-q", "--filter=blob:none", keras_copy.folder.as_uri(), str(tmp_path / "thin"))
    run = cli("run", "--case=layers,layer=gru", "-x", "--keras-src=thin").run
    done = cli("bisect", run.findings[0].id, "--keras-src=thin", "--good=HEAD~1")
    assert done.stdout.endswith(" Planted\n"), done.text


def test_bisect_names_the_planted_commit_and_leaves_the_checkout_alone(cli, keras_copy, git):
    git("commit", "-qm", "Before", "--allow-empty")
    keras_copy.plant_in_gru("inputs = inputs * 1.01")
    git("commit", "-qam", "Planted")
    git("commit", "-qm", "After", "--allow-empty")
    (keras_copy.folder / "keras/notes.txt").write_text("mine")
    run = cli(
        "run", "--case=layers,layer=gru", "--shrink-seconds=0", f"--keras-src={keras_copy}"
    ).run
    assert (run.target.commit, run.target.dirty) == (git("rev-parse", "HEAD").strip(), True)
    before = git("status", "--branch", "--porcelain"), git("worktree", "list")
    done = cli("bisect", run.findings[0].id, f"--keras-src={keras_copy}", "--good=HEAD~3")
    assert done.status == 0
    assert f"{git('rev-parse', 'HEAD~1').strip()} Planted" in done.text
    assert (git("status", "--branch", "--porcelain"), git("worktree", "list")) == before
