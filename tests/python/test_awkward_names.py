"""Whatever string a model holds stays text in every output and in every error message.

Each model below has a marker in each place that takes a string. A test puts an awkward name in all of them.
"""

import itertools
import json
import os
import re
import subprocess
import sys
import unicodedata
import warnings
import xml.etree.ElementTree as ET

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import reflir
from onnx_cases import CASES, case_feeds, only_tensors
from reflir import ir
from reflir.cli import main

NAMES = {
    "escape sequences": b"\x1b[2J\x1b]0;title\x07\xc2\x9b31m",
    "controls": b"a\x00b\r\x08\x7f\nFORGED",
    "bidirectional": "\u202egnp.exe\u2066\u200f\u061c".encode(),
    "separators and non-characters": "\u2028\u2029\x85\ufeff\ufffe\uffff".encode(),
    "not UTF-8": b"\xff\xc0\xaf\xed\xa0\x80\xe4\xb8",
    "DOT": b'"]; FORGED [URL="x"]; {a|b}->\\N\\',
    "markup": b"</text><script>x</script>]]><!--&lt;&#0;&x;",
    "Chinese": "图😀".encode(),
}
ERRORS = (ValueError, TypeError, LookupError, AttributeError, OSError, RuntimeError)
SVG_TAGS = {"svg", "g", "title", "polygon", "path", "text", "ellipse"}


@pytest.fixture(params=NAMES.values(), ids=NAMES)
def name(request):
    return request.param


def as_str(name):
    return name.decode(errors="surrogateescape")


def check_text(text):
    unsafe = {c for c in text if unicodedata.category(c) in ("Cc", "Cf", "Cs", "Cn", "Zl", "Zp")} - {"\n"}
    assert not unsafe, ascii(text)
    assert "\nFORGED" not in text


def check_drawing(dot, svg=None):
    check_text(dot)
    svg = svg or subprocess.run(["dot", "-Tsvg"], input=dot, capture_output=True, encoding="utf-8", check=True).stdout
    elements = list(ET.fromstring(svg).iter())
    assert {element.tag.partition("}")[2] for element in elements} <= SVG_TAGS
    boxes = [element[0].text for element in elements if element.get("class") == "node"]
    assert boxes and all(re.fullmatch(r"(n|out)\d+", box) for box in boxes)


def check_error(call, *args, **options):
    with pytest.raises(ERRORS) as caught:
        call(*args, **options)
    assert not isinstance(caught.value, UnicodeError)
    check_text(caught.value.args[-1])


def marked(proto, name):
    """Protobuf refuses strings that are not UTF-8, so the name replaces a marker of its length in the bytes."""
    return proto(lambda stem: stem + "~" * len(name)).SerializeToString().replace(b"~" * len(name), name)


def onnx_proto(n):
    def value(name, shape=None, code=TensorProto.FLOAT):
        return helper.make_tensor_value_info(n(name), code, shape, doc_string=n("doc"))

    def branch(stem):
        return helper.make_graph([helper.make_node("Neg", [n("relu")], [n(stem)])], n(stem), [], [value(stem)])

    words = helper.make_tensor(n("words"), TensorProto.STRING, [1], [n("word").encode()])
    attrs = {n("text"): n("value"), n("list"): [n("item")], n("tensor"): words, n("graph"): branch("inner")}
    nodes = [
        helper.make_node("Relu", [n("x")], [n("relu")], n("node"), n("doc")),
        helper.make_node("Split", [n("relu")], [n("left"), n("right")], axis=1, num_outputs=2),
        helper.make_node(n("Local"), [n("left")], [n("called")], n("caller"), domain=n("local")),
        helper.make_node("If", [n("c")], [n("chosen")], then_branch=branch("yes"), else_branch=branch("no")),
        helper.make_node(n("Odd"), [n("called"), n("items")], [n("odd")], domain=n("domain"), **attrs),
        helper.make_node("Identity", [n("words")], [n("said")]),
    ]
    items = helper.make_tensor_sequence_value_info(n("items"), TensorProto.FLOAT, [n("length")])
    inputs = [value("x", [n("batch"), 2]), value("c", [], TensorProto.BOOL), items]
    outputs = [value("odd"), value("chosen"), value("said", code=TensorProto.STRING)]
    opsets = [helper.make_opsetid(*pair) for pair in (("", 21), (n("domain"), 1), (n("local"), 1))]
    body = [helper.make_node("Abs", [n("a")], [n("t")]), helper.make_node("Neg", [n("t")], [n("b")])]
    local = helper.make_function(n("local"), n("Local"), [n("a")], [n("b")], body, opsets[:1])
    graph = helper.make_graph(nodes, n("graph"), inputs, outputs, [words], n("doc"))
    model = helper.make_model(graph, opset_imports=opsets, functions=[local], producer_name=n("tool"), ir_version=10)
    helper.set_model_props(model, {n("key"): n("value")})
    return model


CAFFE2 = """
name: "net~" external_input: ["x~", "untyped~"] external_output: ["odd~", "y~"]
op { type: "Relu" name: "op~" engine: "engine~" input: "x~" output: "y~" }
op { type: "Relu" input: "y~" output: "y~" }
op { type: "Add" input: ["y~", "untyped~"] output: "sum~" }
op { type: "GivenTensorStringFill" output: "said~" arg { name: "values" strings: "word~" }
     arg { name: "shape" ints: 1 } }
op { type: "Odd~" input: "sum~" output: ["odd~", "more~"] arg { name: "text~" s: "value~" }
     arg { name: "net~" n { name: "inner~" op { type: "Inner~" input: "y~" output: "t~" } } } }
"""


def caffe2_text(text, name):
    return text.replace("~", "".join(f"\\{byte:03o}" for byte in name)).encode()


def own_module(name):
    """The strings that only our own files can hold."""
    n = as_str(name).__add__
    span = ir.Span(n("source"), 1)
    x = ir.Var(n("x"), ir.TensorType([n("batch")]), span=span)
    unknown = ir.Var(n("unknown"), ir.UnknownType(n("reason")))
    opaque = ir.Var(n("opaque"), reflir.make_node("OpaqueType", name=n("type"), encoded=n("encoded")))
    constant = ir.Constant(np.ones(1, np.float32), n("constant"), {n("key"): n("value")})
    bound, param = ir.Var(n("bound")), ir.Var(n("param"), x.type_annotation)
    call = ir.Call(ir.GlobalVar(n("function")), [x], name=n("called"), storage=n("storage"), span=span)
    body = ir.Tuple([ir.Let(bound, call, ir.get_op("Add")(bound, constant)), ir.get_op("Relu")(unknown)])
    attrs = {n("key"): n("value"), "output_names": [n("first"), n("second")]}
    functions = {
        "main": ir.Function([x, unknown, opaque], body, attrs=attrs),
        n("function"): ir.Function([param], param),
    }
    return ir.Module(functions, {n("key"): [n("value")]})


MODELS = {
    "onnx": lambda name: marked(onnx_proto, name),
    "caffe2": lambda name: caffe2_text(CAFFE2, name),
    "json": lambda name: reflir.save_json(own_module(name)).encode(),
}


@pytest.fixture(params=MODELS)
def make_model(request):
    return MODELS[request.param]


def load(content):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        graph = reflir.load(content)
    for warning in caught:
        check_text(str(warning.message))
    return graph


def test_text_and_files(make_model, name):
    graph = load(make_model(name))
    assert sum(as_str(name) in node.name for node in graph) >= 5
    for text in (str(graph), repr(graph.module), repr(list(graph)), *(repr(node.attrs) for node in graph)):
        check_text(text)
    for node in graph:
        assert graph[node.name] == node
        check_text(graph.export_node(node))
    saved = reflir.save_json(graph.module)
    check_text(saved)
    assert str(load(json.dumps(json.loads(saved)).encode())) == str(graph)


def test_drawings_and_notebooks(make_model, name, monkeypatch):
    graph = load(make_model(name))
    bundle = graph._repr_mimebundle_()
    assert set(bundle) == {"image/svg+xml", "text/plain"}
    check_drawing(graph.to_dot(), bundle["image/svg+xml"])
    check_drawing(reflir.to_dot(graph.module))
    if as_str(name).isprintable():
        assert as_str(name) in "".join(ET.fromstring(bundle["image/svg+xml"]).itertext())
    monkeypatch.setenv("PATH", "")
    (text,) = graph._repr_mimebundle_().values()
    check_text(text)


def test_errors_of_a_loaded_graph(make_model, name):
    graph = load(make_model(name))
    check_error(graph.run, {})
    check_error(graph.bind, {graph.inputs[0].name: [[1], [2, 3]]})
    check_error(graph.set_input_types, {as_str(name): {"dtype": as_str(name), "shape": []}})
    for node in graph:
        check_error(graph.__getitem__, node.name + "?")
        if not node.is_opaque:
            check_error(graph.set_attrs, node, {node.name: node.name})
        if node.unknown_reason:
            check_error(ir.get_shape, node.expr)


def test_the_command_line(make_model, name, tmp_path, capsys):
    model, other = tmp_path / "model", tmp_path / "other"
    model.write_bytes(make_model(name))
    other.write_bytes(make_model(name + b"2"))
    said = [f"--output={node.name}" for node in load(make_model(name)) if node.dtype == "string"]
    commands = [
        ["convert", model, tmp_path / "out.onnx", "--opset", "7"],
        *(["show", model, *style] for style in ([], ["--all"], ["--text"], ["--json"])),
        *(["diff", model, other, *style] for style in ([], ["--json"])),
        *(["run", model, "--random", *said, *style] for style in ([], ["--json"], ["--size", "absent=1"])),
        ["optimize", model, tmp_path / "out.rfl", "--dump", "--verify", "--check"],
        ["show", tmp_path / as_str(name.replace(b"\0", b""))],
    ]
    for command in commands:
        code = main([str(part) for part in command])
        out, err = capsys.readouterr()
        check_text(out + err)
        assert (out or err or command[0] == "convert") and "codec" not in err
        assert code == 0 or command[:2] != ["show", model]
        if "--json" in command and not err:
            json.loads(out)


def test_errors_of_a_broken_onnx_model(name):
    def broken(change):
        def proto(n):
            model = onnx_proto(n)
            change(model, model.graph.node, n)
            return model

        return marked(proto, name)

    def add(nodes, *args, **attrs):
        nodes.append(helper.make_node(*args, **attrs))

    def outside(model, _nodes, n):
        tensor = model.graph.initializer.add(name=n("w"), data_type=1, data_location=TensorProto.EXTERNAL)
        tensor.external_data.add(key="location", value=n("file"))

    for change in [
        lambda _, nodes, n: add(nodes, "Neg", [n("ghost")], [n("new")], n("node")),
        lambda _, nodes, n: add(nodes, "Neg", [n("new")], [n("new")], n("node")),
        lambda _, nodes, n: add(nodes, "Neg", [n("x")], [n("relu")]),
        lambda _, nodes, n: add(nodes, "Add", [n("x"), n("words")], [n("new")], n("node")),
        lambda _, nodes, n: add(nodes, "Softmax", [n("x")], [n("new")], **{n("axis"): 1}),
        lambda _, nodes, n: add(nodes, "Softmax", [n("x")], [n("new")], axis=n("text")),
        lambda _, nodes, n: add(nodes, "Einsum", [n("x")], [n("new")], equation=n("ij")),
        lambda model, _, n: add(model.functions[0].node, n("Local"), [n("a")], [n("new")], domain=n("local")),
        lambda model, _, n: model.graph.initializer.add(name=n("w"), data_type=1, dims=[3]),
        outside,
    ]:
        check_error(load, broken(change))


def test_errors_about_any_string_attribute():
    name, met, refused = b"".join(NAMES.values()), set(), 0
    for case in CASES:
        model = onnx.load(case / "model.onnx")
        for node in model.graph.node if len(model.graph.node) == 1 and only_tensors(model) else ():
            for attr in node.attribute:
                if attr.type not in (attr.STRING, attr.STRINGS) or (node.op_type, attr.name) in met:
                    continue
                met.add((node.op_type, attr.name))
                kept = attr.SerializeToString()
                attr.CopyFrom(helper.make_attribute(attr.name, name if attr.type == attr.STRING else [name]))
                try:
                    load(model.SerializeToString()).run(case_feeds(case, model))
                except ERRORS as error:
                    check_text(error.args[-1])
                    refused += 1
                attr.ParseFromString(kept)
    assert refused > 20


def test_errors_of_a_broken_text_file(name):
    for text in [
        'op { type: "Relu" name: "op~" input: "ghost~" output: "y~" } external_input: "x~"',
        'op { type: "Conv" input: ["x~", "w~"] output: "y~" arg { name: "order" s: "order~" } }',
        'op { type: "Odd~" output: "y~" arg { name: "a~" i: "text~" } }',
        'op { type: "Odd~" output: "y~" } external_output: "ghost~"',
    ]:
        check_error(load, caffe2_text(text, name))
    check_error(load, b'op { type: "Relu" } ' + name)
    saved = reflir.save_json(own_module(b"name")).encode()
    for word, quoted in itertools.product([b'"Var"', b'"span"', b'"float32"', b'"Relu"', b'"ref"'], [True, False]):
        check_error(load, saved.replace(word, json.dumps(name.decode(errors="replace")).encode() if quoted else name))


def test_a_name_that_a_file_or_a_terminal_cannot_hold(tmp_path, capsys):
    model = tmp_path / "model"
    for name in (b"a\0b", b"\xff"):
        model.write_bytes(caffe2_text('op { type: "ConstantFill" output: "~" }', name))
        assert main(["run", str(model), "--save", str(tmp_path / "out.npz")]) == 1
        assert "cannot hold the name" in capsys.readouterr().err
    model.write_bytes(caffe2_text('op { type: "ConstantFill" output: "~" }', "图".encode()))
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    assert b"\\u56fe" in subprocess.check_output([sys.executable, "-m", "reflir", "show", model], env=environment)
