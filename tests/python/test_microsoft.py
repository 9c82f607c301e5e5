"""The types of ONNX Runtime's own operators, against what it computes."""

import re

import numpy as np
import onnx
import pytest

from onnx_cases import loaded, model_of, run_in_onnxruntime

pytestmark = pytest.mark.filterwarnings("ignore::reflir.UnsupportedOperatorWarning")
SIZES = {"b": 2, "s": 3, "t": 5, "p": 4}
X, PAST = "float[b, s, 8] x", "float[b, 2, p, 4] pk, float[b, 2, p, 4] pv"
CONSTANTS = {
    "scale": np.float32(0.5),
    "zero": np.uint8(1),
    "g": np.ones(8, "f"),
    "w": np.ones((8, 24), "f"),
    "bias": np.ones(24, "f"),
    "qw": np.ones((8, 24), np.uint8),
    "packed": np.ones((6, 1, 8), np.uint8),
    "scales": np.ones(6, "f"),
    "table": np.ones((6, 8), np.uint8),
    "row_scales": np.ones((6, 1), "f"),
    "lengths": np.int32([2, 2]),
    "total": np.int32(3),
}


@pytest.mark.parametrize(
    ("inputs", "outputs", "node"),
    [
        (f"{X}, float[2, b, 2, p, 4] past", "y, present", "Attention<num_heads = 2>(x, w, bias, , past)"),
        (X, "y", "Attention<num_heads = 2, qkv_hidden_sizes = [4, 4, 16]>(x, w, bias)"),
        ("uint8[b, s, 8] x", "y", "QAttention<num_heads = 2>(x, qw, bias, scale, scale)"),
        (f"{X}, float[b, t, 8] k, float[b, t, 12] v", "y", "MultiHeadAttention<num_heads = 2>(x, k, v)"),
        (f"{X}, float[b, 2, t, 4] k", "y", "MultiHeadAttention<num_heads = 2>(x, k, k)"),
        (f"{X}, {PAST}", "y, keys, values", "MultiHeadAttention<num_heads = 2>(x, x, x, , , , pk, pv)"),
        (
            "float[b, 3, 32] x, float[b, 3, 16] kv, float[b, 2, 7, 8] pk",
            "y, keys, values",
            "GroupQueryAttention<num_heads = 4, kv_num_heads = 2>(x, kv, kv, pk, pk, lengths, total)",
        ),
        (X, 'y, "", "", sum', "SkipSimplifiedLayerNormalization(x, x, g)"),
        ("float[s, b, t, p] x, float[b, t, 6, s] z", "y", "FusedMatMul<transBatchA = 1, transA = 1, transB = 1>(x, z)"),
        ("float[8, b] x", "y", 'FusedGemm<transA = 1, activation = "Relu">(x, w, bias)'),
        ("float[b, 2, 9] x, float[5, 2, 3] k", "y", 'FusedConv<strides = [2], activation = "Relu">(x, k)'),
        ("uint8[b, 8] x", "y", "QGemm(x, scale, zero, qw, scale, zero)"),
        ("uint8[b, 8] x", "y", "QGemm(x, scale, zero, qw, scale, zero, , scale, zero)"),
        ("float[b, s, 16] x", "y", "MatMulNBits<K = 16, N = 6, bits = 4, block_size = 16>(x, packed, scales)"),
        ("int64[b, s] x", "y", "GatherBlockQuantized<block_size = 16>(table, x, row_scales)"),
        ("uint8[b, 1] x, uint8[s] z", "y", "QLinearAdd(x, scale, zero, z, scale, zero, scale, zero)"),
        ("uint8[b, s] x, uint8[b, t] z", "y", "QLinearConcat<axis = 1>(scale, zero, x, scale, zero, z, scale, zero)"),
        ("bool[b, 1] c, uint8[s] x", "y", "QLinearWhere(c, x, scale, zero, x, scale, zero, scale, zero)"),
        (X, "y", "QuantizeLinear(x, scale, zero)"),
        ("uint8[b, 3, s, t] x", "y", "QLinearGlobalAveragePool<channels_last = 0>(x, scale, zero, scale, zero)"),
        ("uint8[b, s, t, 3] x", "y", "QLinearGlobalAveragePool<channels_last = 1>(x, scale, zero, scale, zero)"),
        ("uint8[b, 3, t, 7] x", "y", "QLinearAveragePool<kernel_shape = [2, 3]>(x, scale, zero, scale, zero)"),
        (
            "uint8[b, t, 7, 3] x",
            "y",
            "QLinearAveragePool<kernel_shape = [2, 3], strides = [2, 2], channels_last = 1>"
            "(x, scale, zero, scale, zero)",
        ),
        (
            "float[s, b, 8] x, uint8[1, 8, 12] k, uint8[1, 3, 12] r, float[1] f, uint8[1] z",
            "y, h, c",
            "DynamicQuantizeLSTM<hidden_size = 3>(x, k, r, , , , , , f, z, f, z)",
        ),
        (X, "y", "FastGelu(x, g)"),
    ],
)
def test_type(inputs, outputs, node, tmp_path):
    results = outputs.replace('"", ', "")
    used = {name: array for name, array in CONSTANTS.items() if name in re.findall(r"\w+", node)}
    model = model_of(f"({inputs}) => ({results}) {{ {outputs} = com.microsoft.{node} }}", **used)
    graph = loaded(model)
    feeds = {value.name: np.ones(value.shape_at(SIZES), str(value.dtype)) for value in graph.inputs}
    for name, truth in run_in_onnxruntime(model, feeds).items():
        assert (graph[name].dtype, graph[name].shape_at(SIZES)) == (truth.dtype.name, truth.shape), name
    graph.save(tmp_path / "saved.onnx")
    assert onnx.load(tmp_path / "saved.onnx").graph.node[0].attribute == model.graph.node[0].attribute


def test_a_form_that_no_rule_knows_keeps_its_declared_type():
    graph = loaded(model_of("(float[4] x) => (float[7] y) { y = com.microsoft.Attention<num_heads = 0>(x) }"))
    assert graph["y"].shape == (7,)
