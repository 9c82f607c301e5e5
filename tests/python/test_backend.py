"""Layouts, memory plans, costs, and operators that are declared in Python."""

import itertools
import json
import random
import re

import numpy as np
import pytest

import reflir
from onnx_cases import exported, loaded, model_of, operators
from random_models import SIZES, random_model
from reflir import backend, ir
from reflir.cli import main
from shared_data import shared_path


def packed_by_hand(array, logical, layout):
    """Places each element by the definition."""
    axes = [(letter.upper(), int(block or 0)) for block, letter in re.findall(r"(\d*)(\D)", layout)]
    packed = np.zeros(
        backend.Layout(layout).packed_shape(array.shape[logical.index(a)] for a, b in axes if not b), array.dtype
    )
    for index in np.ndindex(array.shape):
        rest, place = dict(zip(logical, index, strict=True)), [None] * len(axes)
        for i, (letter, block) in reversed(list(enumerate(axes))):
            if block:
                rest[letter], place[i] = divmod(rest[letter], block)
        packed[tuple(rest[a] if at is None else at for (a, _), at in zip(axes, place, strict=True))] = array[index]
    return packed


LAYOUTS = ["OIHW", "HWIO", "OIHW64i32o", "OIHW2i4o2i", "O3hIHW", "2oIHWO1w"]


@pytest.mark.parametrize(("source", "target"), list(itertools.product(LAYOUTS, repeat=2)))
def test_between_any_two_layouts(source, target):
    plain = np.arange(1, 211, dtype=np.int16).reshape(5, 7, 2, 3)
    found = backend.relayout(
        packed_by_hand(plain, "OIHW", source), source, target, dict(zip("OIHW", plain.shape, strict=True))
    )
    np.testing.assert_array_equal(found, packed_by_hand(plain, "OIHW", target), strict=True)


def test_a_constant_notes_its_layout():
    weight = ir.Constant(np.random.default_rng(0).random((20, 3, 1, 1)), name="w", kvs={"unit": "volt"})
    packed = backend.relayout(weight, "OIHW", "OIHW8i16o")
    assert (packed.name, packed.data.shape) == ("w", (2, 1, 1, 1, 8, 16))
    assert dict(packed.kvs) == {"unit": "volt", "layout": "OIHW8i16o", "layout_sizes": "O=20 I=3 H=1 W=1"}
    np.testing.assert_array_equal(backend.relayout(packed, None, "OIHW").data.numpy(), weight.data.numpy(), strict=True)
    assert backend.relayout(np.zeros((0, 3)), "NC", "NC2c").shape == (0, 2, 2)
    for arguments, words in [
        ((packed, "OIHW", "HWIO"), "has the layout 'OIHW8i16o', not 'OIHW'"),
        ((weight, None, "HWIO"), "has no layout yet"),
        ((weight, "OIH", "HIO"), r"\[20, 3, 1, 1\] is not in the layout"),
        ((weight, "OIHW", "NCHW"), "has the axes OIHW, not NCHW"),
        ((np.zeros((2, 4)), "C4c", "C", {"C": 9}), "is not in the layout 'C4c' with the sizes"),
    ]:
        with pytest.raises(ValueError, match=words):
            backend.relayout(*arguments)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("NC-HW", "'-' at position 3 is no letter"),
        ("NCHWé", "'é' at position 5"),
        ("NCHWc", "'c' at position 5 needs the size"),
        ("NCHW16", "'6' at position 6 needs a small letter"),
        ("NCHW16C", "'C' at position 7 follows a number"),
        ("NCHW8x", "'x' at position 6 is a block of X"),
        ("NCHWN", "'N' at position 5 occurs twice"),
        ("NC0c", "'0' at position 3"),
        ("NC99999999999999999999c", "'9' at position 12 makes the block too large"),
    ],
)
def test_a_malformed_layout_names_the_character(text, words):
    with pytest.raises(ValueError, match=words):
        backend.Layout(text)


def check_plan(graph, plan, alignment):
    for name, value in plan.values.items():
        node = graph[name]
        assert value.bytes == np.prod(node.shape, dtype=int) * np.dtype(str(node.dtype)).itemsize
        assert value.offset % alignment == 0 and value.offset + value.bytes <= plan.arena_bytes
        assert value.first <= node.position and (value.last == len(graph) or not node.is_output)
        assert all(user.position - user.output_index <= value.last for user in node.users if user.name in plan.values)
    for (name, a), (_, b) in itertools.combinations(plan.values.items(), 2):
        if a.bytes and b.bytes and a.offset < b.offset + b.bytes and b.offset < a.offset + a.bytes:
            assert a.last < b.first or (
                b.overwrites == name and (a.last, a.offset, a.bytes) == (b.first, b.offset, b.bytes)
            )


@pytest.mark.parametrize("seed", range(40))
def test_no_two_live_values_overlap(seed):
    dice, sizes, lines = random.Random(seed), [7], []
    for i in range(1, 80):
        a, b = (dice.randrange(max(0, i - dice.choice([2, 6, 40])), i) for _ in range(2))
        kind = dice.choice(["Relu", "Concat", "Slice", "Add" if sizes[a] == sizes[b] else "Neg"])
        arguments = {"Concat": f"<axis = 0>(v{a}, v{b})", "Slice": f"(v{a}, zero, five)", "Add": f"(v{a}, v{b})"}
        lines.append(f"v{i} = {kind}{arguments.get(kind, f'(v{a})')}")
        sizes.append({"Concat": sizes[a] + sizes[b], "Slice": min(sizes[a], 5)}.get(kind, sizes[a]))
    outputs = ", ".join(f"v{i}" for i in dice.sample(range(40, 80), 8))
    graph = loaded(model_of(f"(float[7] v0) => ({outputs}) {{ {' '.join(lines)} }}", zero=[0], five=[5]))
    alignment = dice.choice([1, 4, 24, 64])
    plan = backend.plan_memory(graph, alignment=alignment, in_place=seed % 4 != 0)
    check_plan(graph, plan, alignment)
    live = [
        sum(v.bytes for v in plan.values.values() if v.first + bool(v.overwrites) <= t <= v.last)
        for t in range(len(graph) + 1)
    ]
    assert plan.peak_bytes == max(live) <= plan.arena_bytes
    assert backend.cost(graph).peak_bytes == backend.plan_memory(graph).peak_bytes


def test_plans_of_random_models():
    planned = 0
    for seed in range(60):
        graph = loaded(random_model(seed, 18)[1])
        graph = graph.fix_sizes(
            {str(size): SIZES[str(size)] for node in graph.inputs for size in node.shape if str(size) in SIZES}
        )
        if all(node.shape is not None and None not in node.shape_at({}) for node in graph):
            check_plan(graph, backend.plan_memory(graph), 64)
            planned += 1
    assert planned > 30


def test_only_what_is_safe_runs_in_place():
    text = """(float[4, 4] x) => (y, kept) {
        kept = Relu(x)  a = Neg(kept)  t = Transpose(a)  s = Add(t, t)  f = Flatten<axis = 0>(s)
        wide = Cast<to = 11>(f)  m = ReduceSum(wide)  y = Add(m, wide)
    }"""
    plan = backend.plan_memory(loaded(model_of(text)))
    assert {name: v.overwrites for name, v in plan.values.items() if v.overwrites} == {
        "kept": "x",
        "s": "t",
        "f": "s",
        "y": "wide",
    }


def test_a_plan_needs_sizes():
    graph = loaded(model_of("(float[n] x) => (y) { y = NonZero(x) }"))
    with pytest.raises(ValueError, match=r"'x' is float32\[n\].*fix the graph's sizes"):
        backend.plan_memory(graph)
    with pytest.raises(ValueError, match=r"'y' is int64.*not known: it depends on data; cut"):
        backend.plan_memory(graph.fix_sizes({"n": 2}))
    with pytest.raises(ValueError, match="alignment"):
        backend.plan_memory(graph, alignment=0)


@pytest.mark.parametrize("in_place", [True, False])
def test_resnet50s_arena_is_near_its_peak(in_place):
    folder = shared_path("data/caffe2/resnet50")
    graph = reflir.load(folder / "predict_net.pb", inputs=folder / "inputs.json")
    plan = backend.plan_memory(graph, in_place=in_place)
    check_plan(graph, plan, 64)
    assert 4 * 256 * 56 * 56 * 2 <= plan.peak_bytes <= plan.arena_bytes <= 1.1 * plan.peak_bytes
    assert backend.cost(graph).macs == 4_089_184_256


@pytest.mark.parametrize(
    ("inputs", "node", "macs"),
    [
        ("float[n, 4, 8, 8] a, float[6, 2, 3, 3] b", "Conv<group = 2>(a, b)", 6 * 36 * 18),
        ("float[n, 4, 8, 8] a, float[4, 5, 3, 3] b", "ConvTranspose(a, b)", 4 * 64 * 45),
        ("float[n, 3, 4] a, float[4, 5] b", "MatMul(a, b)", 60),
        ("float[4, n] a, float[5, 4] b", "Gemm<transA = 1, transB = 1>(a, b)", 20),
        ("float[n, 3, 4] a, float[1, 4, 5] b", 'Einsum<equation = "...ij,...jk">(a, b)', 60),
        ("float[7, n, 2] a, float[1, 12, 2] b, float[1, 12, 3] c", "LSTM(a, b, c)", 7 * 60),
        ("float[n, 2, 3, 4] a, float[n, 2, 5, 4] b, float[n, 2, 5, 6] c", "Attention(a, b, c)", 2 * 15 * 10),
        ("float[n] a", "Relu(a)", 0),
    ],
)
def test_multiply_accumulates(inputs, node, macs):
    graph = loaded(model_of(f"({inputs}) => (y) {{ y = {node} }}", 23))
    assert str(backend.cost(graph).macs) == (f"{macs}*n" if macs else "0")
    assert backend.cost(graph.fix_sizes({"n": 3})).macs == 3 * macs


def test_the_command_shows_costs_as_formulas(tmp_path, capsys):
    text = "(float[n, s] x) => (y) { t = Transpose(x)  square = MatMul(t, x)  y = MatMul(square, w) }"
    loaded(model_of(text, w=np.ones((4, 2), "f"))).save(path := tmp_path / "model.onnx")
    assert main(["show", str(path), "--cost"]) == 0
    printed = capsys.readouterr().out
    assert re.search(r"square +MatMul +float32\[s, s\] +n\*s\*s +4\*s\*s", printed)
    assert "bytes of constants and weights: 32\n" in printed
    peak = backend.cost(reflir.load(path)).peak_bytes
    assert f"their peak: {peak}\n" in printed
    for n in 1, 100:
        assert main(["show", str(path), "--cost", "--json", "--fix-size", f"n={n}", "--fix-size", "s=4"]) == 0
        report = json.loads(capsys.readouterr().out)
        assert (report["macs"], report["peak_bytes"]) == (16 * n + 32, peak.evaluate({"n": n, "s": 4}))


@reflir.node("test.RepeatAttrs")
class RepeatAttrs(reflir.Object):
    times: int = reflir.field(default=2, min=1)
    negate: bool = False


def repeat_type(types, attrs):
    rows, columns = types[0].shape
    return [ir.TensorType([rows * attrs.times, columns], types[0].dtype), ir.TensorType([], "int64")]


def repeat(inputs, attrs):
    return np.tile(-inputs[0] if attrs.negate else inputs[0], (attrs.times, 1)), np.int64(attrs.times)


def repeating(attrs):
    model = model_of(f"(float[n, 2] x) => (y, k) {{ r, k = org.test.Repeat{attrs}(x)  y = Relu(r) }}")
    model.opset_import.add(domain="org.test", version=3)
    return model


def test_an_imported_call_becomes_the_operator(tmp_path):
    with pytest.warns(reflir.UnsupportedOperatorWarning):
        early = loaded(repeating("<times = 3>"))
    op = backend.register_op("org.test.Repeat", repeat_type, repeat, attrs=RepeatAttrs, num_inputs=1)
    graph, x = loaded(repeating("<times = 3, negate = 1>")), np.float32([[1, -2]])
    assert graph["r"].call.op.same_as(op) and str(graph["y"].type) == "float32[3*n, 2]" and not graph.unsupported_ops
    assert graph.run({"x": x})["y"].tolist() == [[0, 2]] * 3 and early.run({"x": x})["y"].tolist() == [[1, 0]] * 3
    assert operators(graph.bind({"x": x}).optimize()) == ""

    saved = exported(loaded(repeating("")), tmp_path)
    node = saved.graph.node[0]
    assert (node.domain, node.op_type, {a.name: a.i for a in node.attribute}) == (
        "org.test",
        "Repeat",
        {"times": 2, "negate": 0},
    )
    assert {one.domain: one.version for one in saved.opset_import}["org.test"] == 3

    with pytest.raises(AttributeError, match="did you mean 'times'"):
        loaded(repeating("<time = 3>"))
    with pytest.raises(ValueError, match="unpack") as raised:
        graph.set_input_types({"x": {"dtype": "float32", "shape": [5]}})
    assert "in the type rule of 'org.test.Repeat', for 'r'" in raised.value.__notes__[0]
    with pytest.raises(ValueError, match="already registered"):
        backend.register_op("org.test.Repeat", repeat_type)


def test_so_does_one_of_caffe2():
    backend.register_op("caffe2.TestRepeat", repeat_type, repeat, attrs=RepeatAttrs)
    net = b'op { type: "TestRepeat" input: "x" output: "y" arg { name: "times" i: 4 } arg { name: "negate" i: 1 } }'
    graph = reflir.load(net, inputs={"x": {"dtype": "float32", "shape": [3, 2]}})
    assert graph["y"].shape == (12, 2) and graph["y"].attrs["negate"] is True
    backend.register_op("caffe2.TestPlain", lambda types, attrs: types[0])
    with pytest.raises(AttributeError, match=r"has no attribute '(times|negate)'"):
        reflir.load(net.replace(b"TestRepeat", b"TestPlain"))


def test_sizes_do_arithmetic():
    n = ir.DimVar("n")
    assert [str(size) for size in ((n * 12 * 64) // 768, 3 + n - 1, (2 * n) % 2, -n + n, ir.maximum(n, n + 1))] == [
        "n",
        "n + 2",
        "0",
        "0",
        "n + 1",
    ]
    assert ir.minimum(10 - n, 20 // n).evaluate({"n": 3}) == 6 and (n + np.int64(1)).evaluate({}) is None
    with pytest.raises(TypeError, match="float"):
        n * 0.5
    with pytest.raises(ValueError, match="zero"):
        n // 0


def test_a_dtype_may_be_given_by_name():
    x, cast = ir.Var("x", ir.TensorType([2], "float32")), ir.get_op("Cast")
    assert [ir.get_dtype(cast(x, to=to)) for to in ("float16", np.int8, np.dtype("bool"), 11)] == [
        "float16",
        "int8",
        "bool",
        "float64",
    ]
    graph = loaded(model_of("(float[2] x) => (y) { y = Cast<to = 7>(x) }"))
    graph.set_attrs("y", {"to": "bfloat16"})
    assert graph["y"].dtype == "bfloat16"
    with pytest.raises((TypeError, ValueError), match="flaot16"):
        cast(x, to="flaot16")
