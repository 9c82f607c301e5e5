"""Caffe2's operators against their definitions in NumPy, and the real nets against Caffe2's own results."""

import itertools
import json
import math
import subprocess
import sys
import tempfile

import numpy as np
import onnxruntime
import pytest

import reflir
from shared_data import shared_path

RNG = np.random.default_rng(0)


def tensor(*shape):
    return RNG.standard_normal(shape).astype(np.float32)


def argument(name, value):
    kind = {int: "i", float: "f", str: "s"}[type(value[0] if isinstance(value, list) else value)]
    field = {"i": "ints", "f": "floats", "s": "strings"}[kind] if isinstance(value, list) else kind
    return f'arg {{ name: "{name}" {field}: {json.dumps(value)} }}'


def net(op, inputs, outputs, args):
    arguments = " ".join(argument(*item) for item in args.items())
    text = f'op {{ type: "{op}" input: {json.dumps(inputs)} output: {json.dumps(outputs)} {arguments} }}'
    return (text + f" external_output: {json.dumps(outputs)}").encode()


def check(op, inputs, *expected, **args):
    """The net must be right with its input types, without them, when they come later, and as an ONNX model."""
    feeds = {f"x{i}": array for i, array in enumerate(inputs)}
    wanted = {f"y{i}": np.asarray(array) for i, array in enumerate(expected)}
    types = {name: {"dtype": array.dtype.name, "shape": array.shape} for name, array in feeds.items()}
    source = net(op, list(feeds), list(wanted), args)
    typed, late = reflir.load(source, inputs=types), reflir.load(source)
    late.set_input_types(types)
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        typed.save(file.name)
        exported = dict(zip(wanted, onnxruntime.InferenceSession(file.name).run(list(wanted), feeds), strict=True))
    for results in (typed.run(feeds), late.run(feeds), reflir.load(source).run(feeds), exported):
        for name, want in wanted.items():
            assert results[name].shape == want.shape
            assert results[name].dtype == (np.float32 if want.dtype == np.float64 else want.dtype)
            np.testing.assert_allclose(results[name], want, rtol=1e-4, atol=1e-5)
    if all(array.dtype.kind == "f" for array in inputs):  # An integer input gives sizes, which inference cannot know.
        for name, want in wanted.items():
            assert typed[name].shape == late[name].shape == want.shape


def nhwc(x):
    return np.ascontiguousarray(np.moveaxis(x, 1, -1))


def windows(x, kernel, stride, pads, dilation=(1, 1), fill=0.0):
    padded = np.pad(x, [(0, 0), (0, 0), (pads[0], pads[2]), (pads[1], pads[3])], constant_values=fill)
    span = [(k - 1) * d + 1 for k, d in zip(kernel, dilation, strict=True)]
    view = np.lib.stride_tricks.sliding_window_view(padded, span, axis=(2, 3))
    return view[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]


@pytest.mark.parametrize(
    ("args", "stride", "pads", "dilation"),
    [
        ({}, (1, 1), (0, 0, 0, 0), (1, 1)),
        ({"stride": 2, "pad": 1, "dilation": 2}, (2, 2), (1, 1, 1, 1), (2, 2)),
        ({"stride_h": 2, "stride_w": 1, "pad_t": 0, "pad_l": 1, "pad_b": 2, "pad_r": 3}, (2, 1), (0, 1, 2, 3), (1, 1)),
        ({"strides": [1, 3], "pads": [1, 0, 0, 1], "dilations": [2, 1]}, (1, 3), (1, 0, 0, 1), (2, 1)),
        ({"pad_t": 2, "stride_h": 2}, (1, 1), (0, 0, 0, 0), (1, 1)),
        ({"legacy_pad": 1, "stride": 2}, (2, 2), (0, 0, 0, 0), (1, 1)),
        ({"legacy_pad": 2}, (1, 1), (1, 0, 1, 1), (1, 1)),
    ],
)
def test_convolution(args, stride, pads, dilation):
    x, w, b = tensor(2, 4, 7, 8), tensor(6, 2, 3, 2), tensor(6)
    patches = windows(x, (3, 2), stride, pads, dilation)
    halves = [np.einsum("nchwij,mcij->nmhw", patches[:, 2 * g : 2 * g + 2], w[3 * g : 3 * g + 3]) for g in (0, 1)]
    y = np.concatenate(halves, 1) + b[:, None, None]
    check("Conv", [x, w, b], y, kernel_h=3, kernel_w=2, group=2, **args)
    check("ConvRelu", [nhwc(x), nhwc(w), b], nhwc(np.maximum(y, 0)), kernels=[3, 2], group=2, order="NHWC", **args)


def test_pools():
    x = tensor(2, 3, 7, 6)
    window = {"kernel": 3, "stride": 2, "pad": 1}
    patches = windows(x, (3, 3), (2, 2), (1, 1, 1, 1), fill=np.nan)
    check("MaxPool", [nhwc(x)], nhwc(np.nanmax(patches, (4, 5))), order="NHWC", **window)
    check("AveragePool", [x], np.nanmean(patches, (4, 5)), **window)
    check("AveragePool", [x], np.nansum(patches, (4, 5)) / 9, count_include_pad=1, **window)
    check("MaxPool", [x[0]], x[0].max(2, keepdims=True), global_pooling=1)
    check("AveragePool", [x], x.mean((1, 2), keepdims=True), global_pooling=1, order="NHWC")


def test_caffe_pooling_has_caffes_windows_at_every_size():
    for size, kernel, stride, pad in itertools.product(range(4, 10), (2, 3, 4), (1, 2), (0, 1)):
        count = math.ceil((size + 2 * pad - kernel) / stride) + 1
        if pad and (count - 1) * stride >= size + pad:
            count -= 1
        x = tensor(1, 1, size)
        means = [x[0, 0, max(0, i * stride - pad) : i * stride - pad + kernel].mean() for i in range(count)]
        check("AveragePool", [x], [[means]], kernels=[kernel], strides=[stride], pads=[pad, pad], legacy_pad=3)


def test_matrix_products():
    x, w, b = tensor(2, 3, 4, 5), tensor(2, 3, 20), tensor(6)
    y = x.reshape(2, 3, 20) @ w.reshape(6, 20).T + b
    check("FC", [x, w, b], y, axis=2, axis_w=2)
    check("FCTransposed", [x, w.reshape(6, 20).T.reshape(4, 5, 6), b], y, axis=2, axis_w=2)
    check("MatMul", [x, w], x.reshape(6, 20) @ w.reshape(6, 20).T, axis_a=2, axis_b=2, trans_b=1)
    check("MatMul", [w[0], w[1]], w[0].T @ w[1], trans_a=1)
    other = tensor(3, 7, 4)
    check("BatchMatMul", [x, other], x.swapaxes(2, 3) @ other.swapaxes(1, 2), trans_a=1, trans_b=1, broadcast=1)


@pytest.mark.parametrize("axis", [0, 1, 2, -1, -2])
def test_softmax_spans_all_later_axes(axis):
    x = tensor(2, 3, 4)
    check("Softmax", [x], np.exp(x) / np.exp(x).sum(tuple(range(axis % 3, 3)), keepdims=True), axis=axis)


def test_broadcasting():
    x, y = tensor(2, 3, 4, 3), tensor(3)
    check("Add", [x, y], x + y)
    check("Sub", [x, y], x - y, broadcast=1)
    check("Mul", [x, y], x * y[:, None, None], broadcast=1, axis=1)
    check("Mul", [x, y], x * y[:, None, None], broadcast=1, axis_str="C")
    check("Sub", [x, x[:, :, 0, 0]], x - x[:, :, :1, :1], broadcast=1, axis=0)
    check("Div", [x, np.array(2, np.float32)], x / 2, broadcast=1, axis=2)
    check("PRelu", [x, y], np.where(x > 0, x, x * y[:, None, None]))
    check("PRelu", [x, y], np.where(x > 0, x, x * y), order="NHWC")
    check("PRelu", [x, y[:1]], np.where(x > 0, x, x * y[0]))


def test_batch_normalisation():
    x, scale, bias, mean, variance = tensor(2, 3, 4, 5), tensor(3), tensor(3), tensor(3), tensor(3) ** 2
    weights = [scale, bias, mean, variance]

    def normalised(m, v):
        return (nhwc(x) - m) / np.sqrt(v + 0.01) * scale + bias

    check("SpatialBN", [nhwc(x), *weights], normalised(mean, variance), is_test=1, epsilon=0.01, order="NHWC")
    m, v = x.mean((0, 2, 3)), x.var((0, 2, 3))
    statistics = [0.8 * mean + 0.2 * m, 0.8 * variance + 0.2 * v * 40 / 39, m, 1 / np.sqrt(v + 0.01)]
    y = np.moveaxis(normalised(m, v), -1, 1)
    check("SpatialBN", [x, *weights], y, *statistics, is_test=0, epsilon=0.01, momentum=0.8)


def test_other_normalisations():
    x = tensor(2, 6, 3, 4)
    scale = 2 + 0.5 / 3 * np.stack([(x[:, max(0, c - 1) : c + 2] ** 2).sum(1) for c in range(6)], 1)
    args = {"size": 3, "alpha": 0.5, "beta": 0.75, "bias": 2.0}
    check("LRN", [x], x * scale**-0.75, scale, **args)
    check("LRN", [nhwc(x)], nhwc(x * scale**-0.75), nhwc(scale), order="NHWC", **args)
    gamma, beta = tensor(3, 4), tensor(3, 4)
    factor = 1 / np.sqrt((x**2).mean((2, 3)) + 0.5)
    check("RMSNorm", [x, gamma, beta], x * factor[..., None, None] * gamma + beta, factor, axis=2, eps=0.5)


def test_elementwise():
    x, y = tensor(3, 4), tensor(3, 4)
    check("Sqr", [x], x * x)
    check("Negative", [x], -x)
    check("Tanh", [x], np.tanh(x))
    check("Sigmoid", [x], 1 / (1 + np.exp(-x)))
    check("LeakyRelu", [x], np.where(x > 0, x, 0.2 * x), alpha=0.2)
    check("Scale", [x], 3 * x, scale=3.0)
    check("Mean", [x, y, y], (x + 2 * y) / 3)
    check("Clip", [x], x)
    check("Clip", [x], np.minimum(x, 0.5), max=0.5)
    check("ReplaceNaN", [np.where(x > 0, x, np.float32("nan"))], np.where(x > 0, x, 7), value=7.0)
    check("Dropout", [x], x, np.ones((3, 4), bool), is_test=1, ratio=0.9)
    check("Cast", [4 * x], (4 * x).astype(np.int64), to=10)
    check("Cast", [4 * x], (4 * x).astype(np.int32), to="int32")
    check("Bucketize", [np.float32([[0, 0.5], [1, 3]])], np.int32([[0, 0], [1, 2]]), boundaries=[0.5, 2.5])


def test_moving_elements():
    x, y = tensor(2, 6, 3, 4), tensor(2, 6, 3, 2)
    check("Concat", [x, y], np.concatenate([x, y], 3), np.int32([4, 2]), order="NHWC")
    check("Concat", [x, x], np.stack([x, x], -1), np.int32([1, 1]), axis=-1, add_axis=1)
    check("Split", [x], x[:, :3], x[:, 3:])
    check("Split", [x], x[..., :1], x[..., 1:], split=[1, 3], order="NHWC")
    check("Split", [x, np.int32([2, 1])], x[:, :, :2], x[:, :, 2:], axis=2)
    check("Split", [x], x[0], x[1], axis=0, add_axis=1)
    check("Reshape", [x], x.reshape(2, -1), np.int64(x.shape), shape=[0, -1])
    check("Reshape", [x, np.int32([-1, 4])], x.reshape(-1, 4), np.int32(x.shape))
    check("Flatten", [x], x.reshape(12, 12), axis=2)
    check("Transpose", [x], x.T)
    check("Transpose", [x], x.transpose(1, 0, 3, 2), axes=[1, 0, 3, 2])
    check("ExpandDims", [x], x[None, :, None], dims=[2, 0, 2])
    check("NHWC2NCHW", [nhwc(x)], x)
    check("ReduceBackSum", [x], x.sum((2, 3)), num_reduce_dim=2)
    check("ReduceFrontMean", [x], x.mean(0))
    shuffled = x[:, [0, 3, 1, 4, 2, 5]]
    check("ChannelShuffle", [x], shuffled, group=2)
    check("ChannelShuffle", [nhwc(x)], nhwc(shuffled), group=2, order="NHWC")
    resized = x[:, :, [0, 0, 1, 1, 2, 2]][..., [0, 0, 1, 2, 2, 3]]
    check("ResizeNearest", [nhwc(x)], nhwc(resized), height_scale=2.0, width_scale=1.5, order="NHWC")


def test_fills():
    check("GivenTensorFill", [], [[1.0, 2.0]], shape=[1, 2], values=[1.0, 2.0])
    check("GivenTensorIntFill", [], np.int32([1, -2]), shape=[2], values=[1, -2])
    check("GivenTensorBoolFill", [], [True, False], shape=[2], values=[1, 0])
    check("GivenTensorFill", [tensor(2, 1)], [[1.0], [2.0]], values=[1.0, 2.0])
    check("ConstantFill", [], 0.0)
    check("ConstantFill", [], np.int64([7, 7]), shape=[2], value=7)
    check("ConstantFill", [tensor(2, 3)], np.full((2, 3, 4), 5, np.int32), extra_shape=[4], value=5, dtype=2)
    check("ConstantFill", [np.int64([3, 1])], np.full((3, 1), 0.5), input_as_shape=1, value=0.5)


@pytest.mark.parametrize(
    ("op", "args", "mean", "deviation"),
    [
        ("GaussianFill", {"mean": 3.0, "std": 2.0}, 3, 2),
        ("UniformFill", {"min": 2.0, "max": 8.0}, 5, math.sqrt(3)),
        ("UniformIntFill", {"min": 1, "max": 3}, 2, math.sqrt(2 / 3)),
        ("XavierFill", {}, 0, math.sqrt(1 / 400)),
        ("MSRAFill", {}, 0, math.sqrt(2 / 100)),
    ],
)
def test_random_fills(op, args, mean, deviation):
    given = reflir.load(net(op, [], ["y"], {"shape": [100, 400], **args})).run({})
    like = reflir.load(net(op, ["x"], ["y"], args)).run({"x": tensor(100, 400)})
    for y in (given["y"], like["y"]):
        assert y.shape == (100, 400)
        assert abs(y.mean() - mean) < 0.05 * deviation
        assert y.std() == pytest.approx(deviation, rel=0.05)


@pytest.mark.parametrize("suite", ["caffe2", "values"])
def test_real_nets(suite):
    done = subprocess.run([sys.executable, shared_path("tools/check_models.py"), suite], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_second_outputs_of_real_nets():
    checked = 0
    for table in sorted(shared_path("data/caffe2").glob("**/expected.tsv")):
        rows = [line.split("\t") for line in table.read_text().splitlines()]
        seconds = [row for before, row in itertools.pairwise(rows) if row[0] == before[0] and row[3] != "unset"]
        if seconds:
            graph = reflir.load(min(table.parent.glob("predict_net.*")), inputs=table.parent / "inputs.json")
        for _, _, blob, dtype, sizes in seconds:
            assert (graph[blob].dtype, graph[blob].shape) == (dtype, tuple(map(int, sizes.split(","))))
            checked += 1
    assert checked > 60


def test_corners_give_what_caffe2_gives():
    row = np.arange(10, dtype=np.float32)
    check("AveragePool1D", [row[None, None]], [[[1.0, 4.0, 7.0]]], kernel=3, stride=3)
    nearest = row[[0, 0, 1, 2, 3, 4, 5, 5, 6, 7, 8, 9]]
    check("ResizeNearest", [row[None, None, None]], nearest[None, None, None], width_scale=1.2)
    check("ReduceFrontMean", [tensor(0, 2)], [0.0, 0.0])
    check("GivenTensorInt64Fill", [], np.int64([4]), shape=[1], values=[4], dtype=1)


@pytest.mark.parametrize(
    ("op", "shapes", "args", "expected"),
    [
        ("Reshape", [[0, 6]], {"shape": [3, 0, 2]}, (3, 0, 2)),
        ("Conv", [[1, 2, 9, 8], [5, 2, 3, 3]], {"kernel": 3, "dilation": 2, "legacy_pad": 3}, (1, 5, 7, 6)),
    ],
)
def test_shapes_in_corners(op, shapes, args, expected):
    types = {f"x{i}": {"dtype": "float32", "shape": shape} for i, shape in enumerate(shapes)}
    assert reflir.load(net(op, list(types), ["y"], args), inputs=types)["y"].shape == expected


@pytest.mark.parametrize("typed", [["a", "b"], ["b"]])
@pytest.mark.parametrize("axis", [{}, {"axis": 0}, {"axis": 3}])
def test_legacy_broadcast_takes_one_number_of_any_rank(typed, axis):
    feeds = {"a": np.float32([1, 2]), "b": np.float32([[3]])}
    types = {name: {"dtype": "float32", "shape": feeds[name].shape} for name in typed}
    graph = reflir.load(net("Mul", list(feeds), ["y"], {"broadcast": 1, **axis}), inputs=types)
    assert graph.run(feeds)["y"].tolist() == [3, 6]


@pytest.mark.parametrize(("written", "read"), [("a", "b"), ("b", "a")])
def test_a_write_in_place_shows_through_an_alias(written, read):
    source = f"""op {{ type: "Copy" input: "x" output: "a" }} op {{ type: "Alias" input: "a" output: "b" }}
        op {{ type: "Abs" input: "{written}" output: "{written}" }} external_output: "{read}" """
    assert reflir.load(source.encode()).run({"x": np.float32([-3])})[read] == 3
