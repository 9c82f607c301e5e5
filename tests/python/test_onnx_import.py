"""ONNX import: meanings, encodings and bad input. ONNX Runtime and NumPy give the expected results."""

import itertools
import shutil

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

import reflir


def parse(graph, opset=21, functions=""):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}, "my" : 1]>\ng {graph}\n{functions}')


def function(text):
    return f'<domain: "my", opset_import: ["" : 21, "my" : 1]>\n{text}\n'


@pytest.fixture
def load(tmp_path):
    def load(model, **options):
        model = parse(model) if isinstance(model, str) else model
        (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
        return reflir.load(tmp_path / "model.onnx", **options)

    return load


def shape(graph, name, **bindings):
    sizes = graph.find_node(name).shape_at(bindings)
    return None if sizes is None else list(sizes)


def runtime(model, feeds):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)


def holding(tensor):
    """A model whose output is a copy of the initializer `w`."""
    model = parse("() => (y) { y = Identity(w) }")
    sparse = isinstance(tensor, onnx.SparseTensorProto)
    (model.graph.sparse_initializer if sparse else model.graph.initializer).append(tensor)
    return model


def external(location, **fields):
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[2], data_location=TensorProto.EXTERNAL)
    for key, value in {"location": location, **fields}.items():
        tensor.external_data.add(key=key, value=str(value))
    return holding(tensor)


@pytest.mark.parametrize(
    ("opset", "nodes"),
    [
        (11, "y = Softmax(x)"),
        (11, "y = LogSoftmax<axis = 0>(x)"),
        (11, "y = Softmax<axis = 2>(x)"),
        (11, "t = Unsqueeze<axes = [0, -1]>(x) y = Squeeze<axes = [0]>(t)"),
        (11, "y = ReduceSum<axes = [1], keepdims = 0>(x)"),
        (13, "y = ReduceMean<axes = [0, -1]>(x)"),
        (11, "t, y = Split<axis = 2, split = [1, 3]>(x)"),
        (13, "t, y = Split<axis = 2>(x)"),
        (9, "y = Slice<starts = [1], ends = [-1], axes = [2]>(x)"),
        (9, "y = Pad<pads = [0, 1, 0, 0, 0, 2], value = 1.5>(x)"),
        (9, "t = Cast<to = 11>(x) u = Pad<pads = [0, 1, 0, 0, 0, 2], value = 1.5>(t) y = Cast<to = 1>(u)"),
        (9, "y = Clip<min = -0.25, max = 0.5>(x)"),
        (7, "y = Upsample<scales = [1.0, 2.0, 2.5]>(x)"),
        (7, "y, mask = Dropout<ratio = 0.25>(x)"),
        (11, 'hi = Constant<value = float {0.5}>() y = Clip(x, "", hi)'),
    ],
)
def test_an_older_opset_keeps_its_meaning(load, opset, nodes):
    model = parse(f"(float[n, 3, 4] x) => (y) {{ {nodes} }}", opset)
    feeds = {"x": np.random.default_rng(0).normal(size=(2, 3, 4)).astype(np.float32)}
    [expected] = runtime(model, feeds)
    graph = load(model)
    assert shape(graph, "y", n=2) == list(expected.shape)
    np.testing.assert_allclose(graph.run(feeds)["y"], expected, rtol=1e-5)


def test_older_outputs_keep_their_types(load):
    assert load(parse("(float[2] x) => (y, m) { y, m = Dropout(x) }", 7)).find_node("m").dtype == "float32"
    assert load(parse("(float[2] x) => (y, m) { y, m = Dropout(x) }", 10)).find_node("m").dtype == "bool"
    assert shape(load(parse("(float[5] x) => (y, i) { y, i = TopK<k = 2>(x) }", 9)), "i") == [2]
    grouped = "(float[1, 6, 2] x, float[3] s, float[3] b) => (y) { y = GroupNormalization<num_groups = 3>(x, s, b) }"
    assert shape(load(parse(grouped, 18)), "y") == [1, 6, 2]


def test_below_opset_7_only_unchanged_operators_load(load):
    assert shape(load(parse("(float[2, 3] x) => (y) { y = Transpose(x) }", 1)), "y") == [3, 2]
    with pytest.raises(ValueError, match=r"'y'.*opset 6 is not supported for Add"):
        load(parse("(float[2] x) => (y) { y = Add(x, x) }", 6))


@pytest.mark.parametrize(
    ("model", "sizes", "warning"),
    [
        (parse("(float[2] x) => (y) { y = Add(x, x) }", 28), [2], "opset 28 is newer than 27"),
        (parse("(float[-3, 2] x) => (y) { y = Neg(x) }"), [None, 2], "below -1.*'x'"),
        (parse("(float[2, 3] x) => (float[2, 4] y) { y = Neg(x) }"), [2, 3], r"'y'.*\[2, 4\].*\[2, 3\]"),
        (parse("(float[2, 3] x) => (float[6] y) { y = Neg(x) }"), [2, 3], r"'y'.*\[6\].*ignored"),
    ],
)
def test_a_doubtful_file_loads_with_a_warning(load, model, sizes, warning):
    with pytest.warns(reflir.ModelWarning, match=warning):
        assert shape(load(model), "y") == sizes


@pytest.mark.filterwarnings("error")
def test_minus_one_is_a_size_of_its_own_each_time(load):
    graph = load("(float[-1, -1] x) => (float[-1, -1] y) { y = Transpose(x) }")
    assert graph.run({"x": np.ones((2, 3), np.float32)})["y"].shape == (3, 2)


def test_sizes_follow_formulas_in_names_and_square_roots(load):
    model = parse("(float[a] x, float[b] z, float[c] mask) => (y) { j = Concat<axis = 0>(x, z) y = Mul(mask, j) }")
    model.graph.input[2].type.tensor_type.shape.dim[0].dim_param = "a + b"
    assert shape(load(model), "y", a=3, b=8) == [11]
    graph = load("""(float[36] x) => (y) <float power = {0.5}> {
        count = Shape(x)  real = Cast<to = 1>(count)  root = Pow(real, power)  side = Cast<to = 7>(root)
        sizes = Concat<axis = 0>(side, side)  y = Reshape(x, sizes)
    }""")
    assert shape(graph, "y") == [6, 6]


@pytest.mark.parametrize(("size", "stride", "ceil"), [(2, 1, 0), (2, 2, 0), (1, 2, 0), (2, 2, 1), (1, 2, 1)])
def test_a_pools_window_may_overhang(load, size, stride, ceil):
    window = f"kernel_shape = [3], strides = [{stride}], ceil_mode = {ceil}"
    model = parse(f"(float[1, 1, {size}] x) => (y) {{ y = AveragePool<{window}>(x) }}")
    feeds = {"x": np.float32([[[1, 2][:size]]])}
    np.testing.assert_array_equal(load(model).run(feeds)["y"], runtime(model, feeds)[0], strict=True)


def test_a_symbolic_slice_has_numpys_length(load):
    bounds = [-(2**63), -7, -2, -1, 0, 1, 3, 2**63 - 1]
    slices = list(itertools.product(bounds, bounds, [-3, -1, 1, 2]))
    model = parse("(float[n] x) => () {}")
    for i, numbers in enumerate(slices):
        names = [f"{part}{i}" for part in ("start", "end", "step")]
        model.graph.initializer.extend(
            numpy_helper.from_array(np.array([v]), k) for k, v in zip(names, numbers, strict=True)
        )
        model.graph.node.append(helper.make_node("Slice", ["x", names[0], names[1], "", names[2]], [f"y{i}"]))
    graph = load(model)
    for (i, (start, end, step)), size in itertools.product(enumerate(slices), [0, 1, 2, 5, 9]):
        # Unlike NumPy, ONNX clamps a backward slice's start to the first element.
        # And ONNX Runtime takes the largest integer for the end of the axis in either direction.
        stop = None if end == 2**63 - 1 else end
        expected = len(range(size)[max(start, -size) if step < 0 else start : stop : step])
        assert shape(graph, f"y{i}", n=size) == [expected], (start, end, step, size)


@pytest.mark.parametrize(("mode", "expected"), [("SAME_UPPER", [5, 4, 3, 2, 1]), ("SAME_LOWER", [5, 5, 4, 3, 2])])
def test_same_padding_goes_to_the_named_side(load, mode, expected):
    graph = load(f'(float[1, 1, 5] x) => (y) {{ y = MaxPool<kernel_shape = [2], auto_pad = "{mode}">(x) }}')
    assert graph.run({"x": np.array([[[5, 4, 3, 2, 1]]], np.float32)})["y"].ravel().tolist() == expected


def test_named_sizes_are_shared_and_unnamed_ones_are_not(load):
    graph = load("(float[N] a, float[N] b, float[?] c, float[?] d) => (y) { y = Concat<axis = 0>(a, b) }")
    assert shape(graph, "y", N=3) == [6]
    assert str(graph.find_node("c").shape[0]) != str(graph.find_node("d").shape[0])
    assert shape(graph, "c", N=3) == [None]


def test_calls_that_look_alike_keep_their_own_sizes(load):
    graph = load("""(float[4] x) => () <int64[1] three = {3}, int64[1] five = {5}> {
        six = Add(three, three)
        one = Sign(three)
        four = Add(one, three)
        a = ConstantOfShape(six)
        b = ConstantOfShape(four)
        c = ConstantOfShape(three)
        d = ConstantOfShape(five)
    }""")
    assert [shape(graph, name) for name in "abcd"] == [[6], [None], [3], [5]]


def test_the_caller_overrides_input_types(load):
    model = parse("(float[1, 4] x, float[4] w) => (float[1, 4] y) <float[4] w = {1, 2, 3, 4}> { y = Add(x, w) }")
    assert load(model).run({"x": np.ones((1, 4), np.float32)})["y"].tolist() == [[2, 3, 4, 5]]
    assert shape(load(model, inputs={"x": {"dtype": "float32", "shape": ["n", 4]}}), "y", n=7) == [7, 4]
    assert shape(load(model, inputs={"w": {"dtype": "float32", "shape": [5, 1]}}), "y") == [5, 4]
    with pytest.raises(KeyError, match=r"no input 'xx'.*did you mean 'x'"):
        load(model, inputs={"xx": {"dtype": "float32", "shape": []}})


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize(
    "code", sorted(set(TensorProto.DataType.values()) - {TensorProto.UNDEFINED, TensorProto.STRING})
)
def test_every_dtype_in_both_encodings(load, code, raw):
    dtype = helper.tensor_dtype_to_np_dtype(code)
    signed = not dtype.name.startswith(("uint", "float8_e8m0"))
    values = np.array([1, -2 if signed else 2, 1, 1, -1 if signed else 2]).astype(dtype)
    tensor = numpy_helper.from_array(values, "w") if raw else helper.make_tensor("w", code, [5], values)
    result = load(holding(tensor)).run({})["y"]
    assert result.dtype == dtype
    assert result.tolist() == values.tolist()


def test_string_and_sparse_tensors(load):
    strings = helper.make_tensor("w", TensorProto.STRING, [2], ["", "中文"])
    assert list(load(holding(strings)).run({})["y"]) == ["", "中文"]
    values = numpy_helper.from_array(np.array([7, 8], np.float32), "w")
    for indices in [1, 5], [[0, 1], [1, 2]]:
        sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices)), [2, 3])
        assert load(holding(sparse)).run({})["y"].tolist() == [[0, 7, 0], [0, 0, 8]]
    with pytest.raises(ValueError, match=r"'w'.*index 6"):
        load(holding(helper.make_sparse_tensor(values, numpy_helper.from_array(np.array([1, 6])), [2, 3])))


def test_unknown_operators_keep_declared_types(load):
    graph = load("""(float[n] x, seq(float[2]) s) => (y, z, same) <int32[n, 2] t> {
        t = my.Pairs(x)
        y = Transpose(t)
        u = SequenceLength(s)
        z = Neg(u)
        same = Identity(s)
    }""")
    assert (graph.find_node("y").dtype, shape(graph, "y", n=5)) == ("int32", [2, 5])
    assert shape(graph, "z") is None


def test_a_model_needs_no_default_domain(load):
    model = parse("(float[2] x) => (float[3] y) { y = my.Grow(x) }")
    del model.opset_import[0]
    assert shape(load(model), "y") == [3]
    model.graph.node[0].domain = ""
    with pytest.raises(ValueError, match="no opset for the default domain"):
        load(model)


def test_local_functions_are_inlined_for_each_call(load):
    functions = function("Flat<at: int = 1>(a) => (b, c) { t = Flatten<axis: int = @at>(a) b = Neg(t) c = Relu(t) }")
    functions += function("Twice(a, lo) => (b) { t = my.Flat<at = 2>(a) b = Clip(t, lo) }")
    graph = load(parse("(float[2, 3, 4] x) => (y, z) { t, y = my.Flat(x) z = my.Twice(x) }", functions=functions))
    x = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    results = graph.run({"x": x})
    np.testing.assert_array_equal(results["y"], x.reshape(2, 12))
    np.testing.assert_array_equal(results["z"], -x.reshape(6, 4))
    with pytest.raises(ValueError, match="recursive"):
        load(parse("(float[2] x) => (y) { y = my.F(x) }", functions=function("F(a) => (b) { b = my.F(a) }")))


def test_if_joins_its_branches_unless_the_condition_is_known(load):
    graph = load("""(bool c, float[n, 2] x) => (y) {
        y = If<then_branch = a () => (t) { t = Concat<axis = 1>(x, x) }, else_branch = b () => (t) { t = Neg(x) }>(c)
    }""")
    assert shape(graph, "y", n=5) == [5, None]
    # As PyTorch exports squeeze(). The branch that cannot run squeezes an axis of size 2.
    graph = load("""(float[n, 2] x) => (y) <int64[1] one = {1}> {
        size = Shape<start = 1>(x)
        c = Equal(size, one)
        y = If<then_branch = a () => (t) { t = Squeeze(x, one) }, else_branch = b () => (t) { t = Neg(x) }>(c)
    }""")
    assert shape(graph, "y", n=5) == [5, 2]


@pytest.mark.parametrize(("condition", "trips"), [("Identity(go)", 3), ("Less(i, stop)", None)])
def test_a_loop_keeps_only_the_sizes_that_do_not_change(load, condition, trips):
    graph = load(f"""(float[n, 2] x, int64 stop) => (grown, kept, stacked) <int64 limit = {{3}}> {{
        grown, kept, stacked = Loop<body = b (i, go, a, k) => (more, a2, k2, item) {{
            more = {condition}
            a2 = Concat<axis = 0>(a, x)
            k2 = Neg(k)
            item = Transpose(k)
        }}>(limit, "", x, x)
    }}""")
    assert [shape(graph, name, n=5) for name in ("grown", "kept", "stacked")] == [[None, 2], [5, 2], [trips, 2, 5]]


def test_scan_stacks_along_the_given_axes(load):
    graph = load("""(float[2] s, float[2, t] x) => (last, all) {
        last, all = Scan<num_scan_inputs = 1, scan_input_axes = [1], scan_output_axes = [-1],
                         body = b (sum, item) => (next, out) { next = Add(sum, item) out = Neg(next) }>(s, x)
    }""")
    assert (shape(graph, "last"), shape(graph, "all", t=7)) == ([2], [2, 7])


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ("(float[2] x) => (y) { a = Add(x, y) y = Neg(a) }", r"Neg.*'y'.*cycle.*'a'"),
        ("(float[2] x) => (y) { y = Neg(y) }", "'y'.*cycle"),
        (
            "(bool c) => (y) { y = If<then_branch = a () => (y) {}, else_branch = b () => (c) {}>(c) }",
            "If.*'y'.*cycle",
        ),
        ("(float[2] x) => (y) { y = Neg(x) y = Abs(x) }", "Abs.*'y' is defined twice"),
        ("(float[2] x) => (x) { x = Neg(x) }", "'x' is defined twice"),
        ("(float[2] x, float[2] x) => (x) {}", "input 'x' is defined twice"),
        ("() => (w) <float w = {1}, float w = {2}> {}", "initializer 'w' is defined twice"),
        ("(float[2] x) => (y) { y = Neg(ghost) }", "Neg.*'ghost' is not defined"),
        ("(float[2] x) => (ghost) {}", "output 'ghost'.*not defined"),
        (f"(float[{2**62}, 8] x) => (x) {{}}", "input 'x'.*too large"),
        ("(float[2, 3] a, float[4] b) => (y) { [sum] y = Add(a, b) }", r"'sum'.*\[2, 3\].*\[4\]"),
        ("(float[2] x) => (y) { y = Softmax<axes = 0>(x) }", "'y'.*'axes'.*did you mean 'axis'"),
        ("(float[2] x) => (y) { y = Softmax<axis = 0.5>(x) }", "'y'.*axis.*float"),
        ("(float[2] x) => (y) { y = Concat(x) }", "'y'.*missing.*'axis'"),
        ("(float[2] x) => (y) { y = Cast<to = 99>(x) }", "'y'.*99"),
        ("(float[2] x) => (y, z) { y, z = Neg(x) }", "'y'.*at most 1 output"),
    ],
)
def test_a_bad_graph_is_refused_by_name(load, graph, message):
    with pytest.raises((ValueError, TypeError, AttributeError), match=message):
        load(graph)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"dims": [3], "raw_data": bytes(8)}, "needs 12 bytes but has 8"),
        ({"dims": [3], "float_data": [1]}, "needs 12 bytes but has 4"),
        ({"dims": [2**40]}, "but has 0"),
        ({"dims": [-1], "float_data": [1]}, "negative"),
        ({"dims": [2**40, 2**40]}, "too large"),
        ({"dims": [1], "int64_data": [1]}, "another dtype"),
    ],
)
def test_a_bad_tensor_is_refused_by_name(load, fields, message):
    with pytest.raises(ValueError, match=f"initializer 'w'.*{message}"):
        load(holding(TensorProto(name="w", data_type=TensorProto.FLOAT, **fields)))


def test_external_weights_are_found_beside_the_model(tmp_path, monkeypatch):
    folder = tmp_path / "model"
    (folder / "weights").mkdir(parents=True)
    (folder / "weights/w.bin").write_bytes(b"odd" + np.array([1, 2], np.float32).tobytes())
    (folder / "m.onnx").write_bytes(external("weights/w.bin", offset=3, length=8).SerializeToString())
    # A download cache links both files into a folder of blobs.
    (tmp_path / "snapshot/weights").mkdir(parents=True)
    for name in "m.onnx", "weights/w.bin":
        (tmp_path / "snapshot" / name).symlink_to(folder / name)
    (tmp_path / "latest.onnx").symlink_to("model/m.onnx")
    for path in "model/m.onnx", "m.onnx", "latest.onnx", "snapshot/m.onnx":
        monkeypatch.chdir(folder if path == "m.onnx" else tmp_path)
        graph = reflir.load(path)
        assert graph.run({})["y"].tolist() == [1, 2]
    shutil.rmtree(folder)
    assert graph.run({})["y"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("location", "fields", "message"),
    [
        ("absent.bin", {}, "absent.bin"),
        ("w.bin", {"offset": 4}, "8 bytes from offset 4.*only 8"),
        ("w.bin", {"offset": 2**64 - 4}, "only 8"),
        ("w.bin", {"offset": -1}, "not a number"),
        ("w.bin", {"length": 4}, "needs 8 bytes but has 4"),
        ("../other.bin", {}, "outside the model's folder"),
        ("{root}/other.bin", {}, "outside the model's folder"),
        ("link.bin", {}, "outside the model's folder"),
        (".", {}, "not a file"),
        ("pointer.bin", {}, "Git LFS pointer"),
    ],
)
def test_bad_external_data_is_refused_by_name(tmp_path, location, fields, message):
    folder = tmp_path / "model"
    folder.mkdir()
    for path in folder / "w.bin", tmp_path / "other.bin":
        path.write_bytes(bytes(8))
    (folder / "pointer.bin").write_text(f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 8\n")
    (folder / "link.bin").symlink_to(tmp_path / "other.bin")
    (folder / "m.onnx").write_bytes(external(location.format(root=tmp_path), **fields).SerializeToString())
    with pytest.raises((ValueError, OSError), match=f"initializer 'w'.*{message}"):
        reflir.load(folder / "m.onnx")
