"""Partitioning keeps values, makes no cycle and no needless function, and survives export."""

import functools
import importlib.util
import itertools
import json
import random

import numpy as np
import onnx
import pytest

import reflir
from onnx_cases import (
    assert_agrees,
    assert_close,
    caffe2_feeds,
    exported,
    loaded,
    model_of,
    operators,
    run_in_onnxruntime,
)
from random_models import RUNTIME_ERRORS, SIZES, random_model
from reflir import backend, ir
from reflir import pattern as p
from shared_data import ROOT, shared_path


def random_dag(seed, size):
    dice, lines = random.Random(seed), []
    for i in range(1, size + 1):
        a, b = (f"v{dice.randrange(max(0, i - 5), i)}" for _ in range(2))
        lines.append(f"v{i} = " + dice.choice([f"Tanh({a})", f"Neg({a})", f"Add({a}, {b})", f"Max({a}, {b}, w)"]))
    outputs = ", ".join(f"v{i}" for i in sorted({size, *dice.sample(range(1, size + 1), 2)}))
    return model_of(f"(float[n, 2] v0) => ({outputs}) {{ {' '.join(lines)} }}", w=np.float32([0.1, -0.2]))


def has_cycle(graph, group_of):
    """Whether the groups, with every other node on its own, depend on each other in a circle."""
    edges = {(group_of.get(a.name, a.name), group_of.get(b.name, b.name)) for b in graph for a in b.inputs}
    edges = {(a, b) for a, b in edges if a != b}
    while edges != (rest := {(a, b) for a, b in edges if a in {to for _, to in edges}}):
        edges = rest
    return bool(edges)


@pytest.mark.parametrize("seed", range(30))
def test_no_grouping_has_fewer_functions(seed, tmp_path):
    model = random_dag(seed, 14)
    graph = loaded(model).optimize("remove_dead_code")
    calls = [node.name for node in graph if node.call]
    chosen = random.Random(seed).sample(calls, min(7, (len(calls) + 1) // 2))
    split = graph.partition(lambda node: node.name in chosen)
    parts = split.parts()
    group_of = {node.name: name for name, part in parts.items() for node in part if node.call}
    assert sorted(group_of) == sorted(chosen) and not has_cycle(graph, group_of)
    for groups in itertools.product(range(len(parts) - 1), repeat=len(chosen)):
        assert has_cycle(graph, dict(zip(chosen, groups, strict=True)))
    reflir.transform.verify(split.module)
    assert_agrees(model, split, tmp_path)


@pytest.mark.parametrize("opset", [9, 11, 13, 18, 23])
def test_random_models_keep_their_values(opset, tmp_path):
    compared = 0
    for seed in range(25):
        builder, model = random_model(seed, opset)
        feeds, dice = builder.feeds(SIZES), random.Random(seed)
        try:
            onnx.checker.check_model(model, full_check=True)
            expected = run_in_onnxruntime(model, feeds)
        except (*RUNTIME_ERRORS, onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
            continue
        split = loaded(model).partition(lambda _, dice=dice: dice.random() < 0.6)
        reflir.transform.verify(split.module)
        split.save(tmp_path / "split.onnx")
        assert [function.name for function in onnx.load(tmp_path / "split.onnx").functions] != [] or not split.parts()
        for name, array in run_in_onnxruntime(tmp_path / "split.onnx", feeds).items():
            assert_close(array, expected[name], atol=1e-5)
        compared += 1
    assert compared > 15


BLOCK = """(float[n, 4] x) => (float[n, 4] y, float[n, 2] left) {
    a = MatMul(x, w)  r = Relu(a)  left, right = Split<axis = 1, num_outputs = 2>(r)
    e = Erf(r)  b = MatMul(e, w)  y = Add(b, a)
}"""
W = np.arange(16, dtype=np.float32).reshape(4, 4) / 16


def test_functions_have_several_outputs_and_their_constants(tmp_path):
    model = model_of(BLOCK, w=W)
    split = loaded(model).partition(["MatMul", "Relu", "Split", "Add"], name="npu", domain="com.example")
    assert operators(split) == "npu_0 Erf npu_1" and list(split.outputs) == ["y", "left"]
    first, second = split.parts().values()
    assert list(first.outputs) == ["a", "r", "left"] and [node.name for node in second.inputs] == ["e", "a"]
    assert [node.name for part in (first, second) for node in part.weights] == ["w", "w"]
    saved = exported(split, tmp_path)
    assert [(f.domain, f.name) for f in sorted(saved.functions, key=str)] == [
        ("com.example", "npu_0"),
        ("com.example", "npu_1"),
    ]
    assert [node.op_type for node in saved.graph.node] == ["npu_0", "Erf", "npu_1"]
    assert [node.op_type for node in exported(second, tmp_path).graph.node] == ["MatMul", "Add"]
    assert_agrees(model, split, tmp_path)
    assert_agrees(model, reflir.load(tmp_path / "changed.onnx"), tmp_path)
    assert_agrees(model, split.optimize(verify=True), tmp_path)
    split.save(tmp_path / "split.rir")
    assert reflir.structural_equal(reflir.load(tmp_path / "split.rir").module, split.module)


def test_the_steps_see_into_the_parts():
    text = "(float[1, 1, h] x) => (y) { a = Conv<strides = [2]>(x, w)  b = Softmax(a)  y = Conv(b, w) }"
    graph = loaded(model_of(text, w=np.ones((1, 1, 3), "f")))
    split, whole = graph.partition("Conv").fix_sizes({"h": 17}), backend.cost(graph.fix_sizes({"h": 17}))
    assert split["y"].shape == (1, 1, 6)
    assert [backend.plan_memory(part).peak_bytes for part in split.parts().values()] == [100, 56]
    assert (backend.cost(split).macs, backend.cost(split).weight_bytes) == (whole.macs, whole.weight_bytes) == (42, 12)
    assert all(part["w"].dtype == "float16" for part in split.to_float16().parts().values())


def test_a_known_shape_stays_known_in_a_part():
    text = "(float[2, 6] x) => (y) { n = Shape<end = 1>(x)  to = Concat<axis = 0>(n, rest)  y = Reshape(x, to) }"
    assert loaded(model_of(text, rest=np.array([2, 3]))).partition("Reshape")["y"].shape == (2, 2, 3)


def test_a_call_of_constants_goes_where_it_is_read_and_a_small_part_is_not_made():
    text = """(float[2, 4] x) => (y) {
        a = MatMul(x, v)  b = Softmax(a)  w = DequantizeLinear(q, scale)  y = MatMul(b, w)
    }"""
    graph = loaded(model_of(text, v=np.ones((4, 4), "f"), q=np.ones((4, 4), np.int8), scale=np.float32(0.1)))
    feeds = {"x": np.ones((2, 4), "f")}
    for min_calls, inputs in ((1, [["x"], ["b"]]), (2, [["b"]]), (3, [])):
        split = graph.partition(["DequantizeLinear", "MatMul"], min_calls=min_calls)
        assert [[node.name for node in part.inputs] for part in split.parts().values()] == inputs
        assert (split.run(feeds)["y"] == graph.run(feeds)["y"]).all()


def test_the_calls_of_a_match_stay_together():
    text = "(float[2] x) => (y) { a = Neg(x)  b = Erf(a)  m = Abs(x)  y = Add(m, b) }"
    split = loaded(model_of(text)).partition([p.call("Neg"), p.commutative("Add", p.call("Abs"), p.anything())])
    assert [operators(part) for part in split.parts().values()] == ["Neg", "Abs Add"]
    graph = loaded(model_of(BLOCK, w=W))
    assert graph.partition(p.call("Relu", p.call("MatMul"))).parts() == {}, "another call reads the product"
    assert [
        operators(part) for part in graph.partition(p.call("Add", p.call("MatMul"), p.Capture())).parts().values()
    ] == ["MatMul Add"]


def test_an_input_with_a_default_stays_an_input(tmp_path):
    model = model_of("(float[4, 4] x, float[4, 4] w) => (float[4, 4] y) { y = MatMul(x, w) }", w=W)
    exported(loaded(model).partition("MatMul"), tmp_path)
    assert_close(run_in_onnxruntime(tmp_path / "exported.onnx", {"x": W, "w": 2 * W})["y"], W @ (2 * W))


def test_what_only_a_branch_needs_stays_behind():
    a, b = (ir.Var(name, ir.TensorType([], "int64")) for name in "ab")
    shared, let = ir.get_op("Neg")(a), ir.Var("let")
    body = ir.Let(let, shared, ir.If(ir.get_op("Equal")(b, let), let, ir.get_op("Div")(a, b)))
    split = reflir.Reflector(ir.module_from_expr(ir.Function([a, b], body))).partition(lambda _: True)
    assert "Div" in operators(split) and len(split.parts()) == 2
    assert list(split.run({"a": 0, "b": 0}).values()) == [0]


def test_run_hands_functions_to_their_targets():
    seen = []

    def simulate(graph, feeds, outputs):
        seen.append(operators(graph))
        return graph.run(feeds, outputs)

    backend.register_target("first", simulate, replace=True)
    graph = loaded(model_of(BLOCK, w=W))
    split = graph.partition("MatMul", target="first").partition("Erf", target="second")
    with pytest.raises(KeyError, match="unknown target 'second'"):
        split.run({"x": W})
    assert seen == []
    backend.register_target("second", simulate)
    assert_close(split.run({"x": W})["y"], graph.run({"x": W})["y"])
    assert seen == ["MatMul", "Erf", "MatMul"]
    backend.register_target("first", lambda graph, feeds, outputs: {}, replace=True)
    with pytest.raises(KeyError, match=r"first_0.*no value for 'a'"):
        split.run({"x": W})
    backend.register_target("first", lambda graph, feeds, outputs: {"a": np.zeros(3, "f")}, replace=True)
    with pytest.raises(TypeError, match="the target's output 'a'"):
        split.run({"x": W})


@functools.cache
def tutorial():
    spec = importlib.util.spec_from_file_location("toy_backend", ROOT / "examples/backend.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_the_tutorials_back_end_runs_resnet50(capsys):
    folder = shared_path("data/caffe2/resnet50")
    expected = json.loads((folder / "expected_values.json").read_text())
    (name, image), *weights = caffe2_feeds(folder).items()
    graph = reflir.load(folder / "predict_net.pb", inputs=folder / "inputs.json").bind(dict(weights))
    compiled = tutorial().compile_for_chip(graph.cut(outputs=expected["blob"]))
    assert operators(compiled) == "toy_0 MaxPool toy_1 AveragePool Dense"
    (scores,) = compiled.run({name: image}).values()
    np.testing.assert_allclose(scores.ravel(), expected["values"], rtol=0, atol=1e-4 * np.abs(expected["values"]).max())
    assert capsys.readouterr().out.count("live at the peak") == 2
    assert len((ROOT / "examples/backend.py").read_text().splitlines()) < 250
