"""Import, optimise and export against ONNX Runtime, on random graphs. REFLIR_TEST_SEEDS=N tries more of them."""

import contextlib
import os

import numpy as np
import onnx
import pytest

import reflir
from random_models import RUNTIME_ERRORS, SIZES, random_model, session_of

SEEDS = int(os.environ.get("REFLIR_TEST_SEEDS", "24"))
OTHER_SIZES = [
    {"n": 5, "m": 1, "k": 3},
    {**SIZES, "n": 0},
    {**SIZES, "m": 0},
    {"n": 1, "m": 1, "k": 0},
    dict.fromkeys(SIZES, 0),
]


def is_valid(model):
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
        return False
    return True


def runs_of(builder):
    """Sizes, feeds and every value, for the sizes at which the model runs."""
    runs = []
    for sizes in (SIZES, *OTHER_SIZES):
        feeds = builder.feeds(sizes)
        with contextlib.suppress(*RUNTIME_ERRORS):
            runs.append((sizes, feeds, builder.replay(feeds)))
    return runs


def pools_an_empty_axis(model, values):
    """ONNX Runtime refuses that unless the batch is empty too, and then finds a window in no elements."""
    return any(node.op_type == "MaxPool" and 0 in values[node.input[0]].shape[2:] for node in model.graph.node)


def assert_shapes_hold(graph, model, sizes, values):
    for name in (name for node in model.graph.node for name in node.output):
        claims, shape = graph[name].shape_at(sizes) or values[name].shape, values[name].shape
        holds = len(claims) == len(shape) and all(a in (None, b) for a, b in zip(claims, shape, strict=True))
        assert holds, f"{graph[name]} is {shape} at {sizes}"


def assert_same(found, expected, context):
    for array, right in zip(found, expected, strict=True):
        assert (array.shape, array.dtype) == (right.shape, right.dtype), context
        np.testing.assert_allclose(array, right, rtol=1e-5, atol=1e-5, err_msg=context)


def saved(graph, path, **options):
    graph.save(path, **options)
    return onnx.load(path)


def check(seed, opset, path):
    """Returns how many comparisons were at an empty size."""
    builder, model = random_model(seed, opset)
    if not is_valid(model):
        return 0
    runs = runs_of(builder)
    graph = reflir.load(model.SerializeToString())
    defined = [run for run in runs if not pools_an_empty_axis(model, run[2])]
    for sizes, _, values in defined:
        assert_shapes_hold(graph, model, sizes, values)

    def outputs_of(values):
        return [values[output.name] for output in model.graph.output]

    plain = saved(graph, path)
    assert plain.opset_import == model.opset_import
    for output, declared in zip(plain.graph.output, model.graph.output, strict=True):
        pairs = zip(output.type.tensor_type.shape.dim, declared.type.tensor_type.shape.dim, strict=True)
        assert all(dim == given for dim, given in pairs if given.dim_param)

    forms = {"plain": plain, "optimised": saved(graph.optimize(verify=True), path, opset=opset)}
    forms["positive"] = saved(graph.optimize(positive_sizes=True, verify=True), path, opset=opset)
    try:
        forms["converted"] = saved(graph, path, opset=7 + seed % 21)
    except ValueError as error:
        assert "needs opset" in str(error)
    for name, form in forms.items():
        onnx.checker.check_model(form, full_check=True)
        try:
            session = session_of(form)
        except RUNTIME_ERRORS as error:
            assert name == "converted" and "NOT_IMPLEMENTED" in str(error)
            continue
        for sizes, feeds, values in runs:
            if name != "positive" or 0 not in sizes.values():
                assert_same(session.run(None, feeds), outputs_of(values), f"{name} at {sizes}")

    for sizes, feeds, values in defined:
        assert_same(graph.run(feeds).values(), outputs_of(values), f"evaluated at {sizes}")
    return sum(0 in sizes.values() for sizes, *_ in runs)


@pytest.mark.parametrize("opset", range(7, 28))
def test_random_graphs(opset, tmp_path):
    empty_runs = 0
    for seed in range(opset * 1_000_000, opset * 1_000_000 + SEEDS):
        try:
            empty_runs += check(seed, opset, tmp_path / "model.onnx")
        except Exception as error:
            error.add_note(f"seed {seed}:\n{onnx.printer.to_text(random_model(seed, opset)[1])}")
            raise
    assert empty_runs > SEEDS
