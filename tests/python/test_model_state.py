"""A graph, a node and a constant keep their meaning, whatever happens to their sources or in other threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

import reflir
from onnx_cases import model_of
from reflir import ir
from reflir.cli import main

COUNT = 5 * 2**20


def typed(*shape):
    return {"x": {"dtype": "float32", "shape": shape}}


@pytest.mark.parametrize("name", ["inside.onnx", "outside.onnx", "m.rfl"])
def test_a_model_outlives_the_content_of_its_files(tmp_path, name):
    source = model_of(f"(float[1] x) => (float[{COUNT}] y) {{ y = Mul(x, w) }}", w=np.full(COUNT, 2, "f"))
    if name == "m.rfl":
        reflir.load(source.SerializeToString()).save(tmp_path / name)
    else:
        onnx.save(source, tmp_path / name, save_as_external_data=name == "outside.onnx", location="weights")
    assert reflir.load(tmp_path / name, map_file=True).run({"x": [1]})["y"][-1] == 2
    graph = reflir.load(tmp_path / name)
    assert main(["optimize", str(tmp_path / name), str(tmp_path / name), "--quiet"]) == 0
    assert reflir.load(tmp_path / name).run({"x": [1]})["y"][-1] == 2
    again = reflir.load(tmp_path / name)
    for file in tmp_path.iterdir():
        file.write_bytes(bytes(file.stat().st_size))
    assert graph.run({"x": [1]})["y"][-1] == again.run({"x": [1]})["y"][-1] == 2


def test_a_constant_keeps_its_numbers():
    buffer = np.zeros(3, "f")
    made = [ir.Constant(buffer).data, reflir.NDArray(buffer), reflir.NDArray(buffer[1:]), reflir.Array([buffer])[0]]
    shared = reflir.NDArray(buffer, share=True)
    buffer[:] = 7
    assert not any(tensor.numpy().any() for tensor in made)
    assert shared.numpy().tolist() == [7, 7, 7]


def test_an_unnamed_node_never_means_another_value():
    y = ir.Var("x", ir.TensorType([3], "float32"))
    for name in ("Identity", "Abs", "LeakyRelu", "Neg"):
        y = ir.get_op(name)(y)
    graph = reflir.Reflector(ir.module_from_expr(y))
    held = next(node for node in graph if node.op == "Abs")
    optimised = graph.optimize()
    assert held not in optimised
    optimised.set_attrs(next(node for node in optimised if node.op == "LeakyRelu"), {"alpha": 0.5})
    with pytest.raises(KeyError, match="find it again"):
        optimised[held]
    assert reflir.Reflector(graph.module)[held].op == "Abs"
    graph.set_input_types(typed(4))
    assert (graph[held].op, graph[held].shape) == ("Abs", (4,))


def test_edits_from_several_threads_all_count():
    y = ir.Var("x", ir.TensorType([3], "float32"))
    for i in range(1000):
        y = ir.Call(ir.get_op("LeakyRelu"), [y], name=f"n{i}")
    graph = reflir.Reflector(ir.module_from_expr(y))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: graph.set_attrs(f"n{i}", {"alpha": 0.5}), range(24)))
    assert [graph[f"n{i}"].attrs["alpha"] for i in range(24)] == [0.5] * 24


def test_the_body_of_a_let_follows_its_value():
    x, y = ir.Var("x", ir.TensorType([2, 3], "float32")), ir.Var("y", ir.TensorType([5, 7], "float32"))
    v = ir.Var("v")
    let = ir.Let(v, x, ir.get_op("Relu")(v))
    ir.infer_type(let)
    changed = reflir.substitute(let, {x: y})
    assert (list(ir.get_shape(changed)), list(ir.get_shape(changed.body))) == ([5, 7], [5, 7])
    assert list(ir.get_shape(let.body)) == [2, 3]


def test_types_that_a_caffe2_translation_relied_on_are_refused():
    softmax = b'op { type: "Softmax" input: "x" output: "y" } external_input: "x"'
    with pytest.raises(ValueError, match="rank of an input"):
        reflir.load(softmax, inputs=typed(1, 4)).set_input_types(typed(1, 2, 2))
    concat = b'op { type: "Concat" input: "x" input: "x" output: "z" output: "y" } external_input: "x"'
    graph = reflir.load(concat, inputs=typed(1, 2))
    graph.set_input_types(typed(5, 2))
    with pytest.raises(ValueError, match="shape of 'x'"):
        graph.set_input_types(typed(5, 4))
    assert graph["z"].shape == (5, 4)


def test_an_init_net_draws_its_weights_once(tmp_path):
    fill = 'op {{ type: "XavierFill" output: "{}" arg {{ name: "shape" ints: 2 ints: 2 }} }}'
    (tmp_path / "init.pbtxt").write_text(fill.format("a") + fill.format("b"))
    graph = reflir.load(b'op { type: "Sub" input: "a" input: "b" output: "y" }', init=tmp_path / "init.pbtxt")
    first, second = (graph.run({})["y"] for _ in range(2))
    assert first.all() and np.array_equal(first, second)


def test_show_prints_a_nested_tuple_in_linear_space(tmp_path, capsys):
    y = x = ir.Var("x", ir.TensorType([2], "float32"))
    for _ in range(2000):
        y = ir.Tuple([y, x])
    reflir.Reflector(ir.module_from_expr(y)).save(tmp_path / "m.rfl")
    assert main(["show", str(tmp_path / "m.rfl")]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) > 2000 and max(map(len, lines)) < 100
