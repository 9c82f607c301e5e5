"""Rules, passes and generated tests for a language that is declared in Python."""

import io

import pytest

import reflir
from reflir import ir, testing, transform
from reflir import pattern as p


@reflir.node("py_rules.Term")
class Term(reflir.Object):
    span: ir.Span | None = reflir.field(default=None, ignored=True, kw_only=True)
    width: int = reflir.field(default=0, carry_over=True, kw_only=True)


@reflir.node("py_rules.Name", kind="variable", syntax="$hint")
class Name(Term):
    hint: str = reflir.field(ignored=True)


@reflir.node("py_rules.Number", syntax="$value")
class Number(Term):
    value: int


@reflir.node("py_rules.Add", syntax="$a + $b", precedence=10)
class Add(Term):
    a: Term
    b: Term


@reflir.node("py_rules.Sub", syntax="$a - $b", precedence=10)
class Sub(Term):
    a: Term
    b: Term


@reflir.node("py_rules.Sum", syntax="sum($items)")
class Sum(Term):
    items: list[Term]


@reflir.node("py_rules.Let", syntax="let $name = $value in $body", precedence=1)
class Let(Term):
    name: Name = reflir.field(definition=True, scope="body")
    value: Term
    body: Term


def term(text):
    return reflir.parse_text(text, Term, source="t")


def rules(text):
    return transform.parse_rules(text, Term)


def after(given, text):
    return reflir.to_text(transform.apply_rules(term(text), given).root)


def evaluate(node):
    match node:
        case Number(value):
            return value
        case Add(a, b):
            return evaluate(a) + evaluate(b)
        case Sub(a, b):
            return evaluate(a) - evaluate(b)
        case Sum(items):
            return sum(map(evaluate, items))
        case Let(name, value, body):
            return evaluate(reflir.substitute_free(body, {name: value}))
    raise KeyError(node)


def test_rules_from_text_with_a_guard():
    assert (
        after(rules("?x - ?x => 0\nsum(?x, 3) => ?x + 3"), "sum((a + 1) - (a + 1), 3) + sum(a, 4)")
        == "0 + 3 + sum(a, 4)"
    )
    (swap,) = rules("swap: ?x + ?y => ?y + ?x")
    numbers_last = swap.when(
        lambda match: isinstance(match.get("x"), Number) and not isinstance(match.get("y"), Number)
    )
    assert (numbers_last.name, after(numbers_last, "1 + a + 2")) == ("swap", "a + 1 + 2")
    with pytest.raises(reflir.ParseError, match=r"'wrong'.*\?y") as caught:
        transform.parse_rules("\nwrong: ?x + 0 => ?y", Term, source="r")
    assert (caught.value.source, caught.value.line) == ("r", 2)


def test_patterns_by_position_on_both_sides():
    x, twin = p.Capture(Term), p.Capture(name="twin", equal_terms=True)
    given = [
        transform.Rule("zero", p.commutative(Add, x, p.node(Number, 0)), x),
        transform.Rule("pair", p.node(Add, twin, twin), p.node(Sum, [twin, twin])),
    ]
    assert after(given, "(0 + (a - 0)) + (a - 0)") == "sum(a - 0, a - 0)"
    with pytest.raises(ValueError, match=r"'r'.*\?twin"):
        transform.Rule("r", p.node(Add, x), twin)
    with pytest.raises(TypeError, match="2 fields"):
        p.node(Add, x, x, x)
    why = given[0].pattern.why_not(term("a + 2"))
    assert (why.path, why.expected, why.found, str(why)) == ("b.value", "0", 2, "at b.value: expected 0 but found 2")
    assert given[0].pattern.why_not(term("a + 0")) is None


def test_what_a_rule_builds_inherits():
    old = reflir.with_attrs(term("\n a - 1"), width=16)
    new = transform.apply_rules(old, rules("?x - 1 => ?x + (0 + -1)")).root
    assert [(node.span.line, node.width) for node in (new, new.b, new.b.b)] == [(2, 16)] * 3
    assert new.a.width == 0


def test_passes_and_pipelines_take_any_ir():
    def halve(root):
        return Number(root.value // 2) if isinstance(root, Number) and root.value > 1 else None

    dump = io.StringIO()
    passes = transform.pipeline("all", [*rules("zero: ?x + 0 => ?x"), transform.fixed_point("fix", [halve])])
    result = transform.run_passes(term("4 + 0"), passes, verify=True, dump=dump)
    assert result.root.value == 1
    outline = [(report.depth, report.name) for report in result.reports]
    assert outline == [(0, "all"), (1, "zero"), (1, "fix"), (2, "halve"), (2, "halve"), (2, "halve")]
    assert dump.getvalue() == "// after zero\n4\n// after halve\n2\n// after halve\n1\n"

    unlet = transform.Pass("unlet", lambda root: root.body)
    with pytest.raises(ValueError, match=r"the pass 'unlet': t:1:\d+: error: the variable 'n'"):
        transform.run_passes(term("let n = 1 in n"), unlet, verify=True)
    assert transform.run_passes(term("let n = 1 in n"), unlet, verify=True, allow_free_variables=True).root.hint == "n"
    with pytest.warns(transform.ConvergenceWarning, match="'grow'"):
        grow = transform.Pass("grow", lambda root: Sum([root]))
        transform.run_passes(term("1"), transform.fixed_point("fix", [grow], max_rounds=2))
    with pytest.raises(TypeError, match=r"the pass 'fold_shapes'|the pass 'merge_duplicates'"):
        transform.run_passes(term("1"), "merge_duplicates")


def test_generated_terms_are_closed_and_shrink():
    terms = [testing.generate(Term, seed) for seed in range(30)]
    assert all(isinstance(evaluate(one), int) and not reflir.diagnose(one) for one in terms)
    assert len({reflir.to_text(one) for one in terms}) > 25
    assert "let" not in reflir.to_text(testing.generate(Term, 1, size=100, exclude=[Let]))
    assert (
        reflir.to_text(
            testing.reduce(term("sum(1, let n = 90 in 3 - (n + 500))"), lambda t: evaluate(t) > 50 or evaluate(t) < -50)
        )
        == "51"
    )


def test_check_rules():
    check = testing.check_rules(rules("swap: ?x - ?y => ?y - ?x\nfine: ?x + ?y => sum(?y, ?x)"), evaluate, Term)
    assert ([wrong.name for wrong in check.wrong], check.untested, check.ok) == (["swap"], [], False)
    assert reflir.to_text(check.wrong[0].before) in ("0 - 1", "1 - 0", "sum() - 1", "1 - sum()")
    assert testing.check_rules(rules("?x + 0 => ?x"), lambda _: float("nan"), Term).ok
    assert testing.check_rules(rules("zero: ?x + 0 => ?x"), lambda _: 1 / 0, Term).untested == ["zero"]
