"""Each small rewrite and fusion fires where it is sound, and only there."""

import random
import re

import numpy as np
import onnx
import pytest

import reflir
from onnx_cases import assert_agrees, loaded, minilm, model_of, operators
from reflir._compare import count_operators
from reflir.cli import main
from shared_data import shared_path

pytestmark = pytest.mark.filterwarnings("ignore::reflir.UnsupportedOperatorWarning")
RANDOM = np.random.default_rng(0)
FLOATS = {
    "zero": 0,
    "one": 1,
    "two": 2,
    "three": 3,
    "half": 0.5,
    "low": -1,
    "magic": 12582912,
    "minus_magic": -12582912,
}
FLOATS |= {"tiny": 1e-30, "huge": 1e30, "eps": 1e-5, "root2": 2**0.5, "k1": 0.044715, "k2": 0.7978846, "never": -np.inf}
CONSTANTS = {
    **{name: np.float32(value) for name, value in FLOATS.items()},
    **{f"i{value}".replace("-", "_"): np.int64([value]) for value in range(-2, 6)},
    **{"end": np.int64([2**63 - 1]), "front": np.int64([-(2**63) + 1]), "yes": np.bool_(True), "no": np.bool_(False)},
    **{"s1": np.int64(1), "s2": np.int64(2), "s3": np.int64(3), "s_1": np.int64(-1), "parts": np.int64([1, 3])},
    **{"ones": np.ones((2, 4), "f"), "last_two": np.int64([-2, -1]), "shift": np.int64([1, 0, -1, 0])},
    **{"pads": np.int64([0, 0, 1, 2, 0, 0, 0, 1]), "channel_pads": np.int64([0, 1, 0, 0, 0, 0, 0, 0])},
    **{
        name: RANDOM.random(shape, np.float32)
        for name, shape in [("v", 4), ("u", 4), ("m", (4, 4)), ("k", (2, 4, 3, 3))]
    },
    "column": RANDOM.random((4, 1), np.float32),
}
ROW, IMAGE, HEADS = "float[n, 4] x", "float[n, 4, 5, 6] x", "float[n, 2, s, 4] x"
TO_LAST, TO_FIRST = "Transpose<perm = [0, 2, 3, 1]>", "Transpose<perm = [0, 3, 1, 2]>"
IF = "If<then_branch = t () => (p) { p = Relu(x) }, else_branch = e () => (q) { s = Neg(x)  q = Exp(s) }>"


def model_with(inputs, nodes, opset=18):
    read = re.findall(r"\w+", nodes)
    return model_of(
        f"({inputs}) => (y) {{ {nodes} }}", opset, **{name: a for name, a in CONSTANTS.items() if name in read}
    )


@pytest.mark.parametrize(
    ("inputs", "nodes", "left"),
    [
        (ROW, "a = Mul(one, x)  b = Sub(a, zero)  y = Pow(b, one)", ""),
        (ROW, "y = Sub(zero, x)", "Sub"),
        ("float[4] x", "y = Mul(x, ones)", "Mul"),
        ("float[n, 1] x", "y = Expand(x, i4)", "Expand"),
        ("float[n] x, float[m] z", "s = Shape(z)  y = Expand(x, s)", "Shape Expand"),
        (ROW, "y = Slice(x, i_1, front, i0, i_1)", "Slice"),
        (ROW, "y = Pad(x, shift)", "Pad"),
        (ROW, f"y = {IF}(no)", "Neg Exp"),
        (ROW, f"z = Shape(x)  w = Gather(z, s1)  c = Greater(w, s2)  y = {IF}(c)", "Relu"),
        ("float[4] x, float[n, 4] z", "y = Where(yes, x, z)", "Where"),
        (ROW, "a = Neg(x)  y = Where(no, x, a)", "Neg"),
        (ROW, "a = Neg(x)  b = Neg(a)  c = Abs(b)  y = Abs(c)", "Abs"),
        (ROW, "a = Abs(x)  y = Sign(a)", "Abs Sign"),
        (ROW, "a = Mul(v, x)  y = Mul(a, half)", "Mul"),
        (ROW, "a = Mul(x, half)  y = Mul(a, two)", ""),
        (ROW, "a = Mul(x, k1)  b = Mul(a, three)  c = Neg(b)  y = Sin(c)", "Mul Mul Neg Sin"),
        (ROW, "a = MatMul(x, m)  b = Div(a, three)  y = Floor(b)", "MatMul Div Floor"),
        (ROW, "a = Mul(x, k1)  b = Mul(a, three)  c = MatMul(b, m)  y = Sin(c)", "Mul MatMul Sin"),
        (ROW, "a = Mul(x, huge)  b = Neg(a)  c = Mul(b, tiny)  y = Mul(c, tiny)", "Mul Neg Mul Mul"),
        (ROW, "a = Add(x, magic)  y = Add(a, minus_magic)", "Add Add"),
        ("int64[n] x", "a = Add(x, s2)  y = Add(s3, a)", "Add"),
        (ROW, "a = Clip(x, low, half)  b = Relu(a)  y = Clip(b, one)", "Clip"),
        (ROW, "a = Clip(x, , low)  y = Relu(a)", "Clip"),
        (ROW, "a = Cast<to = 10>(x)  y = Cast<to = 1>(a)", "Cast Cast"),
        ("int8[n] x", "a = Cast<to = 12>(x)  y = Cast<to = 1>(a)", "Cast Cast"),
        ("int8[n] x", "a = Cast<to = 7>(x)  y = Cast<to = 1>(a)", "Cast"),
        (ROW, "a = Concat<axis = -1>(x, x)  y = Concat<axis = 1>(x, a)", "Concat"),
        (ROW, "a = Concat<axis = 0>(x, x)  b = Neg(a)  y = Concat<axis = 1>(b, a)", "Concat Neg Concat"),
        (ROW, "s = SplitToSequence<axis = 1>(x, parts)  y = SequenceAt(s, s_1)", "Slice"),
        (ROW, "s = SplitToSequence<axis = -1>(x, s3)  y = SequenceAt(s, s_1)", "Slice"),
        (ROW, "s = SplitToSequence<keepdims = 0>(x)  y = SequenceAt(s, s1)", "Gather"),
        (ROW, "a = Neg(x)  s = SequenceConstruct(x, a)  y = SequenceAt(s, s1)", "Neg"),
        (IMAGE, "a = Slice(x, i1, end, i3)  b = Slice(a, i1, i3, i_1)  y = Slice(b, i_1, front, i2, i_2)", "Slice"),
        (IMAGE, "a = Slice(x, i1, i_1, i3)  y = Slice(a, i_2, end, i3)", "Slice Slice"),
        (IMAGE, "a = Pad(x, pads)  y = Conv<pads = [1, 0, 1, 0]>(a, k)", "Conv"),
        (IMAGE, "a = Pad(x, pads, one)  y = Conv(a, k)", "Pad Conv"),
        (IMAGE, 'a = Pad<mode = "edge">(x, pads)  y = Conv(a, k)', "Pad Conv"),
        ("float[n, 3, 5, 6] x", "a = Pad(x, channel_pads)  y = Conv(a, k)", "Pad Conv"),
        (HEADS, "a = ReduceMax(x, i1)  y = Squeeze(a, i1)", "ReduceMax"),
        (HEADS, "a = ReduceSum<keepdims = 0>(x, i1)  y = Unsqueeze(a, i2)", "ReduceSum Unsqueeze"),
        (ROW, "t = Transpose(x)  y = Gemm<transB = 1>(t, t)", "Gemm"),
        (ROW, "a = MatMul(x, m)  b = Div(a, v)  y = Add(u, b)", "Gemm"),
        ("float[1, 4] x", "a = MatMul(x, m)  y = Add(a, m)", "MatMul Add"),
        ("float[4, 4] x", "a = MatMul(x, m)  y = Mul(a, column)", "MatMul Mul"),
        (
            IMAGE,
            f"a = {TO_LAST}(x)  b = Mul(a, v)  c = Sigmoid(b)  d = {TO_LAST}(x)  e = Add(c, d)  y = {TO_FIRST}(e)",
            "Mul Sigmoid Add",
        ),
        (
            IMAGE,
            f"a = {TO_LAST}(x)  b = Mul(a, v)  c = Mul(b, b)  d = Max(c, b, a, one)  y = {TO_FIRST}(d)",
            "Mul Mul Max",
        ),
        (
            IMAGE,
            f"a = {TO_LAST}(x)  b = Neg(a)  c = Add(a, b)  d = {TO_FIRST}(c)  e = ReduceSum(b)  y = Add(d, e)",
            "Transpose Neg Add ReduceSum Add Transpose",
        ),
        (f"{IMAGE}, float[4] z", f"a = {TO_LAST}(x)  b = Mul(a, z)  y = {TO_FIRST}(b)", "Transpose Mul Transpose"),
        (IMAGE, f"a = {TO_LAST}(x)  b = Softmax(a)  y = {TO_FIRST}(b)", "Transpose Softmax Transpose"),
    ],
)
def test_small_rewrite(inputs, nodes, left, tmp_path):
    model = model_with(inputs, nodes)
    graph = loaded(model).optimize(verify=True)
    assert operators(graph) == left
    assert_agrees(model, graph, tmp_path)
    assert onnx.load(tmp_path / "changed.onnx").opset_import[0].version == 18


@pytest.mark.parametrize("seed", range(60))
def test_moving_transposes_keeps_values_and_adds_none(seed, tmp_path):
    dice, lines = random.Random(seed), []
    for i in range(1, 14):
        a, b = (f"v{dice.randrange(max(0, i - 2), i)}" for _ in range(2))
        turns = [f"Transpose<perm = {order}>({a})" for order in ([1, 2, 0], [2, 0, 1])]
        others = [f"Tanh({a})", f"Max({a}, {b})", f"Sub({a}, {dice.choice(['v', 'column', 'm', 'half'])})"]
        lines.append(f"v{i} = {dice.choice(turns + others)}")
    model = model_with("float[4, 4, 4] v0", f"{' '.join(lines)}  y = Add(v13, v{dice.choice([13, 13, 6])})")
    before = loaded(model).optimize("remove_dead_code")
    for graph in before.optimize(["move_transposes", "remove_dead_code"], verify=True), before.optimize(verify=True):
        assert operators(graph).count("Transpose") <= operators(before).count("Transpose")
        assert len(operators(graph).split()) <= len(operators(before).split())
        assert_agrees(model, graph, tmp_path)


def normalization(centre, square, divide, axes="i_1"):
    first = f"mean = ReduceMean(x, {axes})  d = Sub(x, mean)" if centre else "d = Identity(x)"
    return f"{first}  p = {square}  var = ReduceMean(p, {axes})  e = Add(var, eps)  root = Sqrt(e)  {divide}"


def attention(scores, guard="w = Identity(soft)", axis=-1):
    heads = "q = Sin(x)  c = Cos(x)  t = Transpose<perm = [0, 1, 3, 2]>(c)"
    return f"{heads}  {scores}  soft = Softmax<axis = {axis}>(scores)  {guard}  y = MatMul(w, x)"


ERF = "a = Div(x, root2)  e = Erf(a)  g = Add(e, one)"
TANH = "a = Mul(k1, cube)  b = Add(x, a)  c = Mul(k2, b)  t = Tanh(c)  g = Add(one, t)"
SCALED = "a = Mul(q, half)  b = Mul(t, half)  raw = MatMul(a, b)"
JOINED = """s = Shape(c)  rows = Slice(s, i2, i3)  f = Concat<axis = 0>(i_1, rows, i4)  flat = Reshape(c, f)
    swapped = Transpose<perm = [0, 2, 1]>(flat)  lead = Slice(s, i0, i2)  g = Concat<axis = 0>(lead, i4, rows)
    back = Reshape(swapped, g)  a = Mul(q, half)  b = Mul(back, half)  scores = MatMul(a, b)"""
MASKED = f"{SCALED}  seen = Greater(z, two)  mask = Where(seen, zero, never)  scores = Add(raw, mask)"


# The forms are those of PyTorch's TorchScript exporter and of its Dynamo exporter.
@pytest.mark.parametrize(
    ("inputs", "nodes", "left"),
    [
        (
            ROW,
            normalization(True, "Pow(d, two)", "n = Div(d, root)  g = Mul(n, v)  y = Add(g, u)"),
            "LayerNormalization",
        ),
        (IMAGE, normalization(True, "Mul(d, d)", "y = Div(d, root)", "last_two"), "LayerNormalization"),
        (
            "float[4, 4] x",
            normalization(True, "Pow(d, two)", "n = Div(d, root)  y = Mul(n, column)"),
            "LayerNormalization Mul",
        ),
        (IMAGE, normalization(True, "Pow(d, two)", "y = Div(d, root)", "i1"), None),
        (ROW, normalization(True, "Pow(d, three)", "y = Div(d, root)").replace("Add(var, eps)", "Abs(var)"), None),
        (
            ROW,
            normalization(False, "Pow(d, two)", "r = Reciprocal(root)  n = Mul(d, r)  y = Mul(n, v)", "i1"),
            "RMSNormalization",
        ),
        (
            ROW,
            normalization(False, "Pow(d, two)", "r = Div(one, root)  n = Mul(d, r)  y = Mul(v, n)"),
            "RMSNormalization",
        ),
        (ROW, f"{ERF}  h = Mul(x, g)  y = Mul(h, half)", "Gelu"),
        (ROW, f"{ERF}  h = Mul(half, g)  y = Mul(x, h)", "Gelu"),
        (ROW, f"{ERF}  h = Mul(x, g)  y = Mul(h, three)", None),
        (ROW, f"cube = Pow(x, three)  {TANH}  h = Mul(x, half)  y = Mul(h, g)", "Gelu"),
        (ROW, f"s = Mul(x, x)  cube = Mul(x, s)  {TANH}  h = Mul(x, g)  y = Mul(half, h)", "Gelu"),
        (HEADS, attention(f"{SCALED}  scores = Identity(raw)"), "Sin Cos Attention"),
        (HEADS, attention(JOINED), "Sin Cos Attention"),
        (
            f"{HEADS}, float[s, s] z",
            attention("raw = MatMul(q, t)  d = Div(raw, two)  scores = Add(z, d)"),
            "Sin Cos Attention",
        ),
        (
            f"{HEADS}, float[n, 1, 1, s] z",
            attention(MASKED, "bad = IsNaN(soft)  w = Where(bad, zero, soft)"),
            "Sin Cos Greater Where Shape Shape Concat Expand Attention IsNaN Where",
        ),
        (HEADS, attention(f"{SCALED}  scores = Identity(raw)", axis=2), None),
        (HEADS, attention("raw = MatMul(q, t)  scores = Mul(raw, low)"), None),
    ],
)
def test_fusion(inputs, nodes, left, tmp_path):
    model = model_with(inputs, nodes)
    positive = JOINED in nodes  # Its reshapes are a transpose only where no size is 0.
    plain = loaded(model).optimize(positive_sizes=positive)
    fused = loaded(model).optimize(fuse=True, positive_sizes=positive, verify=True)
    assert operators(fused) == (left or operators(plain)) and operators(plain) != left
    assert_agrees(model, fused, tmp_path)
    assert operators(plain.optimize(fuse=True)) == operators(fused)


def test_minilm_is_fused_only_when_asked(tmp_path):
    for options, opset in ([], 11), (["--fuse", "--check"], 23):
        assert main(["optimize", minilm(), str(tmp_path / "out.onnx"), *options]) == 0
        assert onnx.load(tmp_path / "out.onnx").opset_import[0].version == opset
    counts = count_operators(reflir.load(tmp_path / "out.onnx").module)
    assert [counts[op] for op in ("LayerNormalization", "Gelu", "Attention", "Softmax")] == [13, 6, 6, 0]


@pytest.mark.parametrize("find", [lambda: shared_path("data/onnx/bidi_lstm.onnx"), lambda: minilm("model_quantized")])
def test_recurrent_and_quantised_models_can_be_checked(find, tmp_path, capsys):
    assert main(["optimize", str(find()), str(tmp_path / "out.onnx"), "--check"]) == 0
    assert "agrees" in capsys.readouterr().out


def test_large_weights_merge_only_if_every_byte_agrees():
    a = np.zeros(4096, np.float32)
    b = a.copy()
    b[1000] = 1
    model = model_of("(float[4096] x) => (y) { y = Max(x, a, b, c, d) }", a=a, b=b, c=a, d=a + 1)
    assert [node.name for node in loaded(model).optimize("merge_duplicates").weights] == ["a", "b", "d"]
