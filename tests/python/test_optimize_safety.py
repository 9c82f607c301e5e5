"""Optimising trusts only what is known about sizes, and does not make a file larger."""

import re

import numpy as np
import onnx
import pytest

from onnx_cases import exported, loaded, model_of, run_in_onnxruntime
from reflir import pattern as p
from reflir.cli import main
from reflir.transform import Pass, Rule, register_pass, standard_passes

pytestmark = pytest.mark.filterwarnings("ignore::reflir.UnsupportedOperatorWarning")
SWAP = "(float[a, b] x) => (float[?, ?] y) { s = Shape(x) t = Gather(s, order) y = Reshape(x, t) }"
OPAQUE = """(float[2, 6] x) => (float[?, ?, ?] y) <float[2, 6] gelu> {
    m = Transpose<perm = [0, 1]>(x)
    gelu = com.microsoft.Gelu(m)  rows = Shape<end = 1>(gelu)  sizes = Concat<axis = 0>(rows, rest)
    y = Reshape(gelu, sizes)
}"""


def floats(*shape):
    return np.random.default_rng(shape).uniform(0.5, 1.5, shape).astype(np.float32)


def optimised_shape(graph, folder, *shape):
    return run_in_onnxruntime(exported(graph.optimize(), folder), {"x": floats(*shape)})["y"].shape


@pytest.mark.parametrize("name", ["None", "*", "-1", "unk", "?", "UNKNOWN", "dynamic", "<unk>"])
def test_placeholders_are_not_equal_sizes(tmp_path, name):
    source = model_of(SWAP, order=[1, 0])
    for dim in source.graph.input[0].type.tensor_type.shape.dim:
        dim.dim_param = name
    assert optimised_shape(loaded(source), tmp_path, 2, 5) == (5, 2)
    assert exported(loaded(source), tmp_path).graph.input == source.graph.input
    given = loaded(model_of(SWAP, order=[1, 0]), inputs={"x": {"dtype": "float32", "shape": [name] * 2}})
    assert optimised_shape(given, tmp_path, 2, 5) == (5, 2)


@pytest.mark.parametrize("rows", [4, "n"])
@pytest.mark.parametrize("late", [False, True])
def test_a_declared_shape_goes_when_the_inputs_change(tmp_path, rows, late):
    types = {"x": {"dtype": "float32", "shape": [rows, 6]}}
    graph = loaded(model_of(OPAQUE, rest=[2, -1]), inputs=None if late else types)
    if late:
        assert graph["gelu"].shape == (2, 6)
        graph.set_input_types(types)
    assert optimised_shape(graph, tmp_path, 4, 6) == (4, 2, 3)


def test_a_declared_shape_goes_when_an_earlier_call_changes(tmp_path):
    graph = loaded(model_of(OPAQUE, rest=[2, -1]))
    assert graph.optimize()["gelu"].shape == (2, 6)
    graph.set_attrs("m", {"perm": [1, 0]})
    assert optimised_shape(graph, tmp_path, 2, 6) == (6, 2, 1)


def test_check_gives_different_sizes_different_values(tmp_path, capsys):
    x = p.Capture()
    register_pass(Pass("safety.drop_gathers", [Rule("drop", p.call("Gather", x, p.Capture()), lambda m: m[x])]))
    text = "(float[a, b] x) => (int64[2] y) { s = Shape(x) y = Gather(s, order) }"
    onnx.save(model_of(text, order=[1, 0]), tmp_path / "in.onnx")
    files = [str(tmp_path / name) for name in ("in.onnx", "out.onnx")]
    assert main(["optimize", *files, "--check", "--pass", "safety.drop_gathers"]) == 1
    assert "checked with a=2, b=3\ny: differs" in capsys.readouterr().out


def test_a_resize_on_which_runtimes_differ_is_not_folded():
    source = model_of("() => (float[3] y) { y = Resize(w, , s) }", w=floats(3), s=np.float32([1.3]))
    assert loaded(source).optimize()["y"].op == "Resize"


BRANCH = "{0} () => (float[?, ?] {0}y) {{ {0}t = Transpose(w) {0}y = {0}(x, {0}t) }}"
NORMS = " ".join(f"c{i} = Gemm(x{i}, w) y{i} = BatchNormalization(c{i}, v{i}, v0, v0, v0)" for i in range(4))
GROWING = {
    "shared": "(int64[2] i) => (float[?, ?] y) { e = Gather(w, i) t = Transpose(w) y = MatMul(e, t) }",
    "branches": "(float[300, 300] x, bool c) => (float[?, ?] y) {"
    f" y = If<then_branch = {BRANCH.format('Add')}, else_branch = {BRANCH.format('Mul')}>(c) }}",
    "norms": f"({', '.join(f'float[2, 300] x{i}' for i in range(4))}) => (float[?, ?] y) {{"
    f" {NORMS} y = Sum(y0, y1, y2, y3) }}",
    "widened": "(float[300, 300] x) => (float[?, ?] y) { wide = Cast<to = 1>(half) y = Add(x, wide) }",
    "many small": "(float[n] x) => (float[?] y) {"
    + "".join(f" f{i} = ConstantOfShape<value = float[1] {{{i}}}>(count)" for i in range(40))
    + f" y = Concat<axis = 0>(x, {', '.join(f'f{i}' for i in range(40))}) }}",
}


@pytest.mark.parametrize("name", GROWING)
def test_a_file_does_not_grow(tmp_path, name):
    weights = {"w": floats(300, 300), "half": floats(300, 300).astype(np.float16), "count": [4000]}
    weights |= {f"v{i}": floats(300) + i for i in range(4)}
    used = re.findall(r"\w+", GROWING[name])
    source = model_of(GROWING[name], **{key: array for key, array in weights.items() if key in used})
    assert exported(loaded(source).optimize(), tmp_path).ByteSize() <= 1.02 * source.ByteSize() + 2**16 + 2**10


def test_what_does_not_grow_is_folded_and_a_raised_limit_lifts_the_budget():
    alone = model_of("(float[2, 300] x) => (float[?, ?] y) { t = Transpose(w) y = MatMul(x, t) }", w=floats(300, 300))
    assert "Transpose" not in [node.op for node in loaded(alone).optimize()]
    shared = loaded(model_of(GROWING["shared"], w=floats(300, 300)))
    assert "Transpose" in [node.op for node in shared.optimize()]
    assert "Transpose" not in [node.op for node in shared.optimize(standard_passes(max_fold_bytes=2**30))]
