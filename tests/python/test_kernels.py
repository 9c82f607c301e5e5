"""The kernels against ONNX's operator cases and against ONNX Runtime."""

import itertools
import json

import numpy as np
import onnx
import pytest
from onnx import helper

import reflir
from onnx_cases import (
    CASES,
    assert_close,
    caffe2_feeds,
    case_feeds,
    loaded,
    model_of,
    only_tensors,
    read_tensors,
    run_in_onnxruntime,
    shared_model_feeds,
)
from shared_data import shared_path

KERNELS = {str(name): [str(d) for d in dtypes] for name, dtypes in reflir.get_global_func("eval.ListKernels")().items()}

# These have no case with fixed results. tests/eval/kernels_test.cpp and the comparisons below cover them.
WITHOUT_CASES = {"Dense", "GlobalLpPool", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}


def dtype_name(code):
    return "string" if code == onnx.TensorProto.STRING else helper.tensor_dtype_to_np_dtype(code).name


def is_claimed(model):
    """Whether kernels claim all the operators of a case, and the dtypes of those that read its inputs."""
    dtypes = {v.name: dtype_name(v.type.tensor_type.elem_type) for v in (*model.graph.input, *model.graph.output)}
    graphs = [model.graph]
    for node in (node for graph in graphs for node in graph.node):
        graphs += [attribute.g for attribute in node.attribute if attribute.HasField("g")]
        if node.op_type in ("Constant", "If", "Loop", "Scan"):
            continue
        if node.domain or node.op_type not in KERNELS or node.op_type.startswith("Random"):
            return False
        checked = [*node.input[:1], *(node.output if node.op_type.startswith("Cast") else [])]
        if KERNELS[node.op_type] and any(
            dtypes[name] not in KERNELS[node.op_type] for name in checked if name in dtypes
        ):
            return False
    return True


MODELS = {case: onnx.load(case / "model.onnx") for case in CASES}
CLAIMED = [case for case, model in MODELS.items() if only_tensors(model) and is_claimed(model)]


def test_every_kernel_has_a_case():
    covered = {MODELS[case].graph.node[0].op_type for case in CLAIMED if len(MODELS[case].graph.node) == 1}
    assert {name for name in KERNELS if "." not in name} - covered == WITHOUT_CASES


# Before onnx 1.24, the stored results of these missed the last corner.
CORRECTED = {f"test_resize_downsample_scales_{mode}_align_corners" for mode in ("cubic", "linear")}


@pytest.mark.parametrize("case", CLAIMED, ids=lambda case: case.name)
def test_operator_case(case):
    model, feeds = MODELS[case], case_feeds(case, MODELS[case])
    results = reflir.load(case / "model.onnx").run(feeds)
    right = run_in_onnxruntime(model, feeds).values() if case.name in CORRECTED else read_tensors(case, "output")
    for output, expected in zip(model.graph.output, right, strict=True):
        assert_close(results[output.name], expected)


def compare_with_onnxruntime(tmp_path, op_type, inputs, outputs=("y",), **attrs):
    """An input is an array, None when absent, or the shape of random numbers."""
    random = np.random.default_rng(0)
    feeds = {
        f"x{i}": x if isinstance(x, np.ndarray) else random.standard_normal(x, np.float32)
        for i, x in enumerate(inputs)
        if x is not None
    }
    graph = helper.make_graph(
        [helper.make_node(op_type, ["" if x is None else f"x{i}" for i, x in enumerate(inputs)], outputs, **attrs)],
        "test",
        [helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape) for n, x in feeds.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    onnx.save(model, tmp_path / "model.onnx")
    results = reflir.load(tmp_path / "model.onnx").run(feeds)
    for name, expected in run_in_onnxruntime(model, feeds).items():
        assert_close(results[name], expected, atol=1e-4)


def random_window(seed):
    random = np.random.default_rng(seed)
    axes = seed % 3 + 1
    kernel = random.integers(1, 4, axes)
    return random.integers(7, 11, axes).tolist(), {
        "kernel_shape": kernel.tolist(),
        "strides": random.integers(1, 4, axes).tolist(),
        "dilations": random.integers(1, 3, axes).tolist(),
        "pads": random.integers(0, np.tile(kernel, 2)).tolist(),
    }


@pytest.mark.parametrize("seed", range(24))
def test_windows_in_one_to_three_dimensions(tmp_path, seed):
    sizes, window = random_window(seed)
    x, kernel, group, ceil_mode = [2, 4, *sizes], window["kernel_shape"], 2 ** (seed // 3 % 3), seed % 2
    compare_with_onnxruntime(tmp_path, "Conv", [x, [8, 4 // group, *kernel], [8]], group=group, **window)
    compare_with_onnxruntime(tmp_path, "ConvTranspose", [x, [4, 3, *kernel], [3 * group]], group=group, **window)
    compare_with_onnxruntime(
        tmp_path, "MaxPool", [x], ("y", "at"), ceil_mode=ceil_mode, storage_order=seed // 12, **window
    )
    compare_with_onnxruntime(tmp_path, "AveragePool", [x], ceil_mode=ceil_mode, count_include_pad=seed // 12, **window)


def test_convolution_over_several_tiles(tmp_path):
    compare_with_onnxruntime(tmp_path, "Conv", [[2, 128, 37, 29], [4, 128, 3, 3]], pads=[1, 2, 0, 1])
    compare_with_onnxruntime(tmp_path, "Conv", [[1, 256, 1500], [2, 256, 5]], pads=[4, 4], strides=[2])


@pytest.mark.parametrize(
    "mode, mapping",
    list(
        itertools.product(
            ["nearest", "linear", "cubic"], ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
        )
    ),
)
def test_resize(tmp_path, mode, mapping):
    for sizes in ([1, 2, 13, 3], [1, 2, 1, 16]):
        inputs = [[1, 2, 5, 8], None, None, np.array(sizes)]
        compare_with_onnxruntime(tmp_path, "Resize", inputs, mode=mode, coordinate_transformation_mode=mapping)


def test_broadcasting(tmp_path):
    for a, b in itertools.product([[], [3], [2, 1], [1, 2, 3], [4, 1, 1, 3], [4, 5, 2, 1], [0, 1, 1, 1, 1]], repeat=2):
        compare_with_onnxruntime(tmp_path, "Sub", [a, b])
    for a, b in itertools.product([[4], [3, 4], [2, 1, 3, 4]], [[4], [4, 2], [5, 4, 2]]):
        compare_with_onnxruntime(tmp_path, "MatMul", [a, b])


def test_global_lp_pool(tmp_path):
    compare_with_onnxruntime(tmp_path, "GlobalLpPool", [[2, 3, 4, 5]], p=3)


def test_if_runs_the_chosen_branch(tmp_path):
    text = """<ir_version: 10, opset_import: ["": 21]> g (bool c, int64 a, int64 b) => (int64 y, int64 z) {
        twice = Add(a, a)
        y, z = If(c) <then_branch = t () => (int64 q, int64 r) { q = Div(twice, b) r = Neg(a) },
                      else_branch = e () => (int64 s, int64 u) { s = Identity(twice) u = Identity(b) }>
    }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "if.onnx")
    graph = reflir.load(tmp_path / "if.onnx")
    assert graph.run({"c": np.array(True), "a": np.array(6), "b": np.array(4)}) == {"y": 3, "z": -6}
    assert graph.run({"c": np.array(False), "a": np.array(6), "b": np.array(0)}) == {"y": 12, "z": 0}


def test_a_kernel_written_in_python(tmp_path):
    text = (
        '<ir_version: 10, opset_import: ["com.example": 1]> g (float[n] x) => (float[n] y) { y = com.example.Twice(x) }'
    )
    onnx.save(onnx.parser.parse_model(text), tmp_path / "twice.onnx")
    register = reflir.get_global_func("eval.RegisterKernel")
    register("com.example.Twice", lambda inputs, attrs: 2 * np.asarray(inputs[0]), False)
    with pytest.warns(reflir.UnsupportedOperatorWarning):
        graph = reflir.load(tmp_path / "twice.onnx")
    assert graph.run({"x": np.float32([1, 2])})["y"].tolist() == [2, 4]


@pytest.mark.parametrize("name", ["bidi_lstm", "transformer_encoder", "yunet_s_dynamic", "image_classifier32"])
def test_shared_model_runs_as_in_onnxruntime(name):
    path = shared_path(f"data/onnx/{name}.onnx")
    graph = reflir.load(path)
    for feeds in shared_model_feeds(name):
        results, expected = graph.run(feeds), run_in_onnxruntime(path, feeds)
        assert list(results) == list(expected)
        for output, values in expected.items():
            # ONNX Runtime's Sigmoid is only good to about 1e-7.
            assert_close(results[output], values, atol=3e-7 + 1e-5 * np.abs(values).max())


def test_resnet50_gives_caffe2s_scores():
    folder = shared_path("data/caffe2/resnet50")
    expected = json.loads((folder / "expected_values.json").read_text())
    graph = reflir.load(folder / "predict_net.pb", inputs=folder / "inputs.json")
    scores = graph.run(caffe2_feeds(folder), outputs=[expected["blob"]])[expected["blob"]]
    np.testing.assert_allclose(scores.ravel(), expected["values"], rtol=0, atol=1e-5 * np.abs(expected["values"]).max())


def test_operators_without_kernels_are_listed():
    graph = loaded(model_of("(float[2, 2] x) => (y) { d = Det(x) u = Unique(x) y = Add(d, u) }"))
    with pytest.raises(KeyError, match="no kernel for the operators 'Det', 'Unique'"):
        graph.run({"x": np.eye(2, dtype=np.float32)})


@pytest.mark.parametrize(
    ("opset", "node", "x", "expected"),
    [
        (10, "Clip(x)", np.float32([np.inf, -np.inf]), np.finfo(np.float32).max * np.float32([1, -1])),
        (13, "Cast<to = 1>(x)", np.int64([2**62 + 2**38 + 1]), np.float32([2**62 + 2**39])),
        (13, "Cast<to = 1>(x)", np.uint64([2**63 + 2**39 + 1]), np.float32([2**63 + 2**40])),
        (13, "ArgMin(x)", np.float32([2, 1, np.nan, 0]), np.int64([2])),
        (13, "ArgMax(x)", np.float32([2, np.nan, 3]), np.int64([1])),
        (10, "Resize(x, shrink)", np.arange(5, dtype=np.float32), np.float32([0, 2, 4])),
    ],
)
def test_corner(opset, node, x, expected):
    model = model_of(f"(x) => (y) {{ y = {node} }}", opset, shrink=np.float32([0.6]))
    np.testing.assert_array_equal(loaded(model).run({"x": x})["y"], expected, strict=True)


def test_a_crop_may_be_sized_by_scales(tmp_path):
    inputs = [(1, 1, 6, 4), np.float32([0, 0, 0.2, 0.25, 1, 1, 0.8, 1]), np.float32([1, 1, 2, 1.5])]
    attrs = {"mode": "linear", "coordinate_transformation_mode": "tf_crop_and_resize"}
    compare_with_onnxruntime(tmp_path, "Resize", inputs, **attrs)


@pytest.mark.parametrize("seed", range(18))
def test_recurrent_layers(tmp_path, seed):
    op, gates, usual = [("RNN", 1, 1), ("GRU", 3, 2), ("LSTM", 4, 3)][seed % 3]
    direction = ["forward", "reverse", "bidirectional"][seed // 3 % 3]
    ways, rows = 1 + (direction == "bidirectional"), 3 * gates
    inputs = [[5, 4, 2], [ways, rows, 2], [ways, rows, 3], [ways, 2 * rows], np.int32([5, 1, 3, 0]), [ways, 4, 3]]
    inputs += [[ways, 4, 3], [ways, 9]] if op == "LSTM" else []
    attrs = {"direction": direction, "hidden_size": 3}
    if seed >= 9:
        attrs |= {"clip": 0.8, "activations": ["HardSigmoid", "Softsign", "Tanh"][:usual] * ways}
        attrs |= {"activation_alpha": [0.3] * ways, "activation_beta": [0.4] * ways}
        attrs |= {"GRU": {"linear_before_reset": 1}, "LSTM": {"input_forget": 1}}.get(op, {})
    compare_with_onnxruntime(tmp_path, op, inputs, ("y", "h", "c")[: 2 + (op == "LSTM")], **attrs)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhid,bhjd->bhij", [[2, 3, 4, 5], [2, 3, 6, 5]]),
        ("...ij,...jk", [[2, 1, 3, 4], [5, 4, 2]]),
        ("iij,jk,kl->li", [[3, 3, 2], [2, 4], [4, 5]]),
        ("ab,cd->c", [[2, 3], [4, 5]]),
        ("ij,ij->ij", [[1, 3], [4, 3]]),
        ("ij,jk->ik", [[2, 0], [0, 3]]),
        (",i->i", [[], [3]]),
        ("ii", [[4, 4]]),
    ],
)
def test_einsum(equation, shapes):
    feeds = {f"x{i}": np.random.default_rng(i).integers(-9, 9, shape) for i, shape in enumerate(shapes)}
    names = ", ".join(feeds)
    graph = loaded(model_of(f'({names}) => (y) {{ y = Einsum<equation = "{equation}">({names}) }}'))
    np.testing.assert_array_equal(graph.run(feeds)["y"], np.einsum(equation, *feeds.values()), strict=True)


def test_integer_products_with_a_parameter_for_each_channel(tmp_path):
    random = np.random.default_rng(0)
    x, w, b = (random.integers(0, 255, shape, np.uint8) for shape in ([2, 4, 5, 5], [6, 2, 3, 3], [5, 3]))
    scale, zero, scales = (
        np.array(0.02, np.float32),
        np.array(120, np.uint8),
        random.uniform(0.001, 0.01, 6).astype("f"),
    )
    compare_with_onnxruntime(tmp_path, "ConvInteger", [x, w, zero, zero], group=2, pads=[1, 0, 1, 2])
    convolved = [
        x,
        scale,
        zero,
        w,
        scales,
        np.full(6, 128, np.uint8),
        scale * np.ones((), "f"),
        zero,
        np.int32(range(6)),
    ]
    compare_with_onnxruntime(tmp_path, "QLinearConv", [np.asarray(a) for a in convolved], group=2, pads=[1, 1, 1, 1])
    compare_with_onnxruntime(tmp_path, "MatMulInteger", [x, b, zero, b[0]])
    compare_with_onnxruntime(tmp_path, "QLinearMatMul", [x, scale, zero, b, scales[:3], b[0], scale, zero])
    compare_with_onnxruntime(tmp_path, "DynamicQuantizeLinear", [np.zeros(3, "f")], ("y", "scale", "zero"))


def test_stft_of_a_complex_signal_and_of_a_batch(tmp_path):
    compare_with_onnxruntime(tmp_path, "STFT", [[2, 40, 1], np.array(3), [10]])
    compare_with_onnxruntime(tmp_path, "STFT", [[1, 20, 2], np.array(20), None, np.array(6)], onesided=0)


LOOP = """(int64 n, bool c, float[2] x) => (y, all) {
    step = Abs(x)
    y, all = Loop(n, c, x) <body = b (int64 i, bool go, float[2] v) => (bool on, float[2] next, float[2] each) {
        next = Add(v, step)  top = ReduceMax<keepdims = 0>(next)  on = Less(top, ten)
        again, each = Scan(v, wide) <num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
            body = s (float[2] a, float[2] e) => (float[2] b, float last) {
                b = Mul(a, e)  last = ReduceSum<keepdims = 0>(b)
            }>
    }>
}"""


@pytest.mark.parametrize(("n", "c"), [(2, True), (100, True), (0, True), (5, False)])
def test_a_scan_in_a_loop(n, c):
    model = model_of(LOOP, ten=np.float32(10), wide=np.float32([[1, 2], [3, 4]]))
    feeds = {"n": np.array(n), "c": np.array(c), "x": np.float32([1, 2])}
    results = loaded(model).run(feeds)
    for name, expected in run_in_onnxruntime(model, feeds).items():
        assert_close(results[name], expected)


def test_an_endless_loop_ends_at_the_limit():
    graph = loaded(model_of(LOOP, ten=np.float32(10), wide=np.ones((2, 2), "f")))
    with reflir.limits.override(max_iterations=50), pytest.raises(ValueError, match="max_iterations"):
        graph.run({"n": 2**62, "c": True, "x": [0, 0]})
