"""lower, fold, languages and opt_main."""

import io
import pickle
import sys

import pytest

import reflir
from reflir import Language, field, node, parse_text, to_text
from reflir.transform import Pass, run_passes


def declare(prefix):
    @node(f"{prefix}.Expr")
    class Expr(reflir.Object):
        span: reflir.ir.Span | None = field(default=None, ignored=True, kw_only=True)

    @node(f"{prefix}.Num", syntax="$value")
    class Num(Expr):
        value: int

    @node(f"{prefix}.Var", syntax="$name", kind="variable")
    class Var(Expr):
        name: str = field(ignored=True)

    @node(f"{prefix}.Sub", syntax="$a - $b", precedence=5)
    class Sub(Expr):
        a: Expr
        b: Expr

    @node(f"{prefix}.Let", syntax="let $var = $value in $body", precedence=1)
    class Let(Expr):
        var: Var = field(definition=True, scope="body")
        value: Expr
        body: Expr

    @node(f"{prefix}.Tuple", syntax="[$items]")
    class Tuple(Expr):
        items: list[Expr]

    return type(prefix, (), {cls.__name__: cls for cls in (Expr, Num, Var, Sub, Let, Tuple)})


high, low = declare("py_high"), declare("py_low")


@node("py_high.Negate", syntax="neg($a)")
class Negate(high.Expr):
    a: high.Expr


CASES = {Negate: lambda negate, lower: low.Sub(low.Num(0), lower(negate.a))}
SUM = {
    high.Num: lambda num, fold: num.value,
    high.Sub: lambda sub, fold: fold(sub.a) - fold(sub.b),
    Negate: lambda negate, fold: -fold(negate.a),
    high.Tuple: lambda own, fold: fold(own.items),
}


def parse(text):
    return parse_text(text, high.Expr, source="in")


def down(root):
    return reflir.lower(root, low.Expr, CASES)


def test_types_without_a_case_become_their_twins():
    out = down(parse("let x = neg(1) in\n[x, x - 2]"))
    assert to_text(out) == "let x = 0 - 1 in [x, x - 2]"
    assert type(out) is low.Let
    assert out.body.items[0].same_as(out.var)
    assert (out.body.span.line, out.value.span.column, out.value.a.span.column) == (2, 9, 9)
    with pytest.raises(TypeError, match=r"needs a case for py_high\.Negate"):
        reflir.lower(parse("1 - 2"), low.Expr, {})


def test_twin_map_and_splice():
    cases = {
        Negate: lambda negate, lower: reflir.splice(lower([negate.a, negate.a])),
        high.Num: lambda num, lower: lower.twin(value=num.value + 1),
        high.Let: lambda let, lower: lower.map(let.var, lower(let.value)) or lower(let.body),
    }
    assert to_text(reflir.lower(parse("let x = 1 in [neg(x), 5]"), low.Expr, cases)) == "[2, 2, 6]"


def test_all_errors_are_reported_and_what_follows_from_them_is_not():
    cases = {
        high.Num: lambda num, lower: lower.error(f"no {num.value}") if num.value > 9 else lower.twin(),
        Negate: lambda negate, lower: low.Num(-lower(negate.a).value),
    }
    with pytest.raises(reflir.DiagnosticError) as raised:
        reflir.lower(parse("[neg(10), 1,\n2 - 11]"), low.Expr, cases)
    assert list(map(str, raised.value.diagnostics)) == ["in:1:6: error: no 10", "in:2:5: error: no 11"]
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)
    with pytest.raises(AttributeError):
        reflir.lower(parse("neg(1 - 1)"), low.Expr, cases)


def test_the_second_argument_ends_with_its_run():
    kept = []
    reflir.lower(parse("neg(1)"), low.Expr, {Negate: lambda _, lower: kept.append(lower) or low.Num(0)})
    reflir.fold(parse("1"), {high.Num: lambda _, fold: kept.append(fold)})
    for visitor in kept:
        with pytest.raises(ValueError, match="serves only"):
            visitor(parse("1"))


def test_a_language_by_its_difference():
    source = Language(high.Expr)
    flat = Language(source, name="flat", remove=[Negate], only={(high.Sub, "a"): [high.Num]})
    assert (Negate in source, Negate in flat, low.Num in source) == (True, False, False)
    assert [one.message for one in flat.diagnose(parse("neg(1)"))] == ["the language 'flat' has no py_high.Negate"]
    cases = {Negate: lambda negate, lower: high.Sub(high.Num(0), lower(negate.a))}
    assert to_text(reflir.lower(parse("[neg(1)]"), high.Expr, cases, target=flat)) == "[0 - 1]"
    with pytest.raises(reflir.DiagnosticError, match=r"Sub\.a may hold only py_high\.Num"):
        reflir.lower(parse("neg(1) - 2"), high.Expr, cases, target=flat)


def test_fold_and_free_variables():
    assert reflir.fold(parse("[neg(1), 5 - 3]"), SUM) == [-1, 2]
    with pytest.raises(TypeError, match=r"no case for py_high\.Var"):
        reflir.fold(parse("1 - x"), SUM)
    dag = parse("1")
    for _ in range(100):
        dag = high.Sub(dag, Negate(dag))
    assert reflir.fold(dag, SUM, memo=True) == 2**100
    let = parse("let x = y in x - z")
    free = reflir.FreeVariableSets(let)
    assert [{one.name for one in free.of(term)} for term in (let, let.body)] == [{"y", "z"}, {"x", "z"}]


def test_any_depth():
    deep = high.Num(1)
    for _ in range(50_000):
        deep = high.Sub(high.Num(0), Negate(deep))
    assert reflir.fold(deep, SUM) == 1
    assert reflir.fold(down(deep), {low.Num: SUM[high.Num], low.Sub: SUM[high.Sub]}) == 1


def test_cases_emit_instructions():
    @node("py_low.Label", kind="variable")
    class Label(reflir.Object):
        pass

    @node("py_low.Step")
    class Step(reflir.Object):
        result: low.Var = field(definition=True, reach="onwards")
        value: low.Expr
        span: reflir.ir.Span | None = field(default=None, ignored=True)

    @node("py_low.Block")
    class Block(reflir.Object):
        label: Label = field(label=True)
        body: list[Step] = field(reach="throughout")

    @node("py_low.Function")
    class Function(reflir.Object):
        blocks: list[Block] = field(region="ssa")

    def whole(own, lower):
        emitters.append(reflir.flow.Emitter(Function([Block(Label(), [])]), lower))
        lower(own.items)
        return emitters.pop().finish()

    def negate(own, lower):
        result = low.Var("t")
        emitters[-1].emit(Step(result, low.Sub(low.Num(0), lower(own.a))))
        return result

    emitters = []
    first, second = reflir.lower(parse("[neg(neg(1))]"), Function, {high.Tuple: whole, Negate: negate}).blocks[0].body
    assert second.value.b.same_as(first.result)
    assert (first.span.column, second.span.column) == (6, 2)


PASSES = [
    Pass("same", lambda root: None, takes=high.Expr),
    Pass("down", down, takes=high.Expr, gives=low.Expr),
    Pass("zero", reflir.transform.parse_rules("?x - 0 => ?x", low.Expr), takes=low.Expr),
    Pass("refuse", lambda root: reflir.lower(root, high.Expr, {Negate: lambda _, lower: lower.error("no")})),
]


def test_passes_change_the_roots_type():
    assert to_text(run_passes(parse("neg(0)"), PASSES[:3], verify=True).root) == "0"
    with pytest.raises(TypeError, match=r"'same' takes a py_high\.Expr, but 'down' before it gives a py_low\.Expr"):
        run_passes(parse("1"), [PASSES[1], PASSES[0]])
    with pytest.raises(reflir.DiagnosticError, match="the pass 'refuse': in:1:1: error: no"):
        run_passes(parse("neg(0)"), PASSES[3])


@pytest.mark.parametrize(
    ("words", "text", "code", "out", "err"),
    [
        ([], "neg(0)", 0, "neg(0)\n", ""),
        (["--down", "--zero"], "neg(0) - 1", 0, "0 - 1\n", ""),
        (["--zero", "--down"], "1", 2, "", "'zero' takes a py_low.Expr"),
        (["--refuse"], "[1, neg(0)]", 1, "", "<stdin>:1:5: error: no\n[1, neg(0)]\n    ^~~~~~\n"),
        (["--refuse", "--verify-diagnostics"], "neg(0) // expected-error {{no}}", 0, "", ""),
        ([], "1 -", 1, "", "<stdin>:1:4: error: expected"),
    ],
)
def test_opt_main(monkeypatch, capsys, words, text, code, out, err):
    monkeypatch.setattr(sys, "stdin", io.StringIO(text))
    assert reflir.opt_main(high.Expr, PASSES, words) == code
    printed = capsys.readouterr()
    assert printed.out == out
    assert err in printed.err if err else not printed.err


def test_opt_main_with_a_reader_and_a_writer(tmp_path, capsys):
    source, result = tmp_path / "in.rfl", tmp_path / "out.json"
    reflir.save_binary_file(parse("neg(3)"), source)
    words = [str(source), "--down", "-o", str(result)]
    options = {"read": lambda data, name: reflir.load_binary(data), "write": reflir.save_json}
    assert reflir.opt_main(high.Expr, PASSES, words, **options) == 0
    assert to_text(reflir.load_json_file(result)) == "0 - 3"
    source.write_text("1 - ]")
    assert (
        reflir.opt_main(high.Expr, [], [str(source)], read=lambda data, name: parse_text(data, high.Expr, source=name))
        == 1
    )
    assert f"{source}:1:5: error: expected" in capsys.readouterr().err
    with pytest.raises(ZeroDivisionError):
        reflir.opt_main(high.Expr, [], [str(source)], read=lambda data, name: 1 / 0)
