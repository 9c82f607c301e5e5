"""The steps of a back end see the parts of a module, and the bodies of its branches and loops."""

import itertools
import pickle

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import numpy_helper

import reflir
from onnx_cases import assert_close, exported, loaded, run_in_onnxruntime
from reflir import backend, ir

RANDOM = np.random.default_rng(0)
WEIGHT = RANDOM.standard_normal((32, 32), np.float32) / 6
X = RANDOM.standard_normal((4, 32), np.float32)

BRANCH = """(float[n, 32] x, bool c) => (float[n, 32] y) {
    a = Relu(x)
    y = If(c) <
        then_branch = yes () => (float[n, 32] t) { m = MatMul(a, w)  k = MatMul(m, w)  t = Erf(k) },
        else_branch = no () => (float[n, 32] e) { e = MatMul(a, w) }>
}"""
LOOP = """(float[n, 32] x) => (float[n, 32] y) <int64 three = {3}> {
    y = Loop(three, , x) <body = step (int64 i, bool go, float[n, 32] v) => (bool more, float[n, 32] next) {
        more = Identity(go)  m = MatMul(v, w)  next = Tanh(m)
    }>
}"""
SCAN = """(float[n, 32] x) => (float[n, 32] y) {
    y = Scan(x) <num_scan_inputs = 1, body = step (float[32] row) => (float[32] out) {
        m = MatMul(row, w)  out = Erf(m)
    }>
}"""
SHARED = """(float[n, 32] x) => (float[n, 32] y) {
    a = MatMul(x, w)  b = Relu(a)  c = Erf(b)  d = MatMul(c, w)  y = Relu(d)
}"""
RESHAPE = """(float[n, 32] x) => (float[n, 32] y) <int64[1] zero = {0}, int64[1] one = {1}, int64[2] tail = {4, 8}> {
    s = Shape(x)  rows = Slice(s, zero, one)  target = Concat<axis = 0>(rows, tail)
    e = Erf(x)  r = Reshape(e, target)  g = Erf(r)  y = Reshape(g, s)
}"""


def model_of(text):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 18]> g {text}')
    if ", w)" in text:
        model.graph.initializer.append(numpy_helper.from_array(WEIGHT, "w"))
    return model


def feeds_for(graph, condition=True):
    return {node.name: {"x": X, "c": np.array(condition)}[node.name] for node in graph.inputs}


def check(graph, text, folder, atol=1e-5):
    """The graph gives the results of the model in both runtimes."""
    for condition in (True, False):
        feeds = feeds_for(graph, condition)
        expected = run_in_onnxruntime(model_of(text), feeds)["y"]
        assert_close(run_in_onnxruntime(exported(graph, folder), feeds)["y"], expected, atol=atol)
        assert_close(graph.run(feeds)["y"], expected, atol=atol)


def size_saved(graph, folder):
    graph.save(folder / "sized.onnx")
    return (folder / "sized.onnx").stat().st_size


def operators(graph):
    return sorted(node.op for node in graph if node.call)


@pytest.mark.parametrize("text", [BRANCH, LOOP, SCAN], ids=["If", "Loop", "Scan"])
class TestBodies:
    def test_float16_halves_the_weights(self, text, tmp_path):
        graph = loaded(model_of(text))
        half = graph.to_float16()
        assert half["w"].dtype == "float16"
        assert size_saved(half, tmp_path) < size_saved(graph, tmp_path) - WEIGHT.nbytes // 3
        check(half, text, tmp_path, atol=1e-2)

    def test_float16_keeps_a_named_call_whole(self, text):
        graph = loaded(model_of(text))
        assert graph.to_float16("y")["w"].dtype == graph.to_float16("MatMul")["w"].dtype == "float32"

    @pytest.mark.parametrize("supported", ["MatMul", lambda node: node.op == "MatMul"], ids=["pattern", "predicate"])
    def test_partition(self, text, supported, tmp_path):
        graph = loaded(model_of(text))
        split = graph.partition(supported)
        assert {op for part in split.parts().values() for op in operators(part)} == {"MatMul"}
        assert "MatMul" not in str(split.module.functions["main"])
        assert split["y"].shape == graph["y"].shape
        assert size_saved(split, tmp_path) < 1.5 * WEIGHT.nbytes
        assert repr(backend.cost(split).macs) == repr(backend.cost(graph).macs)
        assert reflir.load(tmp_path / "sized.onnx").parts().keys() == split.parts().keys()
        check(split, text, tmp_path)
        check(split.to_float16().optimize().fix_sizes({"n": 4}), text, tmp_path, atol=1e-2)

    def test_cut_names_a_value_that_it_cannot_reach(self, text):
        with pytest.raises(ValueError, match="'m' is inside a branch or a loop"):
            loaded(model_of(text)).cut(outputs="m")


@pytest.mark.parametrize(("text", "products"), [(BRANCH, 2), (LOOP, 3), (SCAN, 1)], ids=["If", "Loop", "Scan"])
def test_the_cost_of_a_body(text, products):
    cost = backend.cost(loaded(model_of(text)).fix_sizes({"n": 4}))
    assert (cost.macs, cost.weight_bytes // WEIGHT.nbytes) == (products * 4 * 32 * 32, 1)


def test_a_loop_of_unknown_length_costs_a_formula():
    graph = loaded(model_of(LOOP.replace("x) =>", "x, int64 three) =>").replace("<int64 three = {3}>", "")))
    assert backend.cost(graph).macs.evaluate({"n": 1, "y.iterations": 5}) == 5 * 32 * 32


def test_a_plan_has_a_frame_for_each_body():
    graph = loaded(model_of(BRANCH)).fix_sizes({"n": 4})
    plan = backend.plan_memory(graph, in_place=False)
    assert [frame.callee for frame in plan.frames] == list(plan.callees) == ["y/then_branch", "y/else_branch"]
    inner = plan.callees["y/then_branch"]
    assert list(inner.values) == ["m", "k"]
    # `a`, `y`, `m` and `k` live together, with the condition.
    assert plan.peak_bytes == 4 * X.nbytes + 1
    start = plan.frames[0].offset
    for name in ("a", "y", "c"):
        value = plan.values[name]
        assert value.offset + value.bytes <= start or start + inner.arena_bytes <= value.offset
    assert backend.cost(graph).peak_bytes == backend.plan_memory(graph).peak_bytes


def test_a_part_has_a_frame_unless_it_runs_on_a_target():
    graph = loaded(model_of(SHARED)).fix_sizes({"n": 4})
    plan = backend.plan_memory(graph.partition(["MatMul", "Relu"]))
    assert {name: list(inner.values) for name, inner in plan.callees.items()} == {"part_0": ["a"], "part_1": ["d"]}
    assert backend.plan_memory(graph.partition(["MatMul", "Relu"], target="chip")).callees == {}


def test_a_plan_names_the_step_that_would_help():
    with pytest.raises(ValueError, match=r"'v' in 'y/body'.*fix the graph's sizes"):
        backend.plan_memory(loaded(model_of(LOOP)))
    graph = loaded(model_of("(float[4] x) => (int64[1, ?] y) { y = NonZero(x) }"))
    with pytest.raises(ValueError, match=r"'y'.*depends on data; cut"):
        backend.plan_memory(graph)


def test_a_loop_adds_up_in_float32(tmp_path):
    text = """(float[n, 32] x) => (float[n, 32] y) <int64 count = {3000}, float step = {30}> {
        y = Loop(count, , x) <body = b (int64 i, bool go, float[n, 32] v) => (bool more, float[n, 32] next) {
            more = Identity(go)  next = Add(v, step)
        }>
    }"""
    check(loaded(model_of(text)).to_float16(), text, tmp_path)


@pytest.mark.parametrize("supported", [["Mul"], ["Add"], ["Mul", "Add"], ["Softmax"], ["Relu"]], ids=" ".join)
@pytest.mark.filterwarnings("ignore::reflir.ModelWarning")
def test_a_mask_stays_float32_across_parts(supported, tmp_path):
    text = """(float[n, 32] x) => (float[n, 32] y) <float least = {-3e38}> {
        s = MatMul(x, w)  g = Sigmoid(x)  mask = Mul(g, least)  a = Add(s, mask)  b = Neg(a)  r = Relu(b)
        t = Tanh(r)  y = Softmax(a)
    }"""
    graph = loaded(model_of(text))
    half = graph.cut(outputs=["y", "r"]).partition(supported).to_float16()
    for found in (half.run({"x": X}), run_in_onnxruntime(exported(half, tmp_path), {"x": X})):
        assert all(np.isfinite(array).all() for array in found.values())


def test_a_comparison_in_another_part_stays_exact():
    text = "(float[n, 32] x) => (bool[n, 32] y) <float k = {1.0001}> { a = Mul(x, k)  y = Equal(a, x) }"
    for supported in ("Mul", "Equal"):
        assert not loaded(model_of(text)).partition(supported).to_float16().run({"x": X})["y"].any()


def test_a_weight_of_two_parts_is_stored_once(tmp_path):
    split = loaded(model_of(SHARED)).partition(["MatMul", "Relu"])
    assert size_saved(split, tmp_path) < 1.25 * WEIGHT.nbytes
    again = reflir.load(tmp_path / "sized.onnx")
    assert [[node.name for node in part.inputs] for part in again.parts().values()] == [["x"], ["c"]]
    assert backend.cost(again).weight_bytes == WEIGHT.nbytes
    assert size_saved(again.optimize().to_float16(), tmp_path) < 0.8 * WEIGHT.nbytes
    check(again, SHARED, tmp_path)


def test_a_saved_partition_keeps_its_target(tmp_path):
    loaded(model_of(SHARED)).partition("MatMul", target="test.late", domain="chip").save(tmp_path / "split.onnx")
    again = reflir.load(tmp_path / "split.onnx")
    assert list(again.parts()) == ["test.late_0", "test.late_1"]
    check(again, SHARED, tmp_path)
    ran = []
    backend.register_target("test.late", lambda part, feeds, outputs: ran.append(1) or part.run(feeds, outputs))
    again.run({"x": X})
    assert len(ran) == 2
    assert {function.domain for function in exported(again, tmp_path).functions} == {"chip"}


@pytest.mark.parametrize(
    "supported", [["Reshape"], ["Shape"], ["Concat", "Reshape"], ["Shape", "Slice", "Erf"]], ids=str
)
@pytest.mark.parametrize("suffix", ["onnx", "rfl", "json", "rir", "pickle"])
def test_symbolic_shapes_cross_parts(supported, suffix, tmp_path):
    graph = loaded(model_of(RESHAPE))
    split = graph.partition(supported)
    if suffix == "pickle":
        split = pickle.loads(pickle.dumps(split))
    else:
        split.save(tmp_path / f"split.{suffix}")
        split = reflir.load(tmp_path / f"split.{suffix}")
    assert split.parts()
    assert repr(split["y"].type) == repr(graph["y"].type) == "float32[n, 32]"
    fixed = split.fix_sizes({"n": 4})
    assert fixed["y"].shape == (4, 32)
    assert all(backend.plan_memory(part).arena_bytes for part in (fixed, *fixed.parts().values()))
    check(split.optimize(), RESHAPE, tmp_path)
    check(fixed.optimize(), RESHAPE, tmp_path)


@pytest.mark.parametrize(("source", "result"), list(itertools.combinations("xabcdy", 2)))
def test_a_cut_goes_through_parts(source, result, tmp_path):
    graph = loaded(model_of(SHARED))
    expected, found = graph.cut(source, result), graph.partition(["MatMul", "Relu"]).cut(source, result)
    inside = [op for part in found.parts().values() for op in operators(part)]
    assert sorted(inside) == [op for op in operators(expected) if op != "Erf"]
    values = run_in_onnxruntime(exported(found, tmp_path), {source: X})
    assert_close(values[result], expected.run({source: X})[result], atol=1e-5)


def test_a_cut_drops_what_only_another_result_of_a_part_needs():
    text = "(float[2] x, float[2] z) => (float[2] y, float[2] q) { y = Relu(x)  t = Relu(y)  q = Add(t, z) }"
    split = loaded(model_of(text)).partition(["Relu", "Add"])
    assert [node.name for node in split.cut(outputs="y").inputs] == ["x"]
    ones = np.ones(2, np.float32)
    assert split.cut(["y", "z"], "q").run({"y": ones, "z": ones})["q"].tolist() == [2, 2]
    with pytest.raises(KeyError, match="no value 'tt'"):
        split.cut(outputs="tt")


def test_a_cut_at_a_shape_forgets_what_it_held():
    split = loaded(model_of(RESHAPE)).partition("Reshape").cut(["e", "target"], "r").optimize()
    assert split.run({"e": X, "target": np.array([2, 8, 8])})["r"].shape == (2, 8, 8)


def test_an_output_keeps_its_name_when_a_result_of_a_part_is_folded(tmp_path):
    graph = loaded(model_of("(float[2] x) => (float[2] y, int64[1] s) { y = Relu(x)  s = Shape(x) }"))
    model = exported(graph.partition(["Relu", "Shape"]).optimize(), tmp_path)
    assert [output.name for output in model.graph.output] == ["y", "s"]


@pytest.mark.parametrize("supported", [["Reshape"], ["Reshape", "Shape"], ["Concat"]], ids=str)
def test_a_part_follows_an_input_that_has_a_default(supported, tmp_path):
    text = """(float[4, 32] x, int64[1] rows) => (int64[2] y) <int64[1] rows = {4}, int64[1] rest = {-1}> {
        target = Concat<axis = 0>(rows, rest)  r = Reshape(x, target)  y = Shape(r)
    }"""
    split = loaded(model_of(text)).partition(supported)
    for graph in (split, loaded(exported(split, tmp_path))):
        for version in (graph, graph.optimize()):
            assert version.run({"x": X})["y"].tolist() == [4, 32]
            assert version.run({"x": X, "rows": np.array([8])})["y"].tolist() == [8, 16]


@pytest.mark.filterwarnings("ignore::reflir.UnsupportedOperatorWarning")
def test_an_opaque_call_in_a_part_sees_a_new_input_type(tmp_path):
    model = model_of("(float[3, 2, 2] x) => (float[3] y) { y = Det(x) }")
    loaded(model).partition(lambda _: True).save(tmp_path / "split.onnx")
    again = reflir.load(tmp_path / "split.onnx", inputs={"x": {"dtype": "float32", "shape": [5, 2, 2]}})
    assert again.parts()
    assert again["y"].shape != (3,)


@pytest.mark.parametrize("through", ["let", "tuple"])
def test_a_value_keeps_its_range_where_it_is_only_forwarded(through):
    x, v = ir.Var("x", ir.TensorType([1], "float32")), ir.Var("v")
    large, add = ir.get_op("Exp")(x), ir.get_op("Add")
    body = ir.Let(v, large, add(v, x)) if through == "let" else add(ir.TupleGetItem(ir.Tuple([x, large]), 1), x)
    half = reflir.Reflector(ir.Module({"main": ir.Function([x], body)})).to_float16()
    assert_close(*half.run({"x": np.float32([12])}).values(), np.float32([np.exp(12) + 12]), atol=1)


def test_a_function_has_a_plan_for_each_shape_that_it_is_given():
    x, a, b = (ir.Var(name, ir.TensorType([size], "float32")) for name, size in (("x", 1), ("a", 16), ("b", 64)))
    v, s = ir.Var("v", ir.TensorType(["n"], "float32")), ir.Var("s", ir.TensorType([1], "int64"))
    total = ir.get_op("ReduceSum")(ir.get_op("Expand")(v, s))
    calls = [ir.Call(ir.GlobalVar("f"), [x, ir.get_op("Shape")(like)]) for like in (a, b)]
    module = ir.Module({"main": ir.Function([x, a, b], ir.Tuple(calls)), "f": ir.Function([v, s], total)})
    plan = backend.plan_memory(reflir.Reflector(module))
    assert {name: inner.arena_bytes for name, inner in plan.callees.items()} == {"f": 64, "f@1": 256}
