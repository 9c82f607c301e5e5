"""What the tests of kernels and of export share: ONNX's operator cases, the shared models and ONNX Runtime."""

import json
import runpy
from pathlib import Path

import huggingface_hub
import numpy as np
import onnx
import onnxruntime
import pytest

import reflir
from shared_data import shared_path

CASES = sorted((Path(onnx.__file__).parent / "backend/test/data/node").iterdir())


def model_of(text, opset=18, **weights):
    """A model from ONNX's text form of a graph, with these arrays as initializers."""
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1]> g {text}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(np.asarray(a), name) for name, a in weights.items())
    return model


def loaded(model, **options):
    return reflir.load(model.SerializeToString(), **options)


def exported(graph, folder, **options):
    """Saves the graph, and returns the model after ONNX's full check."""
    path = folder / "exported.onnx"
    graph.save(path, **options)
    onnx.checker.check_model(path, full_check=True)
    return onnx.load(path)


def read_tensors(case, kind):
    files = sorted((case / "test_data_set_0").glob(f"{kind}_*.pb"), key=lambda file: int(file.stem.split("_")[1]))
    return [onnx.numpy_helper.to_array(onnx.load_tensor(file)) for file in files]


def only_tensors(model):
    return all(value.type.HasField("tensor_type") for value in (*model.graph.input, *model.graph.output))


def case_feeds(case, model):
    return dict(zip((value.name for value in model.graph.input), read_tensors(case, "input"), strict=True))


def assert_close(actual, expected, rtol=1e-3, atol=1e-7):
    """The defaults are the tolerances of ONNX's own test runner."""
    actual = np.asarray(actual)
    assert actual.shape == expected.shape
    if expected.dtype == object:
        assert actual.tolist() == expected.tolist()
        return
    assert actual.dtype == expected.dtype
    if "float" in expected.dtype.name:
        rtol = max(rtol, 2**-6) if expected.dtype.name == "bfloat16" else rtol
        np.testing.assert_allclose(actual.astype(np.float64), expected.astype(np.float64), rtol=rtol, atol=atol)
    else:
        assert actual.tolist() == expected.tolist()


def run_in_onnxruntime(model, feeds, **session_options):
    """`model` is a path or a ModelProto. Returns the outputs by name."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    session = onnxruntime.InferenceSession(source, options, **session_options)
    return dict(zip((output.name for output in session.get_outputs()), session.run(None, feeds), strict=True))


def shared_model_feeds(name):
    """Random feeds at each of the sizes that come with the model."""
    graph = onnx.load(shared_path(f"data/onnx/{name}.onnx")).graph
    weights = {tensor.name for tensor in graph.initializer}
    random = np.random.default_rng(0)
    for sizes in json.loads((shared_path(f"data/onnx/{name}.bindings.json")).read_text()):
        feeds = {}
        for value in (value for value in graph.input if value.name not in weights):
            tensor = value.type.tensor_type
            shape = [dim.dim_value or sizes[dim.dim_param] for dim in tensor.shape.dim]
            feeds[value.name] = random.uniform(0, 4, shape).astype(
                onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            )
        yield feeds


def caffe2_feeds(folder):
    """The image and the weights behind the folder's expected_values.json."""
    return runpy.run_path(str(shared_path("tools/fill.py")))["fill"](folder / "inputs.json")


def minilm(name="model"):
    """The path of a file of Xenova/all-MiniLM-L6-v2. The test is skipped if that cannot be had."""
    try:
        return huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{name}.onnx")
    except OSError as error:
        pytest.skip(f"Xenova/all-MiniLM-L6-v2 cannot be downloaded: {error}")


def operators(graph):
    """Those of the calls in "main", in their order."""
    return " ".join(node.op for node in graph if node.call and node.output_index == 0)


def assert_agrees(model, graph, folder, sizes=None, **tolerances):
    """In ONNX Runtime and in the evaluator, the graph gives what the model does. Sizes are 3 unless they are given."""
    random, feeds = np.random.default_rng(0), {}
    for node in loaded(model).inputs:
        shape = [size if isinstance(size, int) else (sizes or {}).get(str(size), 3) for size in node.shape]
        feeds[node.name] = np.asarray(2 * random.standard_normal(shape)).astype(node.dtype)
    graph.save(folder / "changed.onnx")
    expected = run_in_onnxruntime(model, feeds)
    for found in run_in_onnxruntime(folder / "changed.onnx", feeds), graph.run(feeds):
        assert list(found) == list(expected)
        for name, array in expected.items():
            assert_close(found[name], array, **{"rtol": 1e-4, "atol": 1e-5, **tolerances})
