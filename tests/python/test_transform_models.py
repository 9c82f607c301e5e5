"""The standard passes on whole models, checked against ONNX Runtime, and `reflir optimize`."""

import json
import runpy
from collections import Counter

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest

import reflir
from reflir import ir
from reflir import pattern as p
from reflir.cli import main
from reflir.transform import Rule, register_pass
from shared_data import shared_path

HEADER = '<ir_version: 10, opset_import: ["" : 21]>'
SMALL = """
small (float[n, 2] x) => (float[n, 2] y) <float[2, 2] w = {1, 2, 3, 4}, float[2] s = {2, 3}> {
    a = Gemm(x, w)
    b = BatchNormalization(a, s, s, s, s)
    c = Relu(b)
    y = Identity(c)
}"""
NESTED = """
nested (float[n] x, bool flag, int64 turns) => (float[n] y, float[n] z, float[n] same, float[2] fixed) {
    two = Constant <value = float[2] {2, 3}> ()
    fixed = Neg(two)
    same = Identity(x)
    outer = Tanh(x)
    again = Tanh(x)
    dead = Relu(outer)
    y = If(flag) <
        then_branch = yes () => (float[n] a) { a = Identity(outer) },
        else_branch = no () => (float[n] b) { b1 = Neg(again) b2 = Neg(outer) b = Add(b1, b2) }>
    z = Loop(turns, , x) <body = turn (int64 i, bool go, float[n] sum) => (bool more, float[n] next) {
        more = Identity(go)
        one = Constant <value = float {1}> ()
        minus = Neg(one)
        kept, mask = Dropout(again)
        step = Mul(kept, minus)
        next = Add(sum, step)
    }>
}"""


def run_onnx(path, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    results = session.run(None, {declared.name: feeds[declared.name] for declared in session.get_inputs()})
    return dict(zip((output.name for output in session.get_outputs()), results, strict=True))


def assert_same(found, expected):
    assert list(found) == list(expected)
    for name, truth in expected.items():
        assert (found[name].dtype, found[name].shape) == (truth.dtype, truth.shape)
        np.testing.assert_allclose(found[name], truth, rtol=0, atol=1e-4 * np.abs(truth).max())


def operators(graph):
    return Counter(node.op for node in graph if node.op not in ("Input", "Constant"))


# DenseNet's other normalisations follow a concatenation or a pool, so they take in their Mul and Add instead.
@pytest.mark.parametrize(("net", "before", "after"), [("resnet50", 53, 0), ("densenet121", 121, 62)])
def test_caffe2_nets_lose_their_normalisations_and_keep_their_scores(net, before, after, tmp_path):
    folder = shared_path(f"data/caffe2/{net}")
    (name, image), *weights = runpy.run_path(shared_path("tools/fill.py"))["fill"](folder / "inputs.json").items()
    expected = json.loads((folder / "expected_values.json").read_text())
    blob = expected["blob"]
    graph = reflir.load(folder / "predict_net.pb", inputs=folder / "inputs.json").bind(dict(weights))
    optimized = graph.optimize(verify=True)
    assert operators(graph)["BatchNormalization"] == before
    assert [operators(optimized)[op] for op in ("BatchNormalization", "Mul", "Add")] == [after, 0, 0]
    assert list(optimized.outputs) == list(graph.outputs)

    scores = optimized.run({name: image}, outputs=[blob])
    truth = {blob: np.array(expected["values"], np.float32).reshape(scores[blob].shape)}
    assert_same(scores, truth)
    reflir.Reflector(ir.module_from_expr(optimized[blob].expr)).save(tmp_path / "net.onnx")
    assert_same(run_onnx(tmp_path / "net.onnx", {name: image}), truth)


@pytest.mark.parametrize("model", ["bidi_lstm", "image_classifier32", "transformer_encoder", "yunet_s_dynamic"])
def test_onnx_models_give_the_same_outputs_at_both_sizes(model, tmp_path):
    path = shared_path(f"data/onnx/{model}.onnx")
    graph = reflir.load(path)
    optimized = graph.optimize(verify=True)
    assert operators(optimized).total() <= operators(graph).total()
    optimized.save(tmp_path / "out.onnx")
    onnx.checker.check_model(tmp_path / "out.onnx", full_check=True)
    random = np.random.default_rng(0)
    for sizes in json.loads(path.with_suffix(".bindings.json").read_text()):
        feeds = {node.name: random.uniform(0, 2, node.shape_at(sizes)).astype(node.dtype) for node in graph.inputs}
        assert_same(run_onnx(tmp_path / "out.onnx", feeds), run_onnx(path, feeds))
        assert_same(optimized.run(feeds), graph.run(feeds))


def test_subgraphs_are_optimised_and_outputs_keep_their_names(tmp_path):
    onnx.save(onnx.parser.parse_model(HEADER + NESTED), tmp_path / "in.onnx")
    optimized = reflir.load(tmp_path / "in.onnx").optimize(verify=True)
    assert operators(optimized) == {"Tanh": 1, "If": 1, "Loop": 1}
    assert (str(optimized).count("Neg("), str(optimized).count("Dropout(")) == (1, 0)
    optimized.save(tmp_path / "out.onnx")
    onnx.checker.check_model(tmp_path / "out.onnx", full_check=True)
    for flag in (False, True):
        feeds = {"x": np.array([1, -2, 3], np.float32), "flag": np.array(flag), "turns": np.array(3)}
        assert_same(run_onnx(tmp_path / "out.onnx", feeds), run_onnx(tmp_path / "in.onnx", feeds))


@pytest.fixture
def small(tmp_path):
    onnx.save(onnx.parser.parse_model(HEADER + SMALL), tmp_path / "in.onnx")
    return ["optimize", str(tmp_path / "in.onnx"), str(tmp_path / "out.onnx")]


def test_the_command_shows_progress_counts_and_the_check(small, capsys):
    assert main([*small, "--check", "--size", "n=3"]) == 0
    out, progress = capsys.readouterr()
    assert "[11/11] fold_scales" in progress
    rows = [line.split() for line in out.splitlines()]
    assert ["BatchNormalization", "1", "0"] in rows
    assert ["total", "4", "2"] in rows
    assert "y: agrees" in out
    assert [node.op_type for node in onnx.load(small[2]).graph.node if node.op_type != "Identity"] == ["Gemm", "Relu"]


def test_a_failed_check_writes_nothing(small, capsys, tmp_path):
    x = p.Capture()
    register_pass(Rule("miscompile", p.call("Relu", x), lambda m: ir.get_op("Exp")(m[x])), replace=True)
    assert main([*small, "--check", "--pass", "miscompile"]) == 1
    assert "y: differs" in capsys.readouterr().out
    assert main([*small, "--pass", "fold_scale"]) == 1
    assert "did you mean 'fold_scales'" in capsys.readouterr().err
    assert not (tmp_path / "out.onnx").exists()
