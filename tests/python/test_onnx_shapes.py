"""Inferred shapes on ONNX's own operator cases and on real models."""

import math
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

import reflir
from onnx_cases import minilm
from shared_data import shared_path

DATA = Path(onnx.__file__).parent / "backend/test/data"


@pytest.mark.parametrize("suite", ["operators", "dynamic"])
def test_the_acceptance_checks_pass(suite):
    tool = shared_path("tools/check_models.py")
    result = subprocess.run([sys.executable, "-B", tool, suite], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize(("inputs", "least_right"), [("constant", 2000), ("symbolic", 1950), ("unranked", 100)])
def test_no_operator_case_gets_a_wrong_shape(tmp_path, inputs, least_right):
    """Every input but a short list of integers becomes a constant, has a name for each size, or has no rank."""
    totals = Counter()
    for case in sorted((DATA / "node").iterdir()):
        model = onnx.load(case / "model.onnx")
        if not all(value.type.HasField("tensor_type") for value in (*model.graph.input, *model.graph.output)):
            continue
        bindings = {}
        for i, declared in enumerate(model.graph.input):
            tensor = onnx.load_tensor(case / f"test_data_set_0/input_{i}.pb")
            integers = tensor.data_type in (onnx.TensorProto.INT32, onnx.TensorProto.INT64)
            if inputs == "constant" or (integers and len(tensor.dims) <= 1):
                tensor.name = declared.name
                model.graph.initializer.append(tensor)
            elif inputs == "unranked":
                declared.type.tensor_type.ClearField("shape")
            elif math.prod(tensor.dims) > 0:
                for axis, dim in enumerate(declared.type.tensor_type.shape.dim):
                    dim.dim_param = f"size_{i}_{axis}"
                    bindings[dim.dim_param] = tensor.dims[axis]
        for output in model.graph.output:
            output.ClearField("type")
        onnx.save(model, tmp_path / "case.onnx")
        graph = reflir.load(tmp_path / "case.onnx")
        for i, output in enumerate(model.graph.output):
            truth = list(onnx.load_tensor(case / f"test_data_set_0/output_{i}.pb").dims)
            if (sizes := graph.find_node(output.name).shape_at(bindings)) is not None:
                assert len(sizes) == len(truth), case.name
                assert all(size in (None, true) for size, true in zip(sizes, truth, strict=True)), case.name
                totals["right"] += None not in sizes
    assert totals["right"] >= least_right


def test_attribute_structs_match_the_specification(tmp_path):
    """Each operator takes every attribute of its schema, and has the schema's defaults."""
    compared = 0
    for schema in onnx.defs.get_all_schemas():
        if schema.domain != "" or schema.deprecated or schema.name in ("Constant", "If", "Loop", "Scan"):
            continue
        inputs = ["x"] * max(schema.min_input, 1) if schema.max_input else []
        node = onnx.helper.make_node(schema.name, inputs, ["y"])
        kinds = onnx.AttributeProto
        samples = {kinds.INT: 1, kinds.INTS: [1], kinds.STRING: "LEFT"}
        for name, attribute in schema.attributes.items():
            if attribute.required and int(attribute.type) in samples:
                node.attribute.append(onnx.helper.make_attribute(name, samples[int(attribute.type)]))
        graph = onnx.helper.make_graph([node], "g", [onnx.ValueInfoProto(name="x")], [])
        onnx.save(onnx.helper.make_model(graph), tmp_path / "op.onnx")
        call = reflir.load(tmp_path / "op.onnx").find_node("y").expr
        if call.op.name == "Opaque":
            assert "Sequence" in schema.name or "Optional" in schema.name
            continue
        for name, attribute in schema.attributes.items():
            value = getattr(call.attrs, name)
            if attribute.default_value.type in (kinds.INT, kinds.FLOAT, kinds.STRING):
                default = onnx.helper.get_attribute_value(attribute.default_value)
                assert value == (default.decode() if isinstance(default, bytes) else default), (schema.name, name)
                compared += 1
    assert compared > 150


@pytest.mark.parametrize("path", sorted(DATA.glob("light/*.onnx")), ids=lambda path: path.stem)
def test_a_cnn_has_every_shape(path):
    graph = reflir.load(path)
    for name in (name for node in onnx.load(path).graph.node for name in node.output):
        assert None not in graph.find_node(name).shape_at({}), name


def test_onnx_runtime_confirms_every_shape_in_bert():
    assert_shapes_of_bert(onnx.load(minilm()), least=500)


@pytest.mark.filterwarnings("ignore::reflir.UnsupportedOperatorWarning")
def test_and_after_its_optimiser_and_quantiser(tmp_path):
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    optimizer = optimize_model(minilm(), model_type="bert", num_heads=12, hidden_size=384, opt_level=0)
    optimizer.save_model_to_file(tmp_path / "fused.onnx")
    fused = onnx.load(tmp_path / "fused.onnx")
    quantize_dynamic(fused, tmp_path / "small.onnx", extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT})
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "extended.onnx")
    onnxruntime.InferenceSession(minilm("model_quantized"), options)
    for model in fused, onnx.load(tmp_path / "small.onnx"), onnx.load(tmp_path / "extended.onnx"):
        assert sum(node.domain == "com.microsoft" for node in model.graph.node) > 20
        del model.graph.value_info[:]
        assert_shapes_of_bert(model, least=40)


def assert_shapes_of_bert(model, least):
    graph = reflir.load(model.SerializeToString())
    names = [name for node in model.graph.node for name in node.output if name]
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    assert len(names) > least
    for batch, tokens in (3, 7), (2, 19):
        feeds = {value.name: np.ones((batch, tokens), np.int64) for value in model.graph.input}
        for name, truth in zip(names, session.run(names, feeds), strict=True):
            value = graph.find_node(name)
            sizes = value.shape_at({"batch_size": batch, "sequence_length": tokens})
            assert (value.dtype, tuple(sizes)) == (truth.dtype.name, truth.shape), name
