"""What a plain load and save keeps. test_differential.py tries the same on random graphs."""

import runpy

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import reflir
from onnx_cases import exported, loaded, model_of, run_in_onnxruntime
from shared_data import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::reflir.UnsupportedOperatorWarning")


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def assert_runs_alike(model, source, feeds):
    found, expected = run_in_onnxruntime(model, feeds), run_in_onnxruntime(source, feeds)
    assert list(found) == list(expected)
    for name, array in expected.items():
        np.testing.assert_array_equal(found[name], array, strict=True)


@pytest.mark.parametrize("stop", [None, "m.rfl", "m.json"])
def test_annotations_are_kept(tmp_path, stop):
    source = model_of("(float[n, 2] x) => (float[rows, 2] y) <float[n, 2] t> { t = Neg(x) y = Add(t, w) }", w=ones(2))
    parts = source.graph
    for index, part in enumerate([*parts.input, *parts.output, *parts.value_info, *parts.initializer, *parts.node]):
        part.doc_string = f"about {index}"
        part.metadata_props.add(key="index", value=str(index))
    for value in (*parts.input, *parts.output, *parts.value_info):
        value.type.denotation = "TENSOR"
        value.type.tensor_type.shape.dim[1].denotation = "DATA_FEATURE"
    parts.quantization_annotation.add(tensor_name="t").quant_parameter_tensor_names.add(key="SCALE_TENSOR", value="w")
    source.configuration.add(name="two", num_devices=2)
    graph = loaded(source)
    if stop:
        graph.save(tmp_path / stop)
        graph = reflir.load(tmp_path / stop)
    model = exported(graph, tmp_path)
    for node in parts.node:
        node.ClearField("domain")
    assert model.graph == parts
    assert model.configuration == source.configuration


@pytest.mark.parametrize("optimize", [False, True])
def test_an_input_with_a_default_can_still_be_fed(tmp_path, optimize):
    source = model_of("(float[2] x, float[2] k) => (float[2] y) { y = Sub(x, k) }", k=np.float32([3, 4]))
    graph = loaded(source).optimize() if optimize else loaded(source)
    assert ([node.name for node in graph.inputs], [node.name for node in graph.weights]) == (["x"], ["k"])
    model = exported(graph, tmp_path)
    assert_runs_alike(model, source, {"x": ones(2)})
    assert_runs_alike(model, source, {"x": ones(2), "k": 9 * ones(2)})


def test_a_shape_does_not_rest_on_a_default(tmp_path):
    source = model_of("(float[6] x, int64[2] s) => (float[?, ?] y) { r = Reshape(x, s) y = Neg(r) }", s=[2, 3])
    assert_runs_alike(exported(loaded(source), tmp_path), source, {"x": ones(6), "s": np.int64([1, 6])})


@pytest.mark.parametrize("optimize", [False, True])
def test_a_sparse_weight_stays_sparse(tmp_path, optimize):
    source = model_of("(float[500, 500] x) => (float[500, 500] y) { t = Neg(w) y = Add(x, t) }")
    values, indices = numpy_helper.from_array(np.float32([5, 6]), "w"), numpy_helper.from_array(np.int64([1, 777]))
    source.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [500, 500]))
    (loaded(source).optimize() if optimize else loaded(source)).save(tmp_path / "m.onnx")
    assert (tmp_path / "m.onnx").stat().st_size < 1000
    assert_runs_alike(tmp_path / "m.onnx", source, {"x": ones(500, 500)})


def test_external_data_stays_external_unless_told_otherwise(tmp_path):
    source = model_of("(float[999] x) => (float[999] y) { y = Add(x, w) }", w=np.arange(999, dtype=np.float32))
    onnx.save(source, tmp_path / "source.onnx", save_as_external_data=True, location="weights")
    graph = reflir.load(tmp_path / "source.onnx")
    for name, choice, is_small in ("kept.onnx", None, True), ("inside.onnx", False, False):
        graph.save(tmp_path / name, external_data=choice)
        assert ((tmp_path / name).stat().st_size < 999) == is_small == (tmp_path / f"{name}.data").exists()
        assert_runs_alike(tmp_path / name, tmp_path / "source.onnx", {"x": ones(999)})


SEQUENCE = "s = SequenceConstruct(p) y = ConcatFromSequence<axis = 0>(s)"
POOL = "MaxPool<kernel_shape = [2], strides = [2], pads = [1, 1], ceil_mode = 1>"


@pytest.mark.parametrize(
    ("opset", "text", "x"),
    [
        (13, f"(float[n] x) => (float[?] y) {{ p, q = Split(x) {SEQUENCE} }}", ones(4)),
        (17, "(float[n] x) => (float[?] y, float[?] z) { y, z = Split(x) }", ones(0)),
        (17, f"(float[1, 1, 5] x) => (float[?, ?, ?] y) {{ p = {POOL}(x) {SEQUENCE} }}", ones(1, 1, 5)),
        (12, f"(float[1, 1, 5] x) => (float[1, 1, 4] y) {{ y = {POOL}(x) }}", ones(1, 1, 5)),
        (11, "(float[a, b, c] x) => (float[a, b, c] y) { y = Softmax(x) }", ones(2, 0, 3)),
        (10, "(float16[2] x) => (float16[2] y) { y = Clip<max = 0.5>(x) }", ones(2, dtype=np.float16)),
        (9, "(double[2] x) => (double[3] y) { y = Pad<pads = [1, 0], value = 0.1>(x) }", np.ones(2)),
        (9, "(float[2] x) => (float[2] y) <int64[2] i = {1, 0}> { y = Scatter(x, i, x) }", np.float32([1, 2])),
        (10, "(float[2] x) => (uint8[2] y) <float[1] s = {0.5}> { y = QuantizeLinear(x, s) }", ones(2)),
        (10, "(float[5] x) => (float[3] y) <float[1] s = {0.6}> { y = Resize(x, s) }", np.float32(range(5))),
        (18, "(float[10] x) => (float[n] y) <float[1] s = {0.7}> { y = Resize(x, , s) }", ones(10)),
        (18, "(float[2] x) => (float[2] y, float[2] y) { t = Neg(x) y = Identity(t) }", ones(2)),
    ],
)
@pytest.mark.filterwarnings("ignore::reflir.ModelWarning")
def test_a_model_is_saved_at_its_own_opset(tmp_path, opset, text, x):
    source = model_of(text, opset)
    onnx.checker.check_model(source, full_check=True)
    for graph in loaded(source), loaded(source).optimize():
        model = exported(graph, tmp_path)
        assert model.opset_import == source.opset_import
        assert [value.name for value in model.graph.output] == [value.name for value in source.graph.output]
        assert_runs_alike(model, source, {"x": x})


@pytest.mark.parametrize(
    ("since", "text"),
    [
        (15, "(float16[1, 2] x, float[2] v) => (float16[1, 2] y) { y = BatchNormalization(x, v, v, v, v) }"),
        (12, "(float[2] x, double e) => (float[2] y) { y = Pow(x, e) }"),
        (22, "(float[2] x) => (bfloat16[2] y) { y = RandomNormalLike<dtype = 16>(x) }"),
        (9, "(float[2] x) => (string[2] y) { y = Cast<to = 8>(x) }"),
        (14, "(int8[2] x) => (int8[2] y) { y = Add(x, x) }"),
    ],
)
def test_an_opset_that_lacks_the_types_is_refused(tmp_path, since, text):
    graph = loaded(model_of(text, 22))
    exported(graph, tmp_path, opset=since)
    with pytest.raises(ValueError, match=f"needs opset {since} "):
        graph.save(tmp_path / "m.onnx", opset=since - 1)


def test_every_dtype_at_every_opset_is_written_validly_or_refused(tmp_path):
    outcomes = set()
    for op in ("Abs", "Erf", "Relu", "Sign", "Identity", "Flatten", "IsNaN", "ReduceMax", "Softmax", "NonZero"):
        for dtype in (np.float32, np.float64, ml_dtypes.bfloat16, np.int8, np.int32, np.uint64, np.bool_):
            x = reflir.ir.Var("x", reflir.ir.TensorType([2, 2], np.dtype(dtype).name))
            for opset in range(7, 28):
                try:
                    graph = reflir.Reflector(reflir.ir.module_from_expr(reflir.ir.get_op(op)(x)))
                    outcomes.add(exported(graph, tmp_path, opset=opset).graph.node[0].op_type)
                except (ValueError, TypeError):
                    outcomes.add("refused")
    assert {"refused", "Erf", "NonZero"} <= outcomes


def test_the_table_of_schemas_is_that_of_the_installed_onnx():
    table = runpy.run_path(str(ROOT / "scripts/onnx_schemas.py"))["table"]()
    assert (ROOT / "include/reflir/impl/tensor/onnx/schema_table.hpp").read_text() == table
