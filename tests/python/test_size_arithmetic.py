"""Random graphs that compute sizes and use them, against ONNX Runtime at every small size."""

import itertools
import os
import random

import numpy as np
import onnx
import pytest

from onnx_cases import loaded, model_of
from random_models import RUNTIME_ERRORS, session_of

SEEDS = int(os.environ.get("REFLIR_TEST_SEEDS", "24"))
NUMBERS = {"i_2": [-2], "i_1": [-1], "i0": [0], "i1": [1], "i2": [2], "i3": [3]}


def random_graph(seed):
    """Each tensor is a matrix, and each number a list of one integer."""
    pick = random.Random(seed).choice
    tensors, sizes, lines = ["a", "b"], ["n", "m"], ["n = Shape<end = 1>(a) m = Shape<start = 1>(b)"]
    for i in range(pick([3, 5, 8])):
        x, y, axis = pick(tensors), pick(tensors), pick([0, 1])
        p, q, size = pick([*sizes, *sizes, *NUMBERS]), pick([*sizes, *NUMBERS]), pick(sizes)
        pair = f"pair{i} = Concat<axis = 0>({p}, {q})"
        line = pick(
            [
                f"s{i} = {pick(['Add', 'Sub', 'Sub', 'Mul', 'Min', 'Max'])}({size}, {q})",
                f"s{i} = {pick(['Div', 'Mod'])}({size}, i2)",
                f"s{i} = {pick(['Neg', 'Abs'])}({size})",
                f"c{i} = {pick(['Less', 'Equal', 'Greater'])}({size}, {q}) s{i} = Cast<to = 7>(c{i})",
                f"t{i} = Add({x}, {y})",
                f"t{i} = Transpose({x})",
                f"t{i} = Slice({x}, {p}, {q}, i{axis}, {pick(['i1', 'i1', 'i2', 'i_1'])})",
                f"{pair} t{i} = Reshape<allowzero = {pick([0, 0, 1])}>({x}, pair{i})",
                f"{pair} t{i} = {pick(['Expand', 'Tile'])}({x}, pair{i})",
            ]
        )
        if f"t{i} =" in line:
            tensors.append(f"t{i}")
            line += f" s{i} = Shape<start = {axis}, end = {axis + 1}>(t{i})"
        sizes.append(f"s{i}")
        lines.append(line)
    results = ", ".join([f"float[?, ?] {name}" for name in tensors[2:]] + [f"int64[1] {name}" for name in sizes])
    return model_of(
        f"(float[N, 1] a, float[{pick([1, 2, 'N'])}, M] b) => ({results}) {{ {' '.join(lines)} }}", **NUMBERS
    )


@pytest.mark.parametrize("part", range(4))
def test_sizes_and_results_hold(part, tmp_path):
    runs = 0
    for seed in range(part * 1_000_000, part * 1_000_000 + SEEDS):
        source = random_graph(seed)
        try:
            session, graph = session_of(source), loaded(source)
        except (*RUNTIME_ERRORS, TypeError, ValueError):
            continue  # Its constants contradict each other.
        graph.optimize(verify=True).save(tmp_path / "out.onnx")
        optimised = None
        for n, m in itertools.product(range(4), repeat=2):
            shapes = {node.name: node.shape_at({"N": n, "M": m}) for node in graph.inputs}
            feeds = {name: np.arange(np.prod(shape), dtype="f").reshape(shape) for name, shape in shapes.items()}
            try:
                expected = session.run(None, feeds)
            except RUNTIME_ERRORS:
                continue
            runs += 1
            context = f"seed {seed} at N={n}, M={m}:\n{onnx.printer.to_text(source.graph)}"
            optimised = optimised or session_of(onnx.load(tmp_path / "out.onnx"))
            for found in (optimised.run(None, feeds), graph.run(feeds).values()):
                assert all(map(np.array_equal, found, expected)), context
            for node, array in zip(graph.outputs.values(), expected, strict=True):
                claims = node.shape_at({"N": n, "M": m})
                assert all(claim in (None, size) for claim, size in zip(claims, array.shape, strict=True)), context
    assert runs > SEEDS
