"""Exported models against onnx.checker and ONNX Runtime."""

import contextlib
import json

import numpy as np
import onnx
import pytest

import reflir
from onnx_cases import (
    CASES,
    assert_close,
    caffe2_feeds,
    case_feeds,
    only_tensors,
    run_in_onnxruntime,
    shared_model_feeds,
)
from onnx_cases import exported as export
from shared_data import shared_path

pytestmark = pytest.mark.filterwarnings("ignore::reflir.UnsupportedOperatorWarning")


def load_text(folder, text, opset=21):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "my.domain": 3]> {text}')
    onnx.save(model, folder / "source.onnx")
    return reflir.load(folder / "source.onnx")


def default_opset(model):
    return next((entry.version for entry in model.opset_import if not entry.domain), 18)


def assert_same_outputs(actual, expected):
    assert list(actual) == list(expected)
    for name, values in expected.items():
        assert_close(actual[name], values, atol=1e-6)


@pytest.mark.parametrize("opset", [None, 11, 13, 26])
@pytest.mark.parametrize("name", ["transformer_encoder", "yunet_s_dynamic", "image_classifier32", "bidi_lstm"])
def test_shared_model_gives_the_same_outputs(tmp_path, name, opset):
    path = shared_path(f"data/onnx/{name}.onnx")
    source, exported = onnx.load(path), export(reflir.load(path), tmp_path, opset=opset)
    assert default_opset(exported) == (opset or default_opset(source))
    for feeds in shared_model_feeds(name):
        assert_same_outputs(run_in_onnxruntime(exported, feeds), run_in_onnxruntime(source, feeds))

    def names(model):
        return {(node.name, *node.output) for node in model.graph.node if node.op_type != "Constant"}

    assert names(source) <= names(exported)
    shaped = {
        v.name for v in (*exported.graph.value_info, *exported.graph.output) if v.type.tensor_type.HasField("shape")
    }
    assert {output for _, *outputs in names(source) for output in outputs if output} <= shaped


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_operator_case(tmp_path, case):
    """The default must work. Another opset, which differs from case to case, must work too or be refused."""
    source = onnx.load(case / "model.onnx")
    graph = reflir.load(case / "model.onnx")
    is_random = any(node.op_type.startswith(("Random", "Bernoulli")) for node in source.graph.node)
    expected = None
    if only_tensors(source) and not is_random:
        feeds = case_feeds(case, source)
        with contextlib.suppress(Exception):  # ONNX Runtime may lack the operator, its dtype or its opset.
            expected = run_in_onnxruntime(source, feeds)
    for opset in (None, 7 + CASES.index(case) % 19):
        try:
            exported = export(graph, tmp_path, opset=opset)
        except ValueError as error:
            assert opset is not None and ("needs opset" in str(error) or "must keep version" in str(error))
            continue
        assert default_opset(exported) == (opset or default_opset(source))
        if expected is None:
            continue
        try:
            actual = run_in_onnxruntime(exported, feeds)
        except Exception as error:
            assert opset is not None and "NOT_IMPLEMENTED" in str(error)
        else:
            assert_same_outputs(actual, expected)


@pytest.mark.parametrize("opset", range(7, 27))
def test_inputs_become_attributes_at_older_opsets(tmp_path, opset):
    text = """g (float[n, 4, 6, 6] x) => (float[?, ?, ?, ?] a, float[?, ?, ?] b, float[?, ?, ?, ?] c, float[?] d)
        <int64[1] last = {-1}, int64[1] one = {1}, int64[1] six = {6}, int64[8] pads = {0, 0, 1, 0, 0, 0, 0, 2},
         float low = {0.25}, float[4] scales = {1, 1, 2, 2}> {
        clipped = Clip(x, low)
        padded = Pad(clipped, pads, low)
        big = Resize<coordinate_transformation_mode = "asymmetric", nearest_mode = "floor">(padded, "", scales)
        cut = Slice(big, one, six, last, one)
        left, right = Split<axis = -1, num_outputs = 2>(cut)
        a = Softmax<axis = 1>(left)
        sum = ReduceSum(right, last)
        b = Squeeze(sum, last)
        mean = ReduceMean<keepdims = 0>(right, one)
        wide = Unsqueeze(mean, last)
        kept = Dropout(wide, low)
        c, at = TopK<axis = 1>(kept, one)
        sizes = Shape<start = 1, end = -1>(x)
        d = CastLike(sizes, x)
    }"""
    exported = export(load_text(tmp_path, text), tmp_path, opset=opset)
    feeds = {"x": np.random.default_rng(0).random((2, 4, 6, 6), np.float32)}
    assert default_opset(exported) == opset
    assert_same_outputs(run_in_onnxruntime(exported, feeds), run_in_onnxruntime(tmp_path / "source.onnx", feeds))
    assert {tensor.name for tensor in exported.graph.initializer} <= {
        n for node in exported.graph.node for n in node.input
    }


def test_the_default_opset_is_the_sources(tmp_path):
    relu = "g (float[2] x) => (float[2] y) { y = Relu(x) }"
    assert [default_opset(export(load_text(tmp_path, relu, n), tmp_path)) for n in (9, 21, 27)] == [9, 21, 27]
    made = reflir.ir.get_op("Relu")(reflir.ir.Var("x", reflir.ir.TensorType([2])))
    assert default_opset(export(reflir.Reflector(reflir.ir.module_from_expr(made)), tmp_path)) == 18


def test_an_opset_that_is_too_old_is_refused_and_the_old_file_stays(tmp_path):
    graph = load_text(tmp_path, "g (float[2] x) => (float[2] y) { y = Gelu(x) }")
    (tmp_path / "out.onnx").write_text("precious")
    with pytest.raises(ValueError, match=r"'y' = Gelu.*needs opset 20 or later, not 17"):
        graph.save(tmp_path / "out.onnx", opset=17)
    with pytest.raises(ValueError, match="opset 99, only 7 to 27"):
        graph.save(tmp_path / "out.onnx", opset=99)
    assert (tmp_path / "out.onnx").read_text() == "precious"


def test_metadata_and_opaque_operators_are_kept(tmp_path):
    load_text(
        tmp_path,
        """named (float[n, 2] x) => (float[n, 2] y) {
            [mystery] t, u = my.domain.Mystery<i = 3, f = 0.5, s = "text", ints = [1, 2], t = int64[1] {7},
                g = inner () => (float[n, 2] z) { z = Relu(x) }>(x, "", x)
            y = Relu(t)
        }""",
    )
    source = onnx.load(tmp_path / "source.onnx")
    source.graph.node[0].attribute.append(onnx.helper.make_attribute("none", [], attr_type=onnx.AttributeProto.FLOATS))
    source.producer_name, source.producer_version, source.domain, source.model_version = (
        "maker",
        "1.2",
        "org.example",
        5,
    )
    for part in (source, source.graph, source.graph.node[0], source.graph.input[0]):
        part.doc_string = f"about the {type(part).__name__}"
        part.metadata_props.add(key="kind", value=type(part).__name__)
    onnx.save(source, tmp_path / "source.onnx")
    exported = export(reflir.load(tmp_path / "source.onnx"), tmp_path)

    def attributes(model):
        values = {a.name: (a.type, onnx.helper.get_attribute_value(a)) for a in model.graph.node[0].attribute}
        return {**values, "t": onnx.numpy_helper.to_array(values["t"][1]), "g": onnx.printer.to_text(values["g"][1])}

    assert attributes(exported) == attributes(source)
    assert exported.graph.name == "named"
    assert (exported.graph.input, exported.graph.output) == (source.graph.input, source.graph.output)
    assert (exported.graph.doc_string, exported.graph.metadata_props) == (
        source.graph.doc_string,
        source.graph.metadata_props,
    )
    for model in (source, exported):
        model.graph.node[0].ClearField("attribute")
        model.graph.node[1].ClearField("domain")
    assert exported.graph.node == source.graph.node
    for model in (source, exported):
        model.ClearField("graph")
    assert exported == source


def test_a_sparse_attribute_stays_sparse(tmp_path):
    load_text(tmp_path, "g (float[2] x) => (float[2] y) { y = my.domain.Mystery(x) }")
    source = onnx.load(tmp_path / "source.onnx")
    parts = [onnx.numpy_helper.from_array(array) for array in (np.float32([5]), np.int64([2]))]
    source.graph.node[0].attribute.append(
        onnx.helper.make_attribute("s", onnx.helper.make_sparse_tensor(*parts, [2, 2]))
    )
    onnx.save(source, tmp_path / "source.onnx")
    sparse = export(reflir.load(tmp_path / "source.onnx"), tmp_path).graph.node[0].attribute[0].sparse_tensor
    dense = np.zeros(sparse.dims)
    dense.flat[onnx.numpy_helper.to_array(sparse.indices)] = onnx.numpy_helper.to_array(sparse.values)
    assert dense.tolist() == [[0, 0], [5, 0]]


@pytest.mark.parametrize(
    "call",
    [
        "my.domain.MaxPool <ceil_mode = 1> ()",
        "my.domain.MaxPool <ceil_mode = 1, kernel_shape = [2]> (x)",
        "my.domain.MaxPool <ceil_mode = 1, strides = [0.5, 0.5]> (x)",
        'my.domain.Resize <keep_aspect_ratio_policy = "always"> (x)',
    ],
)
def test_a_name_from_onnx_means_nothing_in_another_domain(tmp_path, call):
    graph = load_text(tmp_path, f"g (float[1, 1, 4, 4] x) => (float[7] y) {{ y = {call} }}")
    source, saved = onnx.load(tmp_path / "source.onnx").graph, export(graph, tmp_path).graph
    assert [(node.domain, node.op_type, node.input) for node in saved.node] == [
        (node.domain, node.op_type, node.input) for node in source.node
    ]
    assert saved.output == source.output


def test_an_opaque_operator_of_the_default_domain_keeps_its_opset(tmp_path):
    graph = load_text(tmp_path, "g (float[2] x) => (float[2] y) { y = Unheard(x) }", opset=12)
    graph.save(tmp_path / "out.onnx")
    assert default_opset(onnx.load(tmp_path / "out.onnx")) == 12
    with pytest.raises(ValueError, match="'Unheard' must keep version 12"):
        graph.save(tmp_path / "out.onnx", opset=13)


@pytest.mark.parametrize("code", range(1, 27), ids=onnx.TensorProto.DataType.Name)
def test_initializers_of_every_dtype(tmp_path, code):
    dtype = onnx.helper.tensor_dtype_to_np_dtype(code)
    values = np.array(["a", "", "é"] if dtype.hasobject else [1, -2, 4, 1, -1]).astype(dtype)
    output = onnx.helper.make_tensor_value_info("w", code, values.shape)
    source = onnx.helper.make_graph([], "g", [], [output], [onnx.numpy_helper.from_array(values, "w")])
    onnx.save(
        onnx.helper.make_model(source, opset_imports=[onnx.helper.make_opsetid("", 25)]), tmp_path / "source.onnx"
    )
    assert export(reflir.load(tmp_path / "source.onnx"), tmp_path).graph.initializer == source.initializer


def test_resnet50_gives_caffe2s_scores(tmp_path):
    folder = shared_path("data/caffe2/resnet50")
    expected = json.loads((folder / "expected_values.json").read_text())
    feeds = caffe2_feeds(folder)
    image = next(iter(feeds))
    graph = reflir.load(folder / "predict_net.pb", inputs=folder / "inputs.json")
    exported = export(graph.bind({name: array for name, array in feeds.items() if name != image}), tmp_path)
    exported.graph.output.extend(value for value in exported.graph.value_info if value.name == expected["blob"])
    scores = run_in_onnxruntime(exported, {image: feeds[image]})[expected["blob"]]
    np.testing.assert_allclose(scores.ravel(), expected["values"], rtol=0, atol=1e-5 * np.abs(expected["values"]).max())


def assert_runs_as_in_reflir(graph, folder, inputs, **options):
    exported = export(graph, folder, **options)
    random = np.random.default_rng(0)
    feeds = {name: random.uniform(0.5, 2, spec["shape"]).astype(spec["dtype"]) for name, spec in inputs.items()}
    feeds = {value.name: feeds[value.name] for value in exported.graph.input}
    for actual, expected in zip(run_in_onnxruntime(exported, feeds).values(), graph.run(feeds).values(), strict=True):
        is_random = any(node.op_type.startswith("Random") for node in exported.graph.node)
        assert_close(actual, expected, atol=np.inf if is_random else 1e-5)
    return exported


def test_small_caffe2_nets(tmp_path):
    folders = sorted(shared_path("data/caffe2/small").iterdir())
    assert len(folders) == 37
    for folder in folders:
        print(folder.name)
        graph = reflir.load(folder / "predict_net.pbtxt", init=folder / "init_net.pbtxt", inputs=folder / "inputs.json")
        assert_runs_as_in_reflir(graph, tmp_path, json.loads((folder / "inputs.json").read_text()))


def load_caffe2_op(folder, op_type, inputs, **args):
    reads = " ".join(f'input: "{name}"' for name in inputs)
    fields = " ".join(f'arg {{ name: "{name}" i: {value} }}' for name, value in args.items())
    (folder / "net.pbtxt").write_text(f'op {{ type: "{op_type}" {reads} output: "y" {fields} }}')
    return reflir.load(folder / "net.pbtxt", inputs=inputs)


@pytest.mark.parametrize("opset", [None, 8])
@pytest.mark.parametrize(
    "op_type, extra", [("MaxPool", {}), ("AveragePool", {}), ("AveragePool", {"count_include_pad": 1})]
)
@pytest.mark.parametrize(
    "window",
    [
        dict(kernel=1, stride=2, legacy_pad=3),
        dict(kernel=2, stride=3, pad=2),
        dict(kernel=3, pad_t=1, pad_l=0, pad_b=0, pad_r=4),
    ],
)
def test_caffe2_pads_that_onnxruntime_refuses(tmp_path, op_type, extra, window, opset):
    inputs = {"x": {"dtype": "float32", "shape": [2, 3, 12, 11]}}
    graph = load_caffe2_op(tmp_path, op_type, inputs, **window, **extra)
    exported = assert_runs_as_in_reflir(graph, tmp_path, inputs, opset=opset)
    assert "Pad" in [node.op_type for node in exported.graph.node]


@pytest.mark.parametrize("axis, axis_w, weight", [(1, 1, [7, 3, 4, 5]), (2, 2, [7, 1, 20]), (3, 1, [7, 5])])
def test_dense(tmp_path, axis, axis_w, weight):
    inputs = {
        name: {"dtype": "float32", "shape": shape} for name, shape in dict(x=[2, 3, 4, 5], w=weight, b=[7]).items()
    }
    assert_runs_as_in_reflir(load_caffe2_op(tmp_path, "FC", inputs, axis=axis, axis_w=axis_w), tmp_path, inputs)
