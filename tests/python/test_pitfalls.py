"""Known pitfalls, from a model or a Python value all the way to the result."""

import copy
import json
import math
import pickle

import numpy as np
import onnx.parser
import pytest

import reflir
from reflir import ir, transform
from reflir.cli import main


def load_onnx(graph):
    return reflir.load(
        onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 22]> g {graph}').SerializeToString()
    )


def test_a_doubled_value_costs_linear_time_and_output(tmp_path, capsys):
    value = ir.Var("x", ir.TensorType([1], "float64"))
    for _ in range(64):
        value = ir.get_op("Add")(value, value)
    graph = reflir.Reflector(ir.module_from_expr(value))
    calls = []
    reflir.post_order_visit(value, lambda node: calls.append(node) if isinstance(node, ir.Call) else None)
    assert len(calls) == 64
    for twin in (copy.deepcopy(graph.module), pickle.loads(pickle.dumps(graph.module))):
        assert reflir.structural_equal(twin, graph.module)
    assert transform.apply_rules(value, lambda _: None).root == value
    for computing in (graph, graph.optimize(verify=True), graph.bind({"x": [1.0]}).optimize()):
        (result,) = computing.run({node.name: [1.0] for node in computing.inputs}).values()
        assert result.tolist() == [2.0**64]
    for path in (tmp_path / f"model.{extension}" for extension in ("dot", "onnx", "rfl", "json")):
        graph.save(path)
        assert path.stat().st_size < 20_000
    assert main(["diff", str(path), str(tmp_path / "model.rfl")]) == main(["show", str(tmp_path / "model.onnx")]) == 0
    assert max(map(len, (repr(value), str(graph), capsys.readouterr().out))) < 20_000


@pytest.mark.parametrize("position", [0, 50_001, -1])
def test_constants_that_differ_in_one_byte_stay_apart(position):
    zeros, other = np.zeros(100_003, np.uint8), np.zeros(100_003, np.uint8)
    other[position] = 1
    pair = ir.Tuple([ir.Constant(zeros), ir.Constant(other)])
    assert not reflir.structural_equal(*pair.fields)
    assert len(set(reflir.Interner()(pair).fields)) == 2
    results = reflir.Reflector(ir.module_from_expr(pair)).optimize("merge_duplicates").run({})
    assert [result.sum() for result in results.values()] == [0, 1]


def test_a_hash_hit_is_confirmed_by_equality():
    x, y = ir.Var("x"), ir.Var("y")
    body = ir.get_op("Sub")(x, y)
    straight, swapped = ir.Function([x, y], body), ir.Function([y, x], body)
    assert reflir.structural_hash(straight) == reflir.structural_hash(swapped)
    assert len(set(reflir.Interner()(ir.Tuple([straight, swapped, copy.deepcopy(straight)])).fields)) == 2


def test_awkward_numbers_and_strings_load_as_they_were_saved():
    numbers = [0.1 + 0.2, 5e-324, -0.0, math.inf, -math.inf, math.nan, 2**53 + 1, -(2**63), 2**64 - 1]
    values = [*numbers, "中文", "😀", "a\0b", b"\xff".decode(errors="surrogateescape")]
    text = reflir.save_json(values)
    escaped = json.dumps(json.loads(text, parse_constant=pytest.fail))
    assert "\\ud83d\\ude00" in escaped
    for loaded in (reflir.load_json(text), reflir.load_json(escaped), reflir.load_binary(reflir.save_binary(values))):
        assert repr(list(loaded)) == repr(values)


@pytest.mark.parametrize(
    ("size", "attrs", "expected"),
    [
        (12, "kernel_shape = [1], strides = [2], ceil_mode = 1", [1, 3, 5, 7, 9, 11]),
        (2, "kernel_shape = [3], strides = [3], pads = [1, 1], ceil_mode = 1", [1.5]),
        (6, 'kernel_shape = [2], strides = [3], auto_pad = "SAME_UPPER"', [1.5, 4.5]),
        (6, 'kernel_shape = [2], strides = [3], auto_pad = "SAME_LOWER"', [1.5, 4.5]),
        (5, 'kernel_shape = [2], auto_pad = "SAME_UPPER"', [1.5, 2.5, 3.5, 4.5, 5]),
        (5, 'kernel_shape = [2], auto_pad = "SAME_LOWER"', [1, 1.5, 2.5, 3.5, 4.5]),
    ],
)
def test_onnx_pools_have_the_right_windows(size, attrs, expected):
    graph = load_onnx(f"(float[1, 1, {size}] x) => (y) {{ y = AveragePool<{attrs}>(x) }}")
    assert graph["y"].shape == (1, 1, len(expected))
    assert graph.run({"x": [[range(1, size + 1)]]})["y"].ravel().tolist() == expected


@pytest.mark.parametrize(
    ("shape", "call", "operands", "expected"),
    [
        ([2, 3, 4], "Reshape", [[0, -1]], lambda x: x.reshape(2, 12)),
        ([0, 3, 4], "Reshape<allowzero = 1>", [[3, 4, 0]], lambda x: x.reshape(3, 4, 0)),
        ([10], "Slice", [[1], [2**63 - 1]], lambda x: x[1:]),
        ([10], "Slice", [[-1], [-(2**63)], [0], [-1]], lambda x: x[::-1]),
    ],
)
def test_onnx_reshapes_and_slices(shape, call, operands, expected):
    constants = {f"k{i}": values for i, values in enumerate(operands)}
    declared = ", ".join(f"int64[{len(values)}] {k} = {{{str(values)[1:-1]}}}" for k, values in constants.items())
    graph = load_onnx(f"(float{shape} x) => (y) <{declared}> {{ y = {call}(x, {', '.join(constants)}) }}")
    x = np.arange(math.prod(shape), dtype=np.float32).reshape(shape)
    assert graph["y"].shape == expected(x).shape
    np.testing.assert_array_equal(graph.run({"x": x})["y"], expected(x), strict=True)
