"""Fixing sizes, cutting, converting to float16 and dropping inputs."""

import sys
import warnings

import numpy as np
import onnx
import pytest

import reflir
from compiling import run
from onnx_cases import assert_agrees, assert_close, exported, loaded, minilm, model_of, operators, run_in_onnxruntime
from random_models import SIZES, random_model
from reflir.cli import main
from shared_data import shared_path

W = np.random.default_rng(0).standard_normal((4, 4), np.float32) / 2
NET = """(float[batch, 4] x, float[batch, 4] skip, int64[s] idle) => (float[batch, 4] y) {
    a = MatMul(x, w)  r = Relu(a)  left, right = Split<axis = 1, num_outputs = 2>(r)
    joined = Concat<axis = 1>(right, left)  y = Add(joined, skip)  dead = Neg(r)
}"""


def names(nodes):
    return [node.name for node in nodes]


def test_a_number_beyond_64_bits_in_the_name_of_a_size_is_not_read_as_0():
    graph = loaded(model_of('(float[n] x, float["99999999999999999999 + n"] z) => (float[n] y) { y = Relu(x) }'))
    assert not isinstance(graph.fix_sizes({"n": 2})["z"].shape[0], int)


def test_sizes_are_fixed_everywhere(tmp_path):
    text = """(float[n, past] x, float[n, "past + 1"] mask, float[n, m] z) => (float[n, m] y) {
        y = Loop(two, yes, z) <body = b (int64 i, bool c, float[n, m] v) => (bool d, float[n, m] u) {
            d = Identity(c)  u = Neg(v)
        }>
    }"""
    graph = loaded(model_of(text, two=2, yes=True))
    fixed = graph.fix_sizes({"n": 2, "past": 5})
    assert [str(node.type) for node in (*fixed.inputs, fixed["y"])] == [
        "float32[2, 5]",
        "float32[2, 6]",
        *["float32[2, m]"] * 2,
    ]
    assert str(graph["y"].type) == "float32[n, m]"
    assert [
        d.dim_value or d.dim_param for d in exported(fixed, tmp_path).graph.output[0].type.tensor_type.shape.dim
    ] == [2, "m"]


def test_wrong_sizes_are_named():
    graph = loaded(model_of(NET, w=W))
    with pytest.raises(KeyError, match=r"no input has the size 'bacth' \(did you mean 'batch'"):
        graph.fix_sizes({"bacth": 1})
    with pytest.raises(KeyError, match="there are 'batch', 's'"):
        graph.fix_sizes({"sequence_length": 1})
    with pytest.raises(ValueError, match="'batch' cannot be -1"):
        graph.fix_sizes({"batch": -1})
    with pytest.raises(TypeError, match="'y' = Add"):
        loaded(model_of("(float[n] x) => (y) { y = Add(x, w) }", w=W[0])).fix_sizes({"n": 3})


def test_a_cut_has_exactly_what_is_named(tmp_path):
    graph = loaded(model_of(NET, w=W))
    truth = graph.run({"x": W, "skip": W}, ["a", "r", "left", "right", "joined", "y"]) | {"x": W, "skip": W, "w": W}
    for inputs, outputs, kept in [
        (["a"], ["joined", "r"], "Relu Split Concat"),
        (["left", "r"], ["joined"], "Split Concat"),
        (["skip", "joined"], None, "Add"),
        (["w", "x"], ["a", "x"], "MatMul"),
        (None, ["right"], "MatMul Relu Split"),
    ]:
        part = graph.cut(inputs=inputs, outputs=outputs)
        assert (names(part.inputs), list(part.outputs), operators(part)) == (inputs or ["x"], outputs or ["y"], kept)
        reflir.transform.verify(part.module)
        found = run_in_onnxruntime(exported(part, tmp_path), {name: truth[name] for name in inputs or ["x"]})
        assert list(found) == list(part.outputs)
        for name, array in found.items():
            assert_close(array, truth[name], atol=1e-6)
    with pytest.raises(ValueError, match="also need 'skip'"):
        graph.cut(inputs="r")
    with pytest.raises(KeyError, match="did you mean 'joined'"):
        graph.cut(outputs=["joind"])
    with pytest.raises(ValueError, match="'r' is named twice"):
        graph.cut(["r", graph["r"]], "joined")


def test_a_cut_takes_along_weights_and_what_subgraphs_read():
    folder = shared_path("data/caffe2/lenet")
    part = reflir.load(folder / "predict_net.pbtxt", inputs=folder / "inputs.json").cut("pool1", "pool2")
    assert names(part.inputs) == ["pool1", "conv2_w", "conv2_b"]
    text = """(float[2] x, bool c) => (y) {
        a = Neg(x)  b = Abs(a)
        y = If(c) <then_branch = t () => (p) { p = Relu(b) }, else_branch = e () => (q) { q = Exp(a) }>
    }"""
    part = loaded(model_of(text)).cut(["a", "c"])
    assert operators(part) == "Abs If" and part.run({"a": [-1, 2], "c": True})["y"].tolist() == [1, 2]


def test_unread_inputs_go(tmp_path):
    graph = loaded(model_of(NET.replace("idle", "idle, float[4, 4] w, float[4, 4] spare"), w=W, spare=W))
    assert names(exported(graph.drop_unused_inputs(), tmp_path).graph.input) == ["x", "skip", "w"]
    assert names(graph.inputs) == ["x", "skip", "idle"]


def test_float16_keeps_the_interface(tmp_path):
    model = model_of(NET.replace("=> (", "=> (float[batch, 4] r, float[batch, 4] x, "), w=W)
    half = loaded(model).to_float16()
    assert [node.dtype for node in (*half.inputs[:2], *half.outputs.values())] == ["float32"] * 5
    assert [half[name].dtype for name in ("w", "a", "joined", "y")] == ["float16"] * 3 + ["float32"]
    reflir.transform.verify(half.module)
    exported(half, tmp_path)
    assert_agrees(model, half, tmp_path, rtol=1e-2, atol=1e-2)


def test_what_needs_range_or_digits_stays_float32(tmp_path):
    text = """(float[n, 4] x, float[1, 1, 9] image) => (y, e, big) {
        p = MatMul(x, w)  loud = Mul(p, thousand)  square = Mul(loud, loud)  mean = ReduceMean(square, last)
        safe = Add(mean, tiny)  root = Sqrt(safe)  normal = Div(loud, root)  y = MatMul(normal, w)
        floor = Max(x, tiny)  e = Log(floor)
        scales = Concat<axis = 0>(ones, third)  big = Resize(image, , scales)
    }"""
    numbers = {"thousand": 1000, "tiny": 1e-12, "ones": [1, 1], "third": [1.3334]}
    model = model_of(text, w=W, last=[-1], **{name: np.float32(value) for name, value in numbers.items()})
    half = loaded(model).to_float16()
    assert {node.name for node in half if node.dtype == "float16" and node.op not in ("Cast", "Constant")} == {
        "p",
        "loud",
        "y.float16",
        "big.float16",
    }
    assert_agrees(model, half, tmp_path, rtol=1e-2, atol=1e-2)


def test_a_weight_that_overflows_stays_float32(tmp_path):
    model = model_of(
        "(float[n, 4] x) => (y) { a = MatMul(x, w)  b = MatMul(a, huge)  y = Relu(b) }", w=W, huge=1e6 * abs(W)
    )
    with pytest.warns(reflir.ModelWarning, match="'huge'.*overflows float16") as caught:
        half = loaded(model).to_float16()
    assert len(caught) == 1 and [half[name].dtype for name in ("w", "huge", "b")] == ["float16", "float32", "float32"]
    assert_agrees(model, half, tmp_path, rtol=1e-2, atol=1e4)


@pytest.mark.parametrize("node", ["Div(x, small)", "BatchNormalization<epsilon = 0.0>(x, ones, ones, ones, small)"])
def test_a_small_divisor_stays_float32(node, tmp_path):
    model = model_of(f"(float[n, 2] x) => (y) {{ y = {node} }}", small=np.float32([1, 1e-8]), ones=np.ones(2, "f"))
    assert_agrees(model, loaded(model).to_float16(), tmp_path, rtol=1e-2, atol=1e-2)


def test_a_weight_that_is_read_in_both_dtypes_is_stored_once(tmp_path):
    text = "(int64[3] i) => (y) { e = Gather(w, i)  s = Sin(e)  t = Transpose(w)  y = MatMul(s, t) }"
    model = model_of(text, w=np.ones((400, 64), "f"))
    assert exported(loaded(model).to_float16(), tmp_path).ByteSize() < 1.02 * model.ByteSize()


@pytest.mark.filterwarnings("ignore::reflir.ModelWarning")
@pytest.mark.parametrize("fuse", [False, True])
@pytest.mark.parametrize("mask", ["Where(seen, zero, low)", "Identity(given)"])
def test_a_mask_gives_no_nan(fuse, mask, tmp_path):
    text = f"""(float[1, 1, 3, 4] x, bool[1, 1, 3, 3] seen, float[1, 1, 3, 3] given) => (y) {{
        mask = {mask}  k = Transpose<perm = [0, 1, 3, 2]>(x)  s = MatMul(x, k)  t = Add(s, mask)  p = Softmax(t)
        y = MatMul(p, x)
    }}"""
    low = np.finfo("f").min
    graph = loaded(model_of(text, zero=np.float32(0), low=low)).optimize(fuse=fuse)
    seen = np.tril(np.ones((1, 1, 3, 3), bool), -1)
    feeds = {"x": np.ones((1, 1, 3, 4), "f"), "seen": seen, "given": np.where(seen, 0, low).astype("f")}
    assert np.isfinite(run_in_onnxruntime(exported(graph.to_float16(), tmp_path), feeds)["y"]).all()


def test_float16_keeps_what_it_is_told_or_finds():
    text = "(float[n, 4] x) => (y) { a = MatMul(x, w)  far = Add(a, big)  back = Sub(far, big)  y = MatMul(back, w) }"
    graph = loaded(model_of(text, w=W, big=np.float32(4096)))
    assert [graph.to_float16(keep)["a"].dtype for keep in ((), "a", ["MatMul"], "w")] == ["float16", *["float32"] * 3]
    with pytest.raises(KeyError, match="did you mean 'back'"):
        graph.to_float16("bakc")
    feeds = {"x": np.random.default_rng(0).random((5, 4), np.float32)}
    expected, found = graph.run(feeds)["y"], graph.to_float16(samples=[feeds], tolerance=5e-3)
    assert abs(graph.to_float16().run(feeds)["y"] - expected).max() > 5e-3 * abs(expected).max()
    assert abs(found.run(feeds)["y"] - expected).max() <= 5e-3 * abs(expected).max()
    assert [found[name].dtype for name in ("a", "far")] == ["float16", "float32"]


@pytest.mark.parametrize(
    "body",
    [
        "g = HardSigmoid<alpha = 0.16666667>(x)  y = Mul(g, x)",
        "a = Add(x, three)  c = Clip(a, zero, six)  m = Mul(x, c)  y = Div(m, six)",
        "a = Add(three, x)  c = Clip(a, zero, six)  d = Div(c, six)  y = Mul(x, d)",
    ],
)
def test_hard_swish_is_fused_if_the_opset_may_rise(body, tmp_path):
    numbers = {name: np.float32(value) for name, value in {"zero": 0, "three": 3, "six": 6}.items() if name in body}
    model = model_of(f"(float[n, 4] x) => (y) {{ {body} }}", 13, **numbers)
    fused = loaded(model).optimize(fuse=True)
    assert fused["y"].op == "HardSwish" != loaded(model).optimize(fuse=True, max_opset=13)["y"].op
    with pytest.warns(reflir.ModelWarning, match="opset 14 and not at its own, 13.*HardSwish"):
        assert_agrees(model, fused, tmp_path, rtol=1e-5, atol=1e-6)
    other = model_of("(float[n, 4] x) => (y) { g = HardSigmoid(x)  y = Mul(g, x) }", 13)
    assert loaded(other).optimize(fuse=True)["y"].op == "Mul"


@pytest.mark.parametrize("opset", [9, 13, 21])
def test_random_models_stay_valid_in_float16(opset, tmp_path):
    halved = 0
    for seed in range(40):
        builder, model = random_model(seed, opset)
        try:
            onnx.checker.check_model(model, full_check=True)
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
            continue
        graph = loaded(model)
        half = graph.to_float16()
        assert [node.dtype for node in half.outputs.values()] == [node.dtype for node in graph.outputs.values()]
        assert list(run_in_onnxruntime(exported(half, tmp_path), builder.feeds(SIZES))) == list(graph.outputs)
        halved += any(node.dtype == "float16" for node in half)
    assert halved > 15


def test_minilm_in_float16_is_half_as_large(tmp_path):
    graph = reflir.load(minilm()).optimize()
    with warnings.catch_warnings(action="ignore", category=reflir.ModelWarning):  # Its mask holds the lowest float.
        graph.to_float16().save(tmp_path / "half.onnx")
    assert (tmp_path / "half.onnx").stat().st_size < 46e6
    ids = np.array([[101, 7592, 2088, 102, 0]])
    feeds = {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": 0 * ids}
    (found,), (expected,) = (run_in_onnxruntime(path, feeds).values() for path in (tmp_path / "half.onnx", minilm()))
    assert_close(found, expected, atol=2e-2)


def test_the_command_does_each_job(tmp_path, capsys):
    onnx.save(model_of(NET, w=W), source := tmp_path / "model.onnx")
    files = [str(source), str(out := tmp_path / "out.onnx")]
    assert main(["convert", *files, "--fix-size", "batch=2", "--cut-input", "a", "--cut-output", "left"]) == 0
    assert [str(node.type) for node in (*reflir.load(out).inputs, *reflir.load(out).outputs.values())] == [
        "float32[2, 4]",
        "float32[2, 2]",
    ]
    assert main(["optimize", *files, "--float16", "--drop-unused-inputs", "--check"]) == 0
    assert names(reflir.load(out).inputs) == ["x", "skip"] and reflir.load(out)["w"].dtype == "float16"
    assert main(["optimize", *files, "--float16", "--check", "--tolerance", "1e-7"]) == 1
    assert main(["convert", *files, "--float16", "--keep", "MatMul"]) == 0
    assert reflir.load(out)["w"].dtype == "float32"
    assert main(["convert", *files, "--fix-size", "bach=2"]) == 1
    assert "did you mean 'batch'" in capsys.readouterr().err


def test_ml_dtypes_is_imported_only_for_its_types():
    script = """import sys, reflir, reflir.cli
reflir.NDArray([1.0], "float16").numpy()
print("ml_dtypes" in sys.modules, reflir.NDArray([1.5], "bfloat16").numpy().dtype)"""
    assert run(sys.executable, "-c", script) == "False bfloat16\n"
