"""Patterns, rules and passes from Python."""

import io

import numpy as np
import pytest

import reflir
from reflir import ir
from reflir import pattern as p
from reflir.transform import (
    ConvergenceWarning,
    Pass,
    Rule,
    apply_rules,
    list_passes,
    register_pass,
    rule,
    run_passes,
    verify,
)

Abs, Add, Identity, Neg, Relu, Transpose = map(ir.get_op, ["Abs", "Add", "Identity", "Neg", "Relu", "Transpose"])
X = ir.Var(name="x", type_annotation=ir.TensorType([2, 3]))


@reflir.node("transform_test.Pair")
class Pair(reflir.Object):
    value: int = 0
    rest: reflir.Object | None = None


def named(name, expr):
    return reflir.with_attrs(expr, name=name)


def test_patterns_match_any_node_type_by_its_fields():
    rest, value = p.Capture(Pair), p.Capture()
    leaf = Pair(1)
    found = (p.node(Pair, rest=rest, value=7) | p.node(Pair, value=value.where(lambda v: v > 1))).match(Pair(2, leaf))
    assert (found[rest], found[value]) == (None, 2)
    assert p.node(Pair, rest=rest).match(Pair(2, leaf))[rest].same_as(leaf)
    assert p.node(Pair, rest=rest).match(Pair(2, X)) is None
    assert p.node(Pair, rest=None).match(leaf)
    with pytest.raises(AttributeError, match="did you mean 'value'"):
        p.node(Pair, valeu=1)
    with pytest.raises(TypeError, match="combine patterns with &"):
        bool(rest)


def test_call_shorthand():
    x, first = p.Capture(), p.Capture()
    zeros = ir.Constant(data=np.zeros(3, np.float32))
    assert p.commutative("Add", x & p.has_rank(2) & p.has_dtype("float32"), p.filled(0)).match(Add(zeros, X))[x] == X
    assert not p.call("Add", p.has_dtype(np.int64), p.anything()).match(Add(zeros, X))
    assert p.call("Transpose", x, p.optional(x), perm=[first, 0]).match(Transpose(X, perm=[1, 0]))[first] == 1
    assert not p.call("Transpose", perm=[0, 1]).match(Transpose(X, perm=[1, 0]))
    inner = Relu(X)
    outer = Neg(inner)
    assert p.call("Neg", p.single_use(x)).match(outer)
    assert not p.call("Neg", p.single_use(x)).match(outer, graph=Add(outer, inner))
    with pytest.raises(KeyError, match="did you mean 'Relu'"):
        p.call("Rellu")


def test_a_pass_of_one_rule():
    x = p.Capture()

    @rule(p.call("Relu", p.call("Relu", x)))
    def relu_twice(match):
        return Relu(match[x])

    graph = reflir.Reflector(ir.module_from_expr(named("y", Relu(Relu(Relu(X))))))
    result = run_passes(graph.module, [relu_twice, "remove_dead_code"], verify=True)
    assert result.reports[0].fired == {"relu_twice": 2}
    assert [(node.name, node.op) for node in reflir.Reflector(result.module)] == [("x", "Input"), ("y", "Relu")]


def test_a_plain_function_is_a_rule_for_any_language():
    def add_up(node):
        return Pair(node.value + node.rest.value, node.rest.rest) if node.rest else None

    result = apply_rules(Pair(1, Pair(2, Pair(3))), add_up)
    assert (result.root.value, result.fired, result.converged) == (6, {"add_up": 2}, True)


def test_rules_that_undo_each_other_are_named():
    x = p.Capture()
    rules = [
        Rule("there", p.call("Relu", x), lambda m: Abs(m[x])),
        Rule("back", p.call("Abs", x), lambda m: Relu(m[x])),
    ]
    with pytest.warns(ConvergenceWarning, match="'there', 'back'"):
        result = run_passes(ir.module_from_expr(Relu(X)), Pass("loop", rules, max_rewrites=10))
    assert result.reports[0].fired == {"there": 5, "back": 5}
    verify(result.module)


def test_faulty_rules_and_passes_are_named():
    module = ir.module_from_expr(Relu(X))
    mine = ZeroDivisionError("mine")

    def fail(_):
        raise mine

    with pytest.raises(ZeroDivisionError) as caught:
        run_passes(module, Rule("broken", p.call("Relu"), fail))
    assert caught.value is mine
    assert mine.__notes__ == ["in the rule 'broken'"]
    with pytest.raises(TypeError, match="the rule 'flip': it changed the type"):
        run_passes(module, Rule("flip", p.call("Relu"), lambda _: Transpose(X)))
    with pytest.raises(TypeError, match=r"the rule 'number': .*found int"):
        run_passes(module, Rule("number", p.call("Relu"), lambda _: 3))
    with pytest.raises(TypeError, match=r"the pass 'wrong': .*Module"):
        run_passes(module, Pass("wrong", lambda _: X))
    with pytest.raises(ValueError, match="two values have the name 'x'"):
        verify(ir.module_from_expr(named("x", Relu(X))))


def test_functions_are_passes_with_reports_and_dumps():
    seen = []

    def only_look(module):
        seen.append(module["main"].body.op.name)

    register_pass(only_look, replace=True)
    assert "only_look" in list_passes()
    dump = io.StringIO()
    result = run_passes(
        ir.module_from_expr(Identity(Relu(X))), [only_look, "remove_identities", "only_look"], dump=dump
    )
    assert seen == ["Identity", "Relu"]
    assert [report.changed for report in result.reports] == [False, True, False]
    assert dump.getvalue().count("// after") == 1
    assert "= Relu(%x);  // float32[2, 3]" in dump.getvalue()


def test_null_parts_of_a_module_are_errors():
    x = reflir.ir.Var("x")
    with pytest.raises(ValueError, match="null"):
        reflir.transform.verify(reflir.ir.Module({"main": None}))
    with pytest.raises(ValueError, match="null"):
        reflir.Reflector(reflir.ir.Module({"main": reflir.ir.Function([x], x, unused=[None])})).optimize()
