"""What is freed, what is kept, and what copies of nodes share."""

import copy
import gc
import io
import pickle
import weakref

import pytest

import reflir
from reflir import egraph, transform
from reflir import pattern as p
from reflir.transform import Pass, Rule, apply_rules, parse_rules


@reflir.node("life.Term")
class Term(reflir.Object):
    pass


@reflir.node("life.Num", syntax="$value")
class Num(Term):
    value: int


@reflir.node("life.Var", kind="variable", syntax="$name")
class Var(Term):
    name: str = reflir.field(ignored=True)


@reflir.node("life.Add", syntax="$a + $b", precedence=10)
class Add(Term):
    a: Term
    b: Term


@reflir.node("life.Let", syntax="let $var = $value in $body", precedence=1)
class Let(Term):
    var: Var = reflir.field(definition=True, scope="body")
    value: Term
    body: Term


PLUS_ZERO = parse_rules("?x + 0 => ?x", Term)[0]


class Owner:
    def __init__(self, make):
        self.calls = 0
        self.held = make(self.step)

    def step(self, *_):
        self.calls += 1


def applied(*rules):
    return apply_rules(Num(1), rules) and rules


def graph_with(fact):
    graph = reflir.EGraph()
    graph.add(Num(1))
    graph.saturate(Rule("ask", p.node(Num), lambda match: fact(match.root)))
    return graph


def passing(given):
    return transform.run_passes(Add(Num(1), Num(2)), given)


def matching(pattern):
    return pattern.match(Add(Num(1), Num(2)))


def grow(graph):
    return graph.add(Num(graph.node_count + 1)), graph.saturate(Rule("same", p.node(Num), lambda _: Num(1)))


HOLDERS = {
    "rule": (lambda step: Rule("step", p.node(Num), step), passing),
    "guard": (PLUS_ZERO.when, lambda rule: apply_rules(Add(Num(1), Num(0)), rule)),
    "pattern of a rule": (lambda step: Rule("r", p.node(Add).where(step), p.node(Num, 1)).pattern, matching),
    "nested pattern": (lambda step: p.node(Add, b=p.optional(p.node(Num).where(step)) | 1), matching),
    "pass": (lambda step: Pass("step", step), passing),
    "pipeline": (lambda step: transform.pipeline("all", [Pass("rules", [step])]), passing),
    "cost": (lambda step: egraph.saturation_pass("s", [], lambda node: step() or 1), passing),
    "fact": (lambda step: egraph.Fact(step, max), lambda fact: fact(Num(1))),
    "e-graph": (lambda step: graph_with(egraph.Fact(step, step)), grow),
    "applied rules": (
        lambda step: applied(PLUS_ZERO, Rule("r", p.node(Num), step), step),
        lambda rules: applied(*rules),
    ),
    "packed function": (reflir.PackedFunc, lambda function: function()),
}


@pytest.mark.parametrize("name", HOLDERS)
def test_a_function_lives_as_long_as_what_holds_it_and_no_longer(name):
    make, use = HOLDERS[name]
    owner = Owner(make)
    held, alive, calls = owner.held, weakref.ref(owner), owner.calls
    del owner
    gc.collect()
    use(held)
    assert alive().calls > calls
    del held
    gc.collect()
    assert alive() is None


def test_a_registered_pass_keeps_its_function():
    alive = weakref.ref(Owner(lambda step: transform.register_pass(Pass("life.step", step), replace=True)))
    gc.collect()
    found = transform.get_pass("life.step")
    transform.register_pass(Pass("life.step", []), replace=True)
    gc.collect()
    passing(found)
    assert alive().calls == 1


def test_rules_are_compiled_once_and_a_changed_list_anew(monkeypatch):
    compiled, compile_rules = [], transform._CompiledRules._compile
    monkeypatch.setattr(transform._CompiledRules, "_compile", lambda *all: compiled.append(1) or compile_rules(*all))
    rules = parse_rules("?x + 1 => ?x", Term)
    assert [apply_rules(Add(Num(i), Num(1)), rules).root.value for i in range(3)] == [0, 1, 2] and len(compiled) == 1
    for i in range(20):  # A new rule often gets the address of a dead one.
        rules[:] = []
        rules += parse_rules(f"?x + 1 => {i}", Term)
        assert apply_rules(Add(Num(0), Num(1)), rules).root.value == i


COPIERS = [copy.deepcopy, *(lambda value, n=n: pickle.loads(pickle.dumps(value, n)) for n in (0, 2, 5))]


@pytest.mark.parametrize("copied", COPIERS)
def test_nodes_that_are_copied_together_share_what_they_did(copied):
    x = Var("x")
    inner = Add(x, Num(1))
    outer = Add(inner, Num(2))
    first, term, notes, last, other = copied((x, outer, {outer.a: "inner"}, Add(outer, x), Var("x")))
    assert first != x and first != other and term.a.a == first and notes[term.a] == "inner"
    assert (last.a, last.b) == (term, first)
    assert copied(x) != copied(x)


def test_picklers_that_are_open_at_once_do_not_depend_on_each_other():
    x, streams = Var("x"), [io.BytesIO(), io.BytesIO()]
    alone = pickle.dumps(Add(x, x))
    one, two = map(pickle.Pickler, streams)
    one.dump(x), two.dump(Add(x, Num(1))), one.dump(Add(Num(2), x)), two.dump(x)
    loaders = [pickle.Unpickler(io.BytesIO(stream.getvalue())) for stream in streams]
    (a, a_sum), (b_sum, b) = [(loader.load(), loader.load()) for loader in loaders]
    assert a_sum.b == a != b == b_sum.a
    assert b"reflir._object" in alone and b"_unpickle_shared" in alone
    del one, two
    assert pickle.dumps(Add(x, x)) == alone


def test_a_class_may_have_a_finalizer_and_subclasses():
    ended = []

    @reflir.node("life.Noisy")
    class Noisy(Term):
        def __del__(self):
            ended.append(self.type_key)

    class Both(Num, Term):
        pass

    Noisy()
    assert ended == ["life.Noisy"]
    assert isinstance(Both(1), Term) and isinstance(Both(1), Both) and not isinstance(Num(1), Both)
    assert isinstance(Num.__new__(Num), Term) and not isinstance(None, Term) and not isinstance(Num(1), Add)


def test_a_result_that_fails_verification_is_dumped():
    dump = io.StringIO()
    with pytest.raises(ValueError, match="'t' is used outside"):
        term = reflir.parse_text("let t = 1 in t + 2", Term)
        transform.run_passes(term, Pass("unlet", lambda let: let.body), verify=True, dump=dump)
    assert dump.getvalue().startswith("// after unlet\n") and "t + 2" in dump.getvalue()


def test_errors_far_down_a_long_text_cost_no_more_than_the_first():
    sources = {"a": "\n" * 5_000_000 + "the end"}
    error = reflir.Diagnostic("error", "wrong", reflir.ir.Span(source="a", line=5_000_001, column=5))
    assert {error.format(sources) for _ in range(20_000)} == {"a:5000001:5: error: wrong\nthe end\n    ^"}
