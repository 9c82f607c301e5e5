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
    for node in model.graph.node:
        if node.op_type == "Constant":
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


@pytest.mark.parametrize("case", CLAIMED, ids=lambda case: case.name)
def test_operator_case(case):
    model = MODELS[case]
    results = reflir.load(case / "model.onnx").run(case_feeds(case, model))
    for output, expected in zip(model.graph.output, read_tensors(case, "output"), strict=True):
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


@pytest.mark.parametrize("name", ["transformer_encoder", "yunet_s_dynamic", "image_classifier32"])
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
    with pytest.raises(KeyError, match="no kernel for the operator 'LSTM'"):
        reflir.load(shared_path("data/onnx/bidi_lstm.onnx")).run(next(shared_model_feeds("bidi_lstm")))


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
