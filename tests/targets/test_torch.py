"""What only torch can get wrong. `tox run -e tests-torch` runs these, and CI does not."""

from importlib.util import find_spec

import pytest

pytestmark = pytest.mark.skipif(not find_spec("torch"), reason="needs torch")


def test_graph_mode_passes_only_if_the_layer_was_compiled(cli, keras_copy):
    words = [
        "run",
        "--backend=torch",
        "--case=layers,mode=graph",
        "-x",
        f"--keras-src={keras_copy}",
    ]
    assert cli(*words).status == 0
    loop = "    def inner_loop(self"
    disabled = f"    @__import__('torch').compiler.disable\n{loop}"
    keras_copy.plant("layers/rnn/rnn.py", loop, disabled)
    done = cli(*words)
    assert done.status == 1
    assert "the layer ran in eager mode, not in graph" in done.text


def test_the_quick_compiler_shows_a_fault_of_what_the_backward_pass_keeps(cli):
    case = "--case=layers,mode=graph,stateful,sizes=smallest"
    done = cli("run", "--backend=torch", case, "--shrink-seconds=0")
    titles = [finding.title for finding in done.run.findings]
    assert titles == ["Under torch.compile, a stateful layer has no gradient"]
