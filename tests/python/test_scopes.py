"""Scopes, the mutator and the analyses, for a language that is declared in Python."""

import pickle
import sys
import threading

import pytest

import reflir
from reflir import field, ir, structural_equal


@reflir.node("scopes.Term")
class Term(reflir.Object):
    dtype: str = field(default="int", kw_only=True)
    span: ir.Span | None = field(default=None, ignored=True)


@reflir.node("scopes.Var", kind="variable")
class Var(Term):
    name: str = field(ignored=True)


@reflir.node("scopes.Int")
class Int(Term):
    value: int


@reflir.node("scopes.Add")
class Add(Term):
    a: Term
    b: Term

    def verify(self, diagnostics):
        if self.a.dtype == "broken":
            raise LookupError("in verify")
        if self.a.dtype != self.b.dtype:
            diagnostics.error("the types differ", at=self.b, notes=[(f"this is {self.a.dtype}", self.a)])


@reflir.node("scopes.Let")
class Let(Term):
    var: Var = field(definition=True, scope="body")
    value: Term
    body: Term


@reflir.node("scopes.Decl")
class Decl(Term):
    var: Var = field(definition=True, reach="onwards")
    value: Term


@reflir.node("scopes.Label")
class Label(Term):
    var: Var = field(definition=True, reach="throughout")


@reflir.node("scopes.Block")
class Block(Term):
    body: list[Term] = field(scope=["result"])
    result: Term | None = None


x, y, z = Var("x"), Var("y"), Var("z")


def test_scopes():
    assert structural_equal(Let(x, x, x), Let(y, x, y))
    assert not structural_equal(Let(x, x, x), Let(y, y, y))
    assert reflir.free_variables(Let(x, Add(x, z), Add(x, y))) == [x, z, y]
    assert reflir.free_variables(Block([y, z, Decl(y, z), Label(z)], Add(x, y))) == [y, x]
    assert structural_equal(reflir.substitute_free(Let(y, Int(1), Add(x, y)), {x: y}), Let(z, Int(1), Add(y, z)))
    block = Block([Decl(x, Int(1))], x)
    renewed = reflir.renew_binders(block)
    assert renewed.result != x
    assert structural_equal(renewed, block)
    assert structural_equal(pickle.loads(pickle.dumps(block)), block)
    assert reflir.variable_aware_hash(renewed) == reflir.variable_aware_hash(block)
    assert reflir.variable_aware_hash(Add(x, y)) != reflir.variable_aware_hash(Add(y, x))


def test_a_wrong_scope_is_an_error_at_the_declaration():
    def declare(scope):
        @reflir.node("scopes.Late")
        class Late(Term):
            var: Var = field(definition=True, scope=scope)
            body: Term

        return Late

    with pytest.raises(TypeError, match=r"'var' of scopes\.Late has the scope 'bdy', which names no field"):
        declare("bdy")
    assert reflir.free_variables(declare("body")(x, x)) == []
    with pytest.raises(ValueError, match="'forwards'"):
        field(reach="forwards")


def test_an_inherited_field_can_be_keyword_only():
    match Add(x, Int(0), dtype="float"):
        case Add(a, Int(0), dtype=dtype):
            assert (a, dtype) == (x, "float")
        case _:
            pytest.fail("it did not match")


def test_a_case_keeps_an_environment():
    values = {}

    def on_let(let, mutate):
        values[let.var] = mutate(let.value)
        body = mutate(let.body)
        del values[let.var]
        return body

    shared = Add(x, y)
    cases = {Let: on_let, Var: lambda var, _: values.get(var)}
    result = reflir.mutate(Block([Let(x, Int(1), shared), Let(x, Int(2), shared), shared]), cases)
    assert structural_equal(result, Block([Add(Int(1), y), Add(Int(2), y), shared]))
    assert result.body[2] == shared


@pytest.mark.parametrize(("memo", "count"), [(False, 3), (True, 1)])
def test_the_nearest_case_and_the_memo(memo, count):
    seen = []
    cases = {Term: lambda term, _: seen.append(term), Block: lambda block, traverse: traverse([x, block.body])}
    reflir.traverse(Block([x, x], y), cases, memo=memo)
    assert seen == [x] * count


def test_children():
    block = Block([x, Add(x, y)], x)
    assert reflir.children(block) == [x, block.body[1], x]
    assert reflir.children(reflir.map_children(block, {x: z}.get)) == [z, block.body[1], z]


def test_wrong_cases():
    with pytest.raises(TypeError, match=r"scopes\.Let\.var"):
        reflir.mutate(Let(x, x, x), {Var: lambda *_: Int(1)})
    with pytest.raises(TypeError, match=r"replacement for a scopes\.Var"):
        reflir.mutate(Add(x, x), {Var: lambda *_: 1})
    with pytest.raises(TypeError, match="node classes"):
        reflir.mutate(x, {int: print})
    with pytest.raises(ValueError, match="its own node"):
        reflir.mutate(x, {Var: lambda var, mutate: mutate(var)})


def test_a_mutator_serves_only_its_own_call():
    kept, errors = [], []

    def use():
        with pytest.raises(ValueError, match="serves only") as raised:
            kept[0](y)
        errors.append(raised)

    def on_var(_, mutate):
        kept.append(mutate)
        thread = threading.Thread(target=use)
        thread.start()
        thread.join()

    reflir.mutate(x, {Var: on_var})
    use()
    assert len(errors) == 2


def test_depth_does_not_matter():
    def chain(leaf):
        for _ in range(30_000):
            leaf = Add(leaf, y)
        return leaf

    def frames_left():
        try:
            return 1 + frames_left()
        except RecursionError:
            return 0

    def fail(*_):
        raise error

    deep, error, before = chain(Int(1)), LookupError("at the bottom"), frames_left()
    rebuild = {Add: lambda add, mutate: Add(*[mutate(operand) for operand in (add.a, add.b)])}
    assert structural_equal(reflir.mutate(deep, {**rebuild, Int: lambda *_: z}), chain(z))
    with pytest.raises(LookupError) as raised:
        reflir.mutate(deep, {**rebuild, Int: fail})
    assert raised.value is error
    assert frames_left() == before < sys.getrecursionlimit()


def test_diagnose():
    term = Add(Int(1, dtype="float", span=ir.Span("a.txt", 1, 1)), Var("v", span=ir.Span("a.txt", 1, 7)))
    differ, unbound = reflir.diagnose(term)
    assert (differ.severity, differ.node, differ.span.column) == ("error", term.b, 7)
    assert differ.format({"a.txt": "1.0 + v\n"}).splitlines() == [
        "a.txt:1:7: error: the types differ",
        "1.0 + v",
        "      ^",
        "a.txt:1:1: note: this is float",
        "1.0 + v",
        "^",
    ]
    assert str(unbound) == "a.txt:1:7: error: the variable 'v' is used outside any scope that binds it"
    assert reflir.diagnose(term, allow_free_variables=True) == [differ]
    assert reflir.diagnose(term, only_scopes=True) == [unbound]
    with pytest.raises(LookupError, match="in verify"):
        reflir.diagnose(Add(Int(1, dtype="broken"), x))


def test_users_and_dominators():
    left, right = Add(x, x), Add(x, y)
    root = Add(left, right)
    users = reflir.Users(root)
    assert (users.of(x), users.use_count(x), z in users) == ([left, right], 3, False)
    tree = reflir.DominatorTree(root)
    assert [tree.immediate_dominator(node) for node in (x, y, root)] == [root, right, None]
    loop = reflir.DominatorTree(x, lambda block: (to for to in {x: [y], y: [z, x], z: [y]}[block]))
    assert (loop.nodes, loop.children(y), loop.dominates(y, z), loop.dominates(z, y)) == ([x, y, z], [z], True, False)


@reflir.node("scopes.Pair")
class Pair(reflir.Object):
    var: Var = field(definition=True, reach="onwards")
    value: Term


@reflir.node("scopes.Parallel")
class Parallel(Term):
    pairs: list[Pair] = field(scope="body", together=True)
    body: Term


def test_binders_that_take_effect_together_do_not_see_each_other():
    x, y = Var("x"), Var("y")
    swap = Parallel([Pair(x, Int(1)), Pair(y, x)], Add(x, y))
    assert [var.name for var in reflir.free_variables(swap)] == ["x"]
    assert not reflir.free_variables(Parallel([Pair(x, Int(1)), Pair(y, Int(2))], Add(x, y)))


@reflir.node("scopes.Procedure")
class Procedure(Term):
    name: Var = field(symbol=True)
    arity: int


@reflir.node("scopes.Invoke")
class Invoke(Term):
    callee: Var
    arguments: list[Term]

    def verify(self, diagnostics):
        procedure = diagnostics.definition_of(self.callee)
        if procedure is not None and procedure.arity != len(self.arguments):
            diagnostics.error(f"{self.callee.name} takes {procedure.arity}")


@reflir.node("scopes.Unit")
class Unit(reflir.Object):
    items: list[Term]


def test_a_symbol_is_resolved_and_checked_at_its_uses():
    f, other = Var("f"), Var("f")
    procedure = Procedure(f, 1)
    unit = Unit([Invoke(f, [Int(1)]), procedure, Invoke(f, [])])
    definitions = reflir.Definitions(unit)
    assert definitions.of(f).same_as(procedure) and definitions.of(other) is None
    assert [found.message for found in reflir.diagnose(unit)] == ["f takes 1"]
    twice = reflir.diagnose(Unit([procedure, Procedure(other, 2)]))
    assert [found.message for found in twice] == ["the name 'f' is defined twice"]
