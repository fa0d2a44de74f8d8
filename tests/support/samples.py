"""Small made-up runs, for the tests of the reports."""

from rnnconform.reports.results import Extent, Finding, Result, Run, Symptom, Target

MARKUP = (
    "<img src=x onerror=alert(1)></script>]]> **bold** [a](b) `c` | @all http://a.b \x1b\n::error::"
)


def result(name, outcome="pass", **axes):
    shared = {"suite": "layers", "mode": "eager", "model": "functional", "keras_tensors": True}
    return Result(f"layers,{name}", "outputs", shared | axes, outcome, 0.1)


def sample(version, title=None, unexpected=False):
    """With a title, masking is wrong, and once shares a case with unroll and once with stateful."""
    results = [result("unroll", unroll=True), result("gru", layer="gru")]
    outcome = "wrong" if title else "pass"
    masked = [
        result("mask,unroll", outcome, mask="right", unroll=True),
        result("mask,stateful", outcome, mask="right", stateful=True, mode="xla"),
    ]
    run = Run(1, Target("keras", version, "tensorflow"), results + masked, [], complete=True)
    if title:
        symptom = Symptom("call", "values", "output", message=title, got="0.25", expected="0.75")
        symptom.errors = [[0.0, 0.5], [0.0, 0.0]]
        for each in masked:
            each.symptoms, each.unexpected, each.known = [symptom], unexpected, [title]
        keys, needs = [each.key for each in masked], {"mask": ["right"]}
        finding = Finding(
            "0a", title, "wrong", "outputs", masked[0].id, needs, symptom, keys, unexpected
        )
        finding.reason, finding.script = title, f"print({title!r})\n"
        finding.known, run.findings = True, [finding]
        holds = {"layer": ["gru"], "mode": ["eager", "xla"]}
        needs = {"mask": ["right", "left"]}
        run.extents = [Extent(title, masked[0].id, masked[0].axes, needs, holds, "wrong")]
    return run
