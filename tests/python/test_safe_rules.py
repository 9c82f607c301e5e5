"""Rules on types that Python declares keep effects, scopes and stated fields, and can be checked."""

import io
import math

import numpy as np
import pytest

import reflir
from reflir import ir, testing
from reflir import pattern as p
from reflir.egraph import saturation_pass
from reflir.transform import Pass, Rule, apply_rules, parse_rules, run_passes


@reflir.node("safe.Expr")
class Expr(reflir.Object):
    dtype: str = reflir.field(default="int32", kw_only=True, carry_over=True)


@reflir.node("safe.Real", syntax="$value")
class Real(Expr):
    value: float


@reflir.node("safe.Var", kind="variable", syntax="$name")
class Var(Expr):
    name: str = reflir.field(ignored=True)


@reflir.node("safe.Add", syntax="$a + $b", precedence=10)
class Add(Expr):
    a: Expr
    b: Expr


@reflir.node("safe.Mul", syntax="$a * $b", precedence=20)
class Mul(Expr):
    a: Expr
    b: Expr


@reflir.node("safe.Square", syntax="square($a)")
class Square(Expr):
    a: Expr


@reflir.node("safe.Sum", syntax="sum($index < $count, $body)")
class Sum(Expr):
    index: Var = reflir.field(definition=True, scope="body")
    count: int = reflir.field(min=0, max=3)
    body: Expr


@reflir.node("safe.Read", syntax="read()")
class Read(Expr):
    def is_pure(self):
        return False


@reflir.node("safe.Literal")
class Literal(reflir.Object):
    value: bool | int | float


def value(term, known=None):
    match term:
        case Real(number):
            return number
        case Add(a, b):
            return value(a, known) + value(b, known)
        case Mul(a, b):
            return value(a, known) * value(b, known)
        case Square(a):
            return value(Mul(a, a), known)
        case Sum(index, count, body):
            return sum(value(body, {**(known or {}), index: i}) for i in range(count))
    return known[term]


def parse(text):
    return reflir.parse_text(text, Expr)


def test_a_rule_declines_to_change_effects_unless_it_says_that_it_may():
    (zero,) = parse_rules("zero: ?x * 0.0 => 0.0", Expr)
    term = parse("read() * 0.0")
    declined = apply_rules(term, [zero])
    assert (declined.root, declined.fired, declined.refused) == (term, {}, {"zero": 1})
    assert apply_rules(term, [lambda node: Real(0) if isinstance(node, Mul) else None]).root == term
    for rule in (zero.changing_effects(), zero.changing_effects().when(lambda match: True)):
        assert reflir.to_text(apply_rules(term, [rule]).root, Expr) == "0.0"
    dump = io.StringIO()
    assert run_passes(term, [Pass("p", [zero])], dump=dump).reports[0].refused == {"zero": 1}
    assert dump.getvalue() == "// after p\n// declined for effects or scopes: zero (1)\nread() * 0.0\n"


def test_a_class_that_is_declared_again_may_become_impure():
    def declare(**methods):
        return reflir.node("safe.Later")(type("Later", (Expr,), methods))

    rules = parse_rules("?x * 0.0 => 0.0", Expr)
    assert apply_rules(Mul(declare()(), Real(0)), rules).fired
    assert not apply_rules(Mul(declare(is_pure=lambda self: False)(), Real(0)), rules).fired


def test_in_the_tensor_ir_a_random_value_may_be_used_twice_but_not_dropped_or_merged():
    x, y = ir.Var("x", ir.TensorType([8], "float32")), p.Capture(equal_terms=True)
    noise, add, neg = (ir.get_op(name) for name in ("RandomNormalLike", "Add", "Neg"))
    twice = Rule("twice", p.call("Abs", y), lambda m: add(m[y], m[y]))
    drop = Rule("drop", p.call("Abs", y), lambda m: x)
    merge = Rule("merge", p.call("Max", y, y), lambda m: m[y])
    term, once = ir.get_op("Abs")(neg(noise(x))), noise(x)
    assert apply_rules(term, [drop, twice]).fired == {"twice": 1}
    assert not apply_rules(ir.get_op("Max")(noise(x), noise(x)), [merge]).fired
    assert apply_rules(ir.get_op("Max")(once, once), [merge]).fired


def test_an_interner_keeps_random_calls_apart():
    x, noise = ir.Var("x", ir.TensorType([8], "float32")), ir.get_op("RandomNormalLike")
    module = reflir.Interner()(ir.module_from_expr(ir.get_op("Sub")(noise(x), noise(x))))
    (result,) = reflir.Reflector(module).run({"x": np.zeros(8, np.float32)}).values()
    assert result.any()


@pytest.mark.parametrize("text", ["sum(i < 3, i) * sum(j < 3, j)", "square(sum(i < 3, i))"])
def test_moving_a_factor_under_a_sum_does_not_capture(text):
    rules = parse_rules(
        """
        expand: square(?x) => ?x * ?x
        left:   sum(i < ?n, ?b) * ?c => sum(i < ?n, ?b * ?c)
        right:  ?c * sum(i < ?n, ?b) => sum(i < ?n, ?c * ?b)
        """,
        Expr,
    )

    def cost(node):
        return 9 if isinstance(node, Square) or (isinstance(node, Mul) and Sum in (type(node.a), type(node.b))) else 1

    for step in (Pass("rewriter", rules), saturation_pass("egraph", rules, cost=cost)):
        result = run_passes(parse(text), [step]).root
        assert (type(result), type(result.body), value(result), reflir.diagnose(result)) == (Sum, Sum, 9, [])


def test_a_field_that_a_rule_states_stays_though_it_has_its_default():
    x = p.Capture(Expr)
    rule = Rule("r", p.node(Square, x), lambda m: Add(Mul(m[x], m[x], dtype="int32"), Real(0)))
    term = Square(Real(1), dtype="float32")
    graph = reflir.EGraph()
    graph.add(term)
    graph.saturate([rule])
    for result in (apply_rules(term, [rule]).root, graph.extract(term, cls=Add)):
        assert (result.dtype, result.a.dtype, result.b.dtype, result.a.a.dtype) == ("float32", "int32") * 2


@pytest.mark.parametrize("literal", [1, 1.0, True])
def test_in_a_union_a_literal_matches_only_its_own_kind(literal):
    matching = [other for other in (1, 1.0, True) if p.node(Literal, literal).match(Literal(other))]
    assert list(map(type, matching)) == [type(literal)]


def nodes_of(term):
    nodes = []
    reflir.post_order_visit(term, nodes.append)
    return nodes


def test_generated_terms_have_the_size_and_awkward_numbers_that_were_asked_for():
    def numbers(**options):
        terms = [testing.generate(Expr, seed, size=200, **options) for seed in range(10)]
        assert all(100 <= len(nodes_of(term)) <= 400 for term in terms)
        return {repr(node.value) for term in terms for node in nodes_of(term) if isinstance(node, Real)}

    assert {"inf", "-inf", "nan", "-0.0", "1.7976931348623157e+308", "1.0"} <= numbers()
    assert all(abs(float(number)) <= 16 for number in numbers(small_numbers=True))
    literals = {testing.generate(Literal, seed).value for seed in range(1000)}
    assert {2**63 - 1, -(2**63), math.inf} <= literals


@pytest.mark.parametrize("evaluate", [value, lambda term: {"x": (np.array([value(term)]), [])}])
def test_check_rules_names_the_rules_that_are_wrong_for_floats(evaluate):
    rules = parse_rules(
        """
        regroup: (?a + ?b) + ?c => ?a + (?b + ?c)
        distribute: (?a + 1.0) * ?b => ?a * ?b + ?b
        times_zero: ?a * 0.0 => 0.0
        plus_zero: ?a + 0.0 => ?a
        swap: ?a * ?b => ?b * ?a
        """,
        Expr,
    )
    check = testing.check_rules(rules, evaluate, Expr, exclude=[Read, Sum])
    assert ([rule.name for rule in check.wrong], check.untested) == ([rule.name for rule in rules[:4]], [])


def test_a_copy_states_the_default_that_it_had():
    x = p.Capture(Add)
    rule = Rule("swap", p.node(Add, x, Real(0.0)), lambda match: reflir.with_attrs(match[x], b=Real(2.0)))
    root = Add(Add(Real(1.0), Real(1.0)), Real(0.0), dtype="float32")
    assert (apply_rules(root, [rule]).root.b.value, apply_rules(root, [rule]).root.dtype) == (2.0, "int32")
