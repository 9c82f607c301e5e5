"""Optimising and running give what ONNX Runtime gives for the original: at empty sizes, in signs, and with effects."""

import itertools

import numpy as np
import onnx
import pytest

import reflir
from onnx_cases import exported, loaded, model_of, run_in_onnxruntime
from random_models import RUNTIME_ERRORS
from reflir import backend, ir
from reflir.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::reflir.UnsupportedOperatorWarning")


def ops_of(graph):
    return sorted(node.op for node in graph if node.call)


def assert_same_bits(found, expected):
    for name, array in expected.items():
        np.testing.assert_array_equal(found[name], array, strict=True)
        np.testing.assert_array_equal(np.signbit(found[name]), np.signbit(array))


def optimised_alike(source, folder, feeds, **options):
    graph = loaded(source).optimize(verify=True, **options)
    graph.save(folder / "out.onnx")
    model = onnx.load(folder / "out.onnx")
    assert model.opset_import[0] == source.opset_import[0]
    assert_same_bits(run_in_onnxruntime(model, feeds), run_in_onnxruntime(source, feeds))
    return graph


SIZED = {
    "broadcast": "t = Add(a, b)",
    "expand": "t = Expand(a, m)",
    "slice to -n": "both = Concat<axis = 0>(b, a) end = Neg(n) t = Slice(both, zero, end)",
    "slice to n - 1": "end = Sub(n, one) t = Slice(b, zero, end)",
    "slice from -n": "start = Neg(n) t = Slice(b, start, last)",
    "slice backwards": "t = Slice(b, n, last, zero, back)",
    "reshape to n": "t = Reshape(b, n)",
    "reshape to n - 1": "size = Sub(n, one) t = Reshape(b, size)",
    "reshape to both": "c = Unsqueeze(a, one) p = Mul(c, b) s = Concat<axis = 0>(m, n) t = Reshape(p, s)",
    "reshape of a matrix": "p = Expand(b, rows) s = Concat<axis = 0>(m, n) t = Reshape(p, s)",
    "pool of 2": "u = Unsqueeze(b, front) t = MaxPool<kernel_shape = [2], strides = [2]>(u)",
    "pool of 3": "u = Unsqueeze(b, front) t = MaxPool<kernel_shape = [3], strides = [2]>(u)",
    "two pools": "u = Unsqueeze(b, front) p = MaxPool<kernel_shape = [2], strides = [2]>(u)"
    " t = MaxPool<kernel_shape = [2], strides = [2]>(p)",
    "mean": "t = ReduceMean(b)",
}


@pytest.mark.parametrize("name", SIZED)
def test_sizes_are_exact_where_some_are_0_or_1(tmp_path, name):
    source = model_of(
        f"(float[N] a, float[M] b) => (float[] t, bool[] like_a, bool[] like_b) {{"
        f" n = Shape(a) m = Shape(b) {SIZED[name]}"
        " sizes = Shape(t) like_a = Equal(sizes, n) like_b = Equal(sizes, m) }",
        **{"zero": [0], "one": [1], "back": [-1], "last": [2**63 - 1], "front": [0, 1], "rows": [3, 1]},
    )
    graph, runs = loaded(source), 0
    for n, m in itertools.product(range(5), repeat=2):
        feeds = {"a": np.arange(n, dtype="f"), "b": np.arange(m, dtype="f")}
        try:
            expected = run_in_onnxruntime(source, feeds)
        except RUNTIME_ERRORS:
            continue
        runs += 1
        assert graph["t"].shape_at({"N": n, "M": m}) == expected["t"].shape
        assert_same_bits(graph.run(feeds), expected)
        optimised_alike(source, tmp_path, feeds)
    assert runs > 1
    assert reflir.structural_equal(
        reflir.parse_text(reflir.to_text(graph["t"].type, ir.Type), ir.Type), graph["t"].type
    )


@pytest.mark.parametrize("op, kernel, stride", list(itertools.product(["MaxPool", "AveragePool"], [1, 2, 5], [1, 3])))
def test_a_pool_over_an_empty_axis(tmp_path, op, kernel, stride):
    pool = f"{op}<kernel_shape = [{kernel}], strides = [{stride}]>"
    source, runs = model_of(f"(float[N, 1, L] x) => (int64[3] y) {{ p = {pool}(x) y = Shape(p) }}"), 0
    for length in range(6):
        feeds = {"x": np.ones((0, 1, length), "f")}
        try:
            run_in_onnxruntime(source, feeds)
        except RUNTIME_ERRORS:
            continue
        runs += 1
        optimised_alike(source, tmp_path, feeds)
    assert runs > 0


@pytest.mark.parametrize("size", [70_000, 2**24 + 1, 2**31 + 5, 2**32 + 3])
@pytest.mark.parametrize("to", ["INT32", "UINT32", "FLOAT", "FLOAT16"])
@pytest.mark.parametrize("is_fixed", [False, True])
def test_a_size_that_a_cast_changes(tmp_path, size, to, is_fixed):
    source = model_of(
        f"(float[0, {size if is_fixed else 'N'}] x) => (int64[2] lost, bool[2] same) {{ s = Shape(x)"
        f" narrow = Cast<to = {getattr(onnx.TensorProto, to)}>(s) back = Cast<to = 7>(narrow)"
        " lost = Sub(back, s) same = Equal(back, s) }"
    )
    optimised_alike(source, tmp_path, {"x": np.ones((0, size), "f")})


def test_positive_sizes_allow_more_folds_and_leave_the_inputs_as_they_were(tmp_path, capsys):
    source = model_of(
        "(float[n, 6] x) => (float[?, ?] y) { s = Shape<end = 1>(x) c = Greater(s, zero)"
        " m = Neg(x) y = Where(c, x, m) }",
        zero=[0],
    )
    feeds = {"x": np.ones((2, 6), "f")}
    assert "Where" in ops_of(optimised_alike(source, tmp_path, feeds))
    folded = optimised_alike(source, tmp_path, feeds, positive_sizes=True)
    assert (ops_of(folded), str(folded.inputs[0].type)) == ([], "float32[n, 6]")
    onnx.save(source, tmp_path / "in.onnx")
    assert main(["optimize", str(tmp_path / "in.onnx"), str(tmp_path / "out.onnx"), "--positive-sizes", "--check"]) == 0
    assert ops_of(reflir.load(tmp_path / "out.onnx")) == ["Identity"]


@pytest.mark.parametrize("op, zero, stays", [("Add", 0.0, 1), ("Add", -0.0, 0), ("Sub", 0.0, 0), ("Sub", -0.0, 1)])
def test_the_sign_of_zero(tmp_path, op, zero, stays):
    source = model_of(f"(float[2] x) => (float[2] y) {{ t = {op}(x, z) y = Reciprocal(t) }}", z=np.float32(zero))
    assert ops_of(optimised_alike(source, tmp_path, {"x": np.float32([-0.0, 0.0])})).count(op) == stays


@pytest.mark.parametrize("text", ["t = Relu(x) y = Clip(t, low, inf)", "t = Clip(x, low, inf) y = Clip(t, low)"])
def test_joined_clips_treat_infinity_alike(tmp_path, text):
    source = model_of(f"(float[2] x) => (float[2] y) {{ {text} }}", low=np.float32(-1), inf=np.float32(np.inf))
    assert ops_of(optimised_alike(source, tmp_path, {"x": np.float32([np.inf, -np.inf])})) == ["Clip"]


BOTH = "p = Mul(x, a) q = Mul(p, b)"
DELICATE = {
    "quantised": f"{BOTH} y = QuantizeLinear(q, two)",
    "compared": f"{BOTH} y = Less(q, x)",
    "after a branch": f"r = If(c) <then_branch = t () => (float[] q) {{ {BOTH} }},"
    " else_branch = e () => (float[] n) { n = Neg(x) }> y = Floor(r)",
    "in a loop": f"{BOTH} y = Loop(once, c, q) <body = l (int64 i, bool go, float[] v) => (bool on, float[] f)"
    " { on = Identity(go) f = Floor(v) }>",
    "after a layer": "p = Gemm(x, w) q = Mul(p, b) y = Floor(q)",
    "out of range": "p = Mul(x, huge) y = Mul(p, tiny)",
}


@pytest.mark.parametrize("name", DELICATE)
def test_rounding_is_not_magnified(tmp_path, name):
    numbers = {"a": 1 / 41, "b": 41, "two": 2, "w": [[1 / 41]], "huge": 1e38, "tiny": 1e-30}
    weights = {key: np.float32(value) for key, value in numbers.items()}
    source = model_of(f"(float[256, 1] x, bool c) => (float[] y) {{ {DELICATE[name]} }}", once=1, **weights)
    source.graph.output[0].ClearField("type")
    optimised_alike(source, tmp_path, {"x": np.arange(256, dtype="f")[:, None], "c": np.array(True)})


def test_unbind_drops_the_axis(tmp_path):
    text = (
        "(float[n, 2] x) => (float[] y) { s = SplitToSequence<axis = 1, keepdims = 0>(x, one) y = SequenceAt(s, one) }"
    )
    assert ops_of(optimised_alike(model_of(text, one=1), tmp_path, {"x": np.ones((3, 2), "f")})) == ["Gather"]


@pytest.mark.parametrize(
    "text",
    [
        "t = Transpose(x) q = Cast<to = 17>(t)",
        "c = Cast<to = 17>(x) s = Shape(x) t = Concat<axis = 0>(s, one) q = Reshape(c, t)",
    ],
)
def test_float8_does_not_raise_the_opset(tmp_path, text):
    source = model_of(
        f"(float[n, m] x) => (float[] y) {{ {text} y = DequantizeLinear(q, s1) }}", 19, one=[1], s1=np.float32(1)
    )
    for positive in (False, True):
        loaded(source).optimize(positive_sizes=positive).save(tmp_path / "out.onnx")
        assert onnx.load(tmp_path / "out.onnx").opset_import[0].version == 19


@pytest.mark.parametrize("shape", [(2, 1, 4), (0, 3, 4)])
def test_two_old_softmaxes_stay_at_opset_7(tmp_path, shape):
    source = model_of("(float[n, m, 4] x) => (float[] y) { s = Softmax(x) y = Softmax(s) }", 7)
    optimised_alike(source, tmp_path, {"x": np.ones(shape, "f")})


LOG = backend.register_op("same_answers.Log", lambda types, attrs: types[0], num_inputs=1, pure=False)


@pytest.mark.parametrize("place", ["unused", "shape", "let", "under a let", "branch"])
def test_a_call_with_an_effect_stays(place):
    x, v, op = ir.Var("x", ir.TensorType([2], "float32")), ir.Var("v"), ir.get_op
    branches = [ir.Function([], x, unused=[LOG(x)]), ir.Function([], x)]
    function = {
        "unused": ir.Function([x], x, unused=[op("Neg")(LOG(x))]),
        "shape": ir.Function([x], op("Shape")(LOG(x))),
        "let": ir.Function([x], ir.Let(v, LOG(x), x)),
        "under a let": ir.Function([x], ir.Let(v, op("Neg")(x), op("Shape")(LOG(v)))),
        "branch": ir.Function([x], x, unused=[op("If")(ir.Constant(np.array(True)), *branches)]),
    }[place]
    assert str(reflir.Reflector(ir.Module({"main": function})).optimize(verify=True)).count("same_answers.Log") == 1


def test_unused_calls_without_an_effect_go():
    text = """(float[2] x, bool c) => (float[2] y) { y = Neg(x) r = RandomNormalLike(x) s = SequenceConstruct(x)
        i = If(c) <then_branch = t () => (float[] p) { p = Abs(x) }, else_branch = e () => (float[] q) { q = Exp(x) }>
        k = com.microsoft.Print(x) }"""
    assert ops_of(loaded(model_of(text)).optimize()) == ["Neg", "Print"]


DEFAULTED = {
    "folded": "t = Neg(k) y = Mul(x, t)",
    "one": "y = Mul(x, k)",
    "equal to a weight": "t = Mul(x, w) y = Add(t, k)",
    "unread": "t = Neg(k) y = Neg(x)",
    "in a branch": "y = If(c) <then_branch = t () => (float[] p) { p = Mul(x, k) },"
    " else_branch = e () => (float[] q) { q = Neg(x) }>",
}


@pytest.mark.parametrize("name", DEFAULTED)
def test_an_input_with_a_default_can_be_fed(tmp_path, name):
    ones = np.ones(2, "f")
    source = model_of(f"(float[2] x, float[2] k) => (float[2] y) {{ {DEFAULTED[name]} }}", k=ones, w=ones, c=True)
    for feeds in ({"x": 3 * ones}, {"x": 3 * ones, "k": 10 * ones}):
        graph = optimised_alike(source, tmp_path, feeds)
        assert [node.name for node in graph.inputs] == ["x"]
        for one in (graph, loaded(source)):
            assert_same_bits(one.run(feeds), run_in_onnxruntime(source, feeds))
    with pytest.raises(ValueError, match=r"'k' is float32\[2\]"):
        graph.run({"x": ones, "k": [1, 2, 3]})
    assert [value.name for value in exported(loaded(source).freeze_defaults().optimize(), tmp_path).graph.input] == [
        "x"
    ]


def test_a_loop_does_not_rest_on_a_default(tmp_path):
    text = """(float[6] x, int64[2] s) => (float[] y, int64[] z) { r = Reshape(x, s)
        y, z = Loop(once, c, r) <body = l (int64 i, bool go, float[] v) => (bool on, float[] w, int64[] size)
        { on = Identity(go) w = Neg(v) size = Shape(v) }> }"""
    source = model_of(text, s=[2, 3], once=1, c=True)
    optimised_alike(source, tmp_path, {"x": np.ones(6, "f"), "s": np.int64([1, 6])})


def checked(source, folder, capsys):
    onnx.save(source, folder / "in.onnx")
    code = main(["optimize", str(folder / "in.onnx"), str(folder / "out.onnx"), "--quiet", "--check"])
    return code, capsys.readouterr().out.splitlines()[-1]


def test_check_compares_finite_numbers_or_fails(tmp_path, capsys):
    masked = """(float[1, 3] x, int64[1, 3] mask) => (float[1, 3] y) {
        s = Cast<to = 9>(mask) h = Where(s, x, low) y = Softmax(h) }"""
    code, line = checked(model_of(masked, low=np.float32(-np.inf)), tmp_path, capsys)
    assert (code, line[:9]) == (0, "y: agrees")
    assert main(["run", str(tmp_path / "in.onnx"), "--random"]) == 0
    assert "nan" not in capsys.readouterr().out
    (tmp_path / "out.onnx").unlink()
    code, line = checked(model_of("(float[3] x) => (float[3] y) { d = Sub(x, x) y = Div(d, d) }"), tmp_path, capsys)
    assert (code, "could not be checked" in line, (tmp_path / "out.onnx").exists()) == (1, True, False)
    lookup = model_of("(int64[2] i) => (float[2] y) { y = Gather(w, i) }", w=np.float32([5]))
    assert checked(lookup, tmp_path, capsys)[0] == 0
