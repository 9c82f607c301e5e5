"""Calls without a kernel run in ONNX Runtime."""

import numpy as np
import onnx
import pytest

import reflir
from onnx_cases import assert_close, loaded, model_of, run_in_onnxruntime
from reflir.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::reflir.UnsupportedOperatorWarning")
FEEDS = {"x": np.float32([[1, 2], [-3, 4]])}
DET = "(float[2, 2] x) => (float y) { r = Relu(x)  d = Det(r)  y = Neg(d) }"
SEQUENCE = """(float[2, 2] x) => (float[4, 2] y) {
    s = SequenceConstruct(x, x)  c = ConcatFromSequence<axis = 0>(s)  y = Neg(c)
}"""
IN_BRANCH = """(float[2, 2] x) => (float y) {
    m = ReduceMax<keepdims = 0>(x)  c = Cast<to = 9>(m)
    y = If(c) <then_branch = a () => (float p) { p = Det(x) }, else_branch = b () => (float q) { q = Neg(m) }>
}"""


@pytest.mark.parametrize(
    ("text", "ran"), [(DET, "those calls"), (SEQUENCE, "the whole graph"), (IN_BRANCH, "those calls")]
)
def test_it_runs_what_has_no_kernel_and_says_so(text, ran):
    graph = loaded(model := model_of(text))
    with pytest.raises(KeyError, match="no kernel"):
        graph.run(FEEDS)
    with pytest.warns(reflir.ModelWarning, match=f"no kernel.*, so ONNX Runtime ran {ran}"):
        assert_close(graph.run(FEEDS, fallback=True)["y"], run_in_onnxruntime(model, FEEDS)["y"])


def test_any_value_can_be_asked_for_and_feeds_are_checked():
    graph = loaded(model_of(DET.replace("x)", "x, float idle)", 1)))
    with pytest.warns(reflir.ModelWarning):
        found = graph.run({**FEEDS, "idle": 0}, ["d", "r"], fallback=True)
    assert (found["d"].tolist(), found["r"].tolist()) == (4, [[1, 2], [0, 4]])
    with pytest.raises(KeyError, match="'z'"):
        graph.run({**FEEDS, "z": 0}, fallback=True)


def test_an_operator_that_neither_knows_is_named():
    graph = loaded(model_of("(float[2, 2] x) => (float y) { y = com.microsoft.Unheard(x) }"))
    with pytest.raises(
        ValueError, match=r"no kernel for the operator 'com.microsoft.Unheard'.*ONNX Runtime failed too"
    ):
        graph.run(FEEDS, fallback=True)


def test_the_commands_fall_back(tmp_path, capsys):
    onnx.save(model_of(DET), source := tmp_path / "det.onnx")
    assert main(["run", str(source), "--random"]) == 0
    assert "ONNX Runtime ran those calls" in capsys.readouterr().err
    assert main(["optimize", str(source), str(tmp_path / "out.onnx"), "--check"]) == 0
    assert "y: agrees" in capsys.readouterr().out
