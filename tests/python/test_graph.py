"""The Python Reflector, on LeNet and on small Caffe2 and ONNX models."""

import copy
import gc
import io
import pickle
import xml.etree.ElementTree as ET
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx.parser
import pytest

import reflir
from reflir import ir
from shared_data import shared_path

SMALL = b"""
op { type: "Mul" input: ["x", "w"] output: "y" }
op { type: "Relu" input: "y" output: "y" }
external_input: ["x", "w"]
"""
TYPES = {"x": {"dtype": "float32", "shape": ["n", 2]}, "w": {"dtype": np.float32, "shape": (2,)}}

BRANCHING = """
<ir_version: 10, opset_import: ["": 21]>
model (float[n, 4] x, bool c) => (float[n, 2] y) <float[2] k = {1, 2}> {
    a, b = Split<axis = 1, num_outputs = 2>(x)
    only_inside = Add(a, k)
    y = If(c) <then_branch = yes () => (float[n, 2] t) { t = Neg(only_inside) },
               else_branch = no () => (float[n, 2] e) { e = Abs(a) }>
}
"""


def names(nodes):
    return [node.name for node in nodes]


@pytest.fixture
def lenet():
    folder = shared_path("data/caffe2/lenet")
    return reflir.load(folder / "predict_net.pb", inputs=str(folder / "inputs.json"))


@pytest.fixture
def small():
    return reflir.load(SMALL, inputs=TYPES)


def test_finding(lenet):
    relu = lenet.find_node("fc3")
    assert (relu.op, relu.dtype, relu.shape, relu.storage) == ("Relu", "float32", (1, 500), "fc3")
    assert (names(relu.inputs), names(relu.users)) == (["fc3@1"], ["pred"])
    assert lenet.find_node("absent") is lenet.find_input("fc3") is lenet.find_output("fc3") is None
    assert lenet.find_input("data") == lenet.find_next_node() == lenet.inputs[0]
    assert lenet.find_next_node(relu) == lenet["pred"]
    assert lenet.find_next_node("softmax") is None
    assert lenet.outputs == {"softmax": lenet.find_output("softmax")}
    assert names(lenet.find_all_nodes(lambda node: node.op == "Conv")) == ["conv1", "conv2"]
    assert len(set(lenet)) == len(lenet) == 17
    with pytest.raises(KeyError, match="did you mean 'pool1'"):
        lenet["pol1"]


def test_a_subgraph_computes_what_the_whole_does(lenet):
    rng = np.random.default_rng(0)
    feeds = {node.name: rng.standard_normal(node.shape, np.float32) for node in lenet.inputs}
    part = lenet.find_subgraph(["conv2", lenet["pool2"]])
    assert [names(edge) for edge in part.edges] == [["conv2", "pool2"]]
    assert names(part.inputs) == [param.name for param in part.to_function().params] == ["conv2_w", "conv2_b", "pool1"]
    whole = lenet.run(feeds, outputs=part.inputs + part.outputs)
    expected = whole.pop("pool2")
    np.testing.assert_array_equal(reflir.Reflector(part.to_module()).run(whole)["pool2"], expected)


def test_a_held_node_outlives_edits_and_the_graph(lenet):
    held, before = lenet["conv1"], copy.copy(lenet)
    with pytest.raises(TypeError, match="Dense"):
        lenet.set_attrs(held, {"strides": [2, 2]})
    assert lenet[held] == held
    lenet.set_attrs(held, {"pads": [0, 0, 1, 1]})
    assert lenet.get_attrs(held)["pads"] == [0, 0, 1, 1]
    assert (lenet[held].shape[2], before[held].shape[2]) == (25, 24)
    lenet.reset_graph()
    del before
    gc.collect()
    assert (len(lenet), held.shape[2], names(held.users)) == (0, 24, ["pool1"])


def test_export_and_import(lenet):
    other = reflir.Reflector()
    node = other.import_node(lenet.export_node("pool1"))
    assert reflir.structural_equal(node.expr, lenet["pool1"].expr, map_free_vars=True)
    assert str(reflir.load(lenet.export_node("pool1").encode())) == str(other)
    assert str(pickle.loads(pickle.dumps(lenet))) == str(lenet)


def test_named_sizes(small):
    assert [str(size) for size in small["y"].shape] == ["n", "2"]
    assert small["y"].shape_at({"n": 3, "other": 1}) == (3, 2)
    assert small["y"].shape_at({}) == (None, 2)


def test_a_missing_input_type_is_an_error_only_for_shapes():
    graph = reflir.load(SMALL, inputs={"x": {"dtype": "float32", "shape": None}})
    assert (graph["x"].shape, graph["y"].dtype) == (None, None)
    with pytest.raises(TypeError, match="the input 'w' has no type"):
        graph["y"].shape_at({})
    graph.set_input_types(TYPES)
    assert graph["y"].shape_at({"n": 1}) == (1, 2)


def test_a_missing_input_type_is_not_told_by_the_wording_of_a_reason():
    def shape_after(x):
        return reflir.Reflector(ir.module_from_expr(ir.get_op("Relu")(x))).find_next_node("x").shape

    with pytest.raises(TypeError, match="the input 'x' has no type"):
        shape_after(ir.Var("x", ir.UnknownType("in other words")))
    inner = ir.Var("inner")
    assert shape_after(ir.Call(ir.Function([inner], inner), [ir.Var("x", ir.TensorType([2]))])) is None


@pytest.mark.parametrize(
    "spec",
    [[1, 2], {"dtype": "float32"}, {"dtype": "flaot32", "shape": []}]
    + [{"dtype": "float32", "shape": shape} for shape in (3, "n", [-1], [None], ["3"], [1.5])],
)
def test_a_wrong_input_type_names_the_input(spec):
    with pytest.raises((TypeError, ValueError), match="input 'x'"):
        reflir.load(SMALL, inputs={"x": spec})


def test_unsupported_operators_are_reported_together():
    with pytest.warns(reflir.UnsupportedOperatorWarning, match="'Ay', 'Bee'") as caught:
        graph = reflir.load(b'op { type: "Bee" input: "x" output: "y" } op { type: "Ay" input: "y" output: "z" }')
    assert len(caught) == 1
    assert (graph["z"].shape, graph["z"].is_opaque, graph.unsupported_ops) == (None, True, {"Ay": 1, "Bee": 1})


def test_bind_makes_a_new_graph_with_its_own_copy(small):
    w = np.float32([1, -1])
    bound = small.bind({"w": w})
    w[:] = 0
    result = bound.run({"x": [[2, 3]]})["y"]
    assert result.tolist() == [[2, 0]]
    assert result.flags.writeable
    assert (names(small.inputs), names(bound.inputs)) == (["x", "w"], ["x"])
    with pytest.raises((TypeError, ValueError), match=r"'x'.*\[1, 3\]"):
        bound.run({"x": np.zeros((1, 3), np.float32)})
    with pytest.raises(ValueError, match="input 'x'"):
        bound.run({"x": [[1], [2, 3]]})


def test_replacing_uses(small):
    small.replace_all_uses("y@1", ir.get_op("Neg")(small["y@1"].expr))
    feeds = {"x": [[2, 3]], "w": [1, -1]}
    assert small.run(feeds)["y"].tolist() == [[0, 3]]
    small.replace_all_uses("y", "x")
    assert small.run(feeds)["y"].tolist() == small.run(feeds, ["y"])["y"].tolist() == [[2, 3]]


def test_threads_may_run_a_graph_while_it_is_edited(small):
    def work(i):
        small.set_input_types({"x": {"dtype": "float32", "shape": [f"n{i}", 2]}})
        return small.run({"x": [[i, i]], "w": [1, 2]})["y"].tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(40))) == [[[i, 2 * i]] for i in range(40)]


def test_threads_infer_one_graph_while_another_declares_types():
    value = ir.Var("x", ir.TensorType(["n"]))
    for _ in range(2000):
        value = ir.get_op("Relu")(value)

    def work(i):
        declared = reflir.node(f"py.Threaded{i}")(type("Threaded", (reflir.Object,), {"__annotations__": {"a": int}}))
        assert reflir.load_binary(reflir.save_binary(declared(i))).a == i
        return ir.infer_type(value), reflir.structural_hash(value)

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(work, range(16)))) == 1


def test_an_onnx_model_with_subgraphs_and_an_unread_output():
    graph = reflir.load(onnx.parser.parse_model(BRANCHING).SerializeToString())
    assert names(graph) == ["x", "c", "a", "b", "k", "only_inside", "y"]
    assert names(graph["y"].inputs) == ["c", "only_inside", "a"]
    assert (graph["b"].users, graph["b"].output_index, graph["b"].shape_at({"n": 5})) == ([], 1, (5, 2))
    graph.replace_all_uses("a", "b")
    assert names(graph["y"].inputs) == ["c", "only_inside", "b"]
    assert "= Abs(b)" in str(graph)
    assert graph.import_node(graph.export_node("y")).name == "y"
    assert "Split" not in str(reflir.Reflector(graph.find_subgraph(["only_inside", "y"]).to_module()))


def test_a_small_file_may_be_overwritten_after_loading(tmp_path, small):
    small.bind({"x": np.ones((5000, 2), np.float32)}).save(tmp_path / "m.rfl")
    graph = reflir.load(tmp_path / "m.rfl")
    (tmp_path / "m.rfl").write_bytes(b"")
    assert graph.run({"w": [1, 2]})["y"].sum() == 15000


def test_text(tmp_path, capsys, small):
    stream = io.StringIO()
    for destination in (None, stream, tmp_path / "graph.txt"):
        small.dump_graph(destination)
    assert capsys.readouterr().out == stream.getvalue() == (tmp_path / "graph.txt").read_text() == str(small)
    assert "  y@1: float32[n, 2] = Mul(x, w) in y\n" in str(small)


@pytest.mark.parametrize("name", ["gpu_0/x:0", "a->b", 'say "hi"', "{a|b}", "end\\", "\\N &lt; <b>", "图"])
def test_graphviz_draws_any_name_as_text(name):
    big = ir.Constant(reflir.NDArray(np.zeros(1 << 18, np.float32)), name=name)
    svg = reflir.Reflector(ir.module_from_expr(ir.get_op("Relu")(big)))._repr_mimebundle_()["image/svg+xml"]
    assert f"+ {name}: float32[262144]" in ET.fromstring(svg).itertext()
    assert len(svg) < 5000


def test_without_graphviz_a_notebook_gets_text(monkeypatch, tmp_path, small):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "Relu(y@1)" in small._repr_mimebundle_()["text/plain"]
    with pytest.raises(FileNotFoundError, match="Graphviz"):
        small.save(tmp_path / "graph.svg")
