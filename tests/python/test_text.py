"""Text from Python: for languages that it declares, for models, and at the command line."""

import io
import os
import pickle
import random
import sys
import warnings
from pathlib import Path
from typing import Literal

import numpy as np
import pytest

import reflir
from compiling import run
from reflir import ir
from reflir.cli import main
from shared_data import ROOT, shared_path

SEEDS = int(os.environ.get("REFLIR_TEST_SEEDS", 60))
HARD_SEEDS = [483]  # An operand that may end a list or follow it, before a literal that is also an operator.


@reflir.node("text_test.Term")
class Term(reflir.Object):
    span: ir.Span | None = reflir.field(default=None, ignored=True, kw_only=True)


@reflir.node("text_test.Name", kind="variable", syntax="$hint")
class Name(Term):
    hint: str = reflir.field(ignored=True)


@reflir.node("text_test.Number", syntax="$value")
class Number(Term):
    value: float


@reflir.node("text_test.Power", syntax="$a ** $b", precedence=10, associativity="right")
class Power(Term):
    a: Term
    b: Name | Number | None


@reflir.node("text_test.Function", syntax="fn($params) $(-> $dtype)? { $body } $(else { $rest })?")
class Function(Term):
    params: list[Name] = reflir.field(definition=True)
    body: list[Term]
    rest: list[Term]
    dtype: reflir.DataType | None = None
    notes: dict[str, int | str] = reflir.field(default={})


def lawful(root, cls, **options):
    text = reflir.to_text(root, **options)
    copy = reflir.parse_text(text, cls)
    assert reflir.structural_equal(copy, root, map_free_vars=True), text
    assert reflir.to_text(copy, **options) == text
    return text


def test_a_declared_language_has_its_syntax_scopes_and_spans():
    function = reflir.parse_text("fn(x)->int8{ (x**2)**y\n x }", Term, source="a.fn")
    assert lawful(function, Term) == "fn(x) -> int8 {\n  (x ** 2.0) ** y\n  x\n}"
    assert function.body[1] == function.params[0]
    assert (function.body[0].span.source, function.body[0].span.line, function.body[0].span.column) == ("a.fn", 1, 14)
    assert lawful(Function([], [], [], notes={"k": 1}), Term) == '#text_test.Function(\n  notes={"k": 1}\n)'
    assert lawful(Power(Number(1), None), Power) == "1.0 ** null"
    y = Name("y")
    assert reflir.parse_text("y", Term, variables={"y": y}) == y
    assert reflir.parse_text(reflir.to_text([y, 2]))[1] == 2
    assert reflir.to_text(y, reflir.Object) == '#as("text_test.Term", y)'


def test_errors():
    with pytest.raises(reflir.ParseError, match=r"a.fn:2:3: error: expected a text_test.Term .*\n\*\*\n  \^") as caught:
        reflir.parse_text("x\n**", Term, source="a.fn")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(copy, ValueError) and (copy.source, copy.line, copy.column) == ("a.fn", 2, 3)
    with pytest.raises(reflir.ParseError, match=r"1:1: error: text_test.Power.b: .*expected text_test.Name"):
        reflir.parse_text("x ** y ** z", Term)
    with pytest.raises(TypeError, match="a node class"):
        reflir.parse_text("x", "text_test.Term")
    with pytest.raises(TypeError, match=r"text_test\.Number"):
        reflir.to_text(Name("x"), Number)
    for syntax, words in [("$valeu", "not a field: 'valeu'"), ("$value $value", "twice"), ('"$value"', "no string")]:
        with pytest.raises(TypeError, match=words):

            @reflir.node("text_test.Faulty", syntax=syntax)
            class Faulty(Term):
                value: int

    assert "text_test.Faulty" not in reflir.list_type_keys()


class RandomLanguage:
    """Formats that are drawn from a few literals, so that they overlap in ways that nobody planned."""

    LITERALS = ("if", "in", ">>", *"-+<>=.:,;()[]{}#", "null")
    TEXTS = ("x", "x", "y", "in", "", "0", "a b")

    def __init__(self, seed):
        self.random, self.prefix = random.Random(seed), f"random{seed}."
        self.root = self.declare("Root", reflir.Object, {})
        self.sorts = [self.declare(name, self.root, {}) for name in ("Expr", "Stmt")]
        name_syntax = self.random.choice(["$name", "$name", "%$name", "$name$(: $type)?", "$name: $type", None])
        fields = {"name": (str, reflir.field(ignored=True)), "type": (self.sorts[0] | None, None)}
        self.variable = self.declare("Var", self.sorts[0], fields, kind="variable", syntax=name_syntax)
        self.fields = {self.variable: fields}
        self.more_hints = []
        if seed < 0:  # A second kind of name, which only the next token may tell from the first, and opcodes.
            fields = {"name": (str, reflir.field(ignored=True))}
            callee = self.declare("Callee", self.root, fields, kind="variable", syntax="$name")
            self.fields[callee] = fields
            self.more_hints = [callee] * 5 + [Literal["+", "in", "x"]] * 2
        for index in range(self.random.randrange(3, 9)):
            self.add_form(f"Form{index}")
        self.made = []

    def declare(self, name, base, fields, **options):
        namespace = {key: default for key, (_, default) in fields.items() if default is not ...}
        namespace["__annotations__"] = {key: hint for key, (hint, _) in fields.items()}
        return reflir.node(self.prefix + name, **options)(type(base)(name, (base,), namespace))

    def add_form(self, name):
        pick, (expr, stmt) = self.random.choice, self.sorts
        hints = [expr, expr, expr, stmt, list[expr], list[stmt], int, float, str, bool, dict[str, expr], self.variable]
        fields, parts = {}, []
        for index in range(self.random.randrange(1, 4)):
            hint, default = pick(hints + self.more_hints), ...
            part = (
                "".join(pick(self.LITERALS) + pick(["", " "]) + " " for _ in range(pick([0, 1, 1, 2]))) + f"$f{index} "
            )
            if hint == self.variable:
                default = reflir.field(definition=True, reach=pick([None, "onwards", "throughout"]))
            elif self.random.random() < 0.25:
                hint, default, part = hint | None, None, f"$({part})? "
            fields[f"f{index}"] = hint, default
            parts.append(part)
        syntax = "".join(parts) + pick(["", "", "", "$*", *self.LITERALS[11:18]])
        options = {"precedence": pick([None, 1, 2, 2]), "associativity": pick(["left", "right", "none"])}
        self.fields[self.declare(name, pick([expr, expr, stmt]), fields, syntax=syntax, **options)] = fields

    def value(self, hint, depth):
        pick, parts = self.random.choice, getattr(hint, "__args__", ())
        if parts and isinstance(parts[0], str):
            return pick(parts)
        if type(None) in parts:
            return self.value(parts[0], depth) if depth > 0 and self.random.random() < 0.5 else None
        if parts:
            items = [self.value(parts[-1], depth) for _ in range(pick([0, 1, 2, 3]) if depth > 0 else 0)]
            return items if len(parts) == 1 else dict(zip(self.TEXTS[2:], items, strict=False))
        if hint in (int, float, str, bool):
            return pick({int: (0, -1, 7), float: (0.5, -2.0, np.inf), str: self.TEXTS, bool: (True, False)}[hint])
        old = [node for node in self.made if isinstance(node, hint)]
        if old and (depth < -1 or self.random.random() < 0.25):
            return pick(old)
        if depth < -8:
            raise RecursionError
        cls = self.variable if depth <= 0 and issubclass(self.variable, hint) else None
        cls = cls or pick([cls for cls in self.fields if issubclass(cls, hint)])
        self.made.append(cls(**{key: self.value(part, depth - 1) for key, (part, _) in self.fields[cls].items()}))
        return self.made[-1]


def test_the_law_holds_in_random_grammars():
    checked = 0
    for seed in sorted({*range(-SEEDS // 2, SEEDS), *HARD_SEEDS}):
        language = RandomLanguage(seed)
        for _ in range(40):
            language.made.clear()
            try:
                root = language.value(language.root, language.random.randrange(1, 5))
                reflir.to_text(root)
            except (IndexError, RecursionError):  # The language has no such term.
                continue
            except TypeError as error:
                assert "cannot be told apart" in str(error) or "cannot read its own text" in str(error)
                break
            lawful(root, type(root))
            lawful(root, type(root), keep_sharing=True)
            checked += 1
    assert checked > 20 * SEEDS


def shared_models():
    with warnings.catch_warnings(action="ignore"):
        for net in sorted(shared_path("data/caffe2").rglob("*predict_net.pb*")):
            init, inputs = net.with_name(net.name.replace("predict", "init")), net.with_name("inputs.json")
            yield reflir.load(net, init if init.exists() else None, inputs if inputs.exists() else None)
        for net in [
            *shared_path("data/caffe2/detection").glob("*.pbtxt"),
            shared_path("data/caffe2/lenet/train_net.pbtxt"),
        ]:
            yield reflir.load(net)
        for model in sorted(shared_path("data").rglob("*.onnx")):
            yield reflir.load(model)


def test_every_shared_model_goes_to_text_and_back(tmp_path):
    count = 0
    for graph in shared_models():
        graph.save(tmp_path / "model.rir")
        with warnings.catch_warnings(action="ignore"):
            copy = reflir.load(tmp_path / "model.rir")
        assert reflir.structural_equal(copy.module, graph.module)
        assert str(copy) == str(graph)
        assert reflir.to_text(copy.module, header=True, keep_names=True) == (tmp_path / "model.rir").read_text()
        count += 1
    assert count > 40


def test_a_model_exports_as_it_did_before_it_was_text(tmp_path):
    with warnings.catch_warnings(action="ignore"):
        graph = reflir.load(ROOT / "tests/released/4e1b8f6/onnx.rfl")
        graph.save(tmp_path / "model.rir")
        graph.save(tmp_path / "before.onnx")
        reflir.load(tmp_path / "model.rir").save(tmp_path / "after.onnx")
    assert (tmp_path / "after.onnx").read_bytes() == (tmp_path / "before.onnx").read_bytes()


@pytest.mark.parametrize("version", [1, 2])
def test_a_model_of_each_version_reads_and_is_written_as_the_newest(tmp_path, version):
    path = ROOT / "tests/text/files/model2.rir"
    graph = reflir.load(path.with_name(f"model{version}.rir"))
    graph.save(tmp_path / "copy.rir")
    assert (tmp_path / "copy.rir").read_text() == path.read_text()
    feeds = {"x": np.float32([[1, -2]]), "flag": np.array(False)}
    assert graph.run(feeds)["y"].tolist() == [[0.5, 1.0]]
    assert graph["y"].expr.args[1].body.args[0].span.source == "a node's name"


def test_str_shows_the_text_and_repr_stays():
    weight = ir.Constant(data=np.zeros(17, np.float32), name="w")
    x = ir.Var("x", ir.TensorType(["n", 17]))
    module = ir.module_from_expr(ir.get_op("LeakyRelu")(ir.get_op("Add")(x, weight), alpha=0.5))
    assert str(module["main"]).splitlines() == [
        "fn(%x: float32[n, 17]) {",
        "  $w = const float32[17] ...;",
        "  $1 = Add(%x, $w);  // float32[n, 17]",
        "  $2 = LeakyRelu($1, alpha=0.5);  // float32[n, 17]",
        "  return $2",
        "}",
    ]
    assert str(module).startswith('module {\n  "main": fn(')
    assert repr(module).startswith("Module(")
    with pytest.raises(reflir.ParseError, match="left out"):
        reflir.load(str(module).encode())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_model_by_hand_needs_no_header(encoding, tmp_path):
    text = "// One layer.\r\nfn(%x: float32[2]) { return Relu(Neg(%x)) }\r\n"
    assert [node.op for node in reflir.load(text.encode(encoding))] == ["Input", "Neg", "Relu"]
    (tmp_path / "bad.rir").write_bytes(text.replace("Neg", "Nag").encode(encoding))
    with pytest.raises(reflir.ParseError, match=r"^[^:]*bad.rir:2:34: error: unknown operator 'Nag' .did you mean"):
        reflir.load(tmp_path / "bad.rir")


def test_the_command_serves_any_graph(tmp_path, monkeypatch, capsys):
    def cli(*args, code=0):
        assert main(args) == code
        return "".join(capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    reflir.save_json_file(reflir.parse_text("x ** 2", Term), "a.json")
    reflir.save_text_file(reflir.parse_text("y ** 3", Term), "b.rir")
    assert cli("show", "a.json") == cli("show", "a.json", "--text") == "x ** 2.0\n"
    assert '"text_test.Power": 1' in cli("show", "a.json", "--json")
    for name in ("a.rir", "a.rfl", "a.dot"):
        assert cli("convert", "a.json", name) == ""
    assert reflir.to_text(reflir.load_text_file("a.rir")) == "x ** 2.0"
    assert cli("diff", "a.rir", "a.rfl") == ""
    assert cli("diff", "a.rfl", "b.rir", code=1) == "~ graph: at b.value 2.0 -> 3.0\n"
    assert "is no model" in cli("convert", "a.json", "a.onnx", code=1)
    assert "no use for --inputs" in cli("show", "a.json", "--inputs", "{}", code=1)
    assert "expected a Module" in cli("run", "a.json", code=1)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("b.rir").read_bytes())))
    assert cli("show", "-") == "y ** 3.0\n"
    Path("b.rir").write_text(Path("b.rir").read_text().replace("3.0", "]"))
    assert cli("show", "b.rir", code=1).splitlines()[1:] == ["y ** ]", "     ^"]


def test_the_command_takes_types_from_a_plugin(plugin_path, tmp_path):
    (tmp_path / "shape.rir").write_text('#reflir(1, "Object") #one.Line(stroke=kDashed)')
    command = [sys.executable, "-m", "reflir", "show", tmp_path / "shape.rir", "--plugin", plugin_path]
    assert run(*command) == "#one.Line(stroke=kDashed)\n"
