"""The steps of a back end in any order, checked against ONNX Runtime."""

import json
import random

import numpy as np
import onnx
import pytest
from onnxruntime import quantization

import reflir
from onnx_cases import assert_close, exported, loaded, run_in_onnxruntime, shared_model_feeds
from random_models import RUNTIME_ERRORS, SIZES, random_model
from reflir import backend
from shared_data import shared_path

pytestmark = pytest.mark.filterwarnings("ignore::reflir.ModelWarning")


def shared(name):
    """The path of a shared model, its first sizes, and feeds of those."""
    sizes = json.loads(shared_path(f"data/onnx/{name}.bindings.json").read_text())[0]
    return shared_path(f"data/onnx/{name}.onnx"), sizes, next(shared_model_feeds(name))


def fixed(graph, sizes):
    used = {str(size) for node in graph.inputs for size in node.shape or ()}
    return graph.fix_sizes({name: size for name, size in sizes.items() if name in used})


def after_random_steps(graph, sizes, seed, folder, *, halves):
    """The graph after five steps, and their names. No step may lose a dtype, a rank or a fixed size of an output."""
    chance = random.Random(seed)

    def partition(graph):
        chosen = {node.op for node in graph if node.op and chance.random() < 0.3}
        return graph.partition(lambda node: node.op in chosen, min_calls=chance.randint(1, 3))

    def reloaded(graph):
        again = loaded(exported(graph, folder))
        assert again.parts().keys() <= graph.parts().keys()
        return again

    steps = {
        "optimize": reflir.Reflector.optimize,
        "fuse": lambda graph: graph.optimize(fuse=True),
        "fix_sizes": lambda graph: fixed(graph, sizes),
        "cut": lambda graph: graph.cut(outputs=list(graph.outputs)[: chance.randint(1, 3)]),
        "partition": partition,
        "reload": reloaded,
        **({"to_float16": reflir.Reflector.to_float16} if halves else {}),
    }
    names = chance.choices(list(steps), k=5)
    for name in names:
        before, graph = graph, steps[name](graph)
        for output, node in graph.outputs.items():
            old = before.outputs[output]
            assert node.dtype == old.dtype, names
            assert old.shape is None or len(node.shape) == len(old.shape), names
            known = [(axis, size) for axis, size in enumerate(old.shape or ()) if isinstance(size, int)]
            assert [(axis, node.shape[axis]) for axis, _ in known] == known, names
        backend.cost(graph)
    return graph, names


def results(graph, feeds, folder):
    feeds = {node.name: feeds[node.name] for node in graph.inputs}
    # This fusion crashes ONNX Runtime on a valid MatMul of a Transpose in float16.
    return run_in_onnxruntime(exported(graph, folder), feeds, disabled_optimizers={"MatmulTransposeFusion"})


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", ["bidi_lstm", "image_classifier32", "transformer_encoder", "yunet_s_dynamic"])
def test_random_steps_on_a_shared_model(name, seed, tmp_path):
    path, sizes, feeds = shared(name)
    graph, names = after_random_steps(reflir.load(path), sizes, f"{name} {seed}", tmp_path, halves=True)
    expected = run_in_onnxruntime(path, feeds)
    for output, found in results(graph, feeds, tmp_path).items():
        error = 3e-2 if "to_float16" in names else 1e-4
        assert_close(found, expected[output], atol=error * np.abs(expected[output]).max())


@pytest.mark.parametrize("opset", [13, 21])
def test_random_steps_on_random_models(opset, tmp_path):
    compared = 0
    for seed in range(60):
        builder, model = random_model(seed, opset)
        feeds = builder.feeds(SIZES)
        try:
            onnx.checker.check_model(model, full_check=True)
            expected = run_in_onnxruntime(model, feeds)
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, *RUNTIME_ERRORS):
            continue
        graph, names = after_random_steps(loaded(model), SIZES, seed, tmp_path, halves=seed % 3 == 0)
        found = results(graph, feeds, tmp_path)
        # A random graph may magnify what float16 rounds away without bound.
        if "to_float16" not in names:
            compared += 1
            for output, array in found.items():
                assert_close(array, expected[output], atol=1e-4)
    assert compared > 30


@pytest.mark.parametrize("form", [quantization.QuantFormat.QDQ, quantization.QuantFormat.QOperator])
@pytest.mark.parametrize("name", ["image_classifier32", "transformer_encoder"])
def test_a_quantised_model_goes_to_planned_parts(name, form, tmp_path):
    path, sizes, feeds = shared(name)

    class Samples(quantization.CalibrationDataReader):
        left = iter([feeds])

        def get_next(self):
            return next(self.left, None)

    quantization.quantize_static(path, small := tmp_path / "small.onnx", Samples(), quant_format=form)
    whole = fixed(reflir.load(small), sizes)
    chip = [
        "Conv",
        "MatMul",
        "Gemm",
        "Add",
        "Relu",
        "QLinearConv",
        "QLinearMatMul",
        "QuantizeLinear",
        "DequantizeLinear",
    ]
    split = whole.partition(chip, name="npu")
    parts = split.parts().values()
    assert parts
    assert all(0 < (plan := backend.plan_memory(part)).peak_bytes <= plan.arena_bytes for part in parts)
    assert backend.cost(split).macs == backend.cost(whole).macs > 0
    assert backend.cost(split).weight_bytes <= 1.01 * backend.cost(whole).weight_bytes
    expected = run_in_onnxruntime(small, feeds)
    for output, found in results(split, feeds, tmp_path).items():
        assert_close(found, expected[output], atol=2e-2 * np.abs(expected[output]).max())
