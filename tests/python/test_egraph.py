"""Equality saturation on types from Python, and on the tensor IR."""

import shutil
import subprocess

import numpy as np
import onnx.parser
import pytest

import reflir
from reflir import egraph, ir, pattern, transform


@reflir.node("egraph_test.Term")
class Term(reflir.Object):
    pass


@reflir.node("egraph_test.Name", kind="symbol", syntax="$name")
class Name(Term):
    name: str


@reflir.node("egraph_test.Int", syntax="$value")
class Int(Term):
    value: int


@reflir.node("egraph_test.Add", syntax="$a + $b", precedence=10)
class Add(Term):
    a: Term
    b: Term


@reflir.node("egraph_test.Mul", syntax="$a * $b", precedence=20)
class Mul(Term):
    a: Term
    b: Term


@reflir.node("egraph_test.Call", syntax="call $callee($args)")
class Call(Term):
    callee: str
    args: list[Term]

    def is_pure(self):
        return self.callee != "random"


@reflir.node("egraph_test.Atom", syntax="<$inside>")
class Atom(Term):
    inside: Name | Mul


def term(text):
    return reflir.parse_text(text, Term)


def text(node):
    return reflir.to_text(node, Term)


def rules(source):
    return transform.parse_rules(source, Term)


SUMS = "commute: ?x + ?y => ?y + ?x\n associate: (?x + ?y) + ?z <=> ?x + (?y + ?z)"
i, j, x = pattern.Capture(), pattern.Capture(), pattern.Capture()


@transform.rule(pattern.node(Add, pattern.node(Int, i), pattern.node(Int, j)))
def fold(match):
    return Int(match[i] + match[j])


def best(source, given, cost=None):
    graph = reflir.EGraph()
    root = graph.add(term(source))
    assert graph.saturate(given).converged
    return text(graph.extract(root, cost))


def test_saturating_and_the_report():
    graph = reflir.EGraph()
    root = graph.add(term("1 + a + 2 + b + 3"))
    early = graph.saturate([*rules(SUMS), fold], max_iterations=1)
    assert (early.stop, early.converged, early.iterations) == ("iterations", False, 1)
    assert "commute" in early.unsettled
    assert graph.saturate(rules(SUMS), max_nodes=30).stop == "nodes"
    assert graph.saturate(rules(SUMS), max_seconds=0).stop == "time"
    report = graph.saturate([*rules(SUMS), fold], backoff=5)
    assert (report.stop, report.nodes, report.classes) == ("saturated", graph.node_count, graph.class_count)
    assert report.fired["fold"] > 0
    assert report.rested
    assert graph.equal(root, term("a + (6 + b)"))
    assert not graph.equal(root, term("a + (7 + b)"))
    assert sorted(text(graph.extract(root)).replace("(", "").replace(")", "").split(" + ")) == ["6", "a", "b"]
    assert len({graph.find(member) for member in graph.members(root)}) == 1


def test_costs():
    doubling = rules("?x * 2 <=> ?x + ?x")
    assert best("a * 2", doubling, lambda node: 9 if isinstance(node, Mul) else 1) == "a + a"
    assert best("a + b + c + d", rules(SUMS), lambda _, operands: 1 + max(operands, default=0)).count("(") == 1
    with pytest.raises(ValueError, match="at least"):
        best("a", doubling, lambda _: -1)
    with pytest.raises(TypeError):
        best("a", doubling, lambda _: None)


def test_facts_are_any_objects():
    def make(node, of):
        if isinstance(node, Int):
            return node.value
        known = isinstance(node, Mul) and None not in (of(node.a), of(node.b))
        return of(node.a) * of(node.b) if known else None

    value = egraph.Fact(make, lambda a, b: b if a is None else a)
    graph = reflir.EGraph()
    square = graph.add(term("(n * n) * (n * n)"))
    assert graph.fact_of(square, value) is None
    graph.merge(term("n"), Int(2**40))
    assert graph.fact_of(square, value) == 2**160
    assert value(term("2 * 3")) == 6

    drop = transform.Rule("drop", pattern.node(Add, x, i), x).when(lambda match: value(match[i]) == 0)
    assert best("a + 3 * (b * 0)", [*rules("?x * 0 => 0"), drop][::-1]) == "a"
    assert best("a + 3 * b", drop) == "a + 3 * b"


def test_goals_searches_and_actions():
    def make(node, of):
        known = isinstance(node, Add) and None not in (of(node.a), of(node.b))
        return of(node.a) + of(node.b) if known else getattr(node, "value", None)

    constant = egraph.Fact(make, lambda a, b: b if a is None else a)
    folding = constant.pruning("fold", lambda value: None if value is None else Int(value))
    graph = reflir.EGraph()
    root = graph.add(term("1 + a + 2"))
    with_three = pattern.node(Add, x, pattern.node(Int, 3))
    assert graph.search(with_three) == []
    report = graph.saturate(rules(SUMS), goals=[(root, with_three), (root, term("3 + a"))], actions=[folding])
    assert (report.stop, report.fired["fold"] > 0) == ("goal", True)
    [(found, match)] = graph.search(with_three, root)
    assert (found, text(match[x])) == (graph.find(root), "a")
    assert [text(member) for member in graph.members(term("1 + 2"))] == ["3"]
    assert graph.saturate(rules(SUMS), max_steps=1).stop == "steps"


def test_a_rule_with_two_patterns_and_a_guard_that_compares():
    product = pattern.node(Mul, x, i)
    both = (pattern.node(Add, x, i) & pattern.elsewhere(product)).when(lambda m: egraph.known_equal(m[i], Int(2)))
    graph = reflir.EGraph()
    sums = [graph.add(term(one)) for one in ("a + n", "b + n", "a + m")]
    graph.add(term("(a * n) * (a * m)"))
    graph.merge(term("n"), Int(2))
    graph.saturate(transform.Rule("both", both, x))
    assert [text(one) for one in graph.extract_all(sums)] == ["a", "b + n", "a + m"]
    assert not egraph.known_equal(term("n"), Int(2))


def test_an_extractor_of_ones_own():
    graph = reflir.EGraph()
    root = graph.add(term("a * 2"))
    graph.saturate(rules("?x * 2 => ?x + ?x"))
    classes = graph.classes()
    assert [len(nodes) for nodes in classes.values()] == [1, 1, 2]
    assert text(graph.build(root, lambda own: min(classes[own], key=lambda node: len(set(node.operands))))) == "a + a"


def test_the_pass_does_no_worse_than_the_rewriter_on_effects():
    result = transform.run_passes(term("call random(a) * 1"), egraph.saturation_pass("one", rules("?x * 1 => ?x")))
    assert text(result.root) == "call random(a)"


def test_explaining_and_drawing():
    graph = reflir.EGraph(explain=True)
    root = graph.add(term("(1 + 2) * a"))
    graph.saturate(fold)
    graph.merge(term("a"), term("b"), "by hand")
    assert graph.explain(root, term("3 * b")) == "  (1 + 2) * a\n= 3 * a  // fold\n= 3 * b  // by hand\n"
    graph.add(Name('"}<\\'))
    drawn = subprocess.run(
        [shutil.which("dot"), "-Tsvg"], input=graph.to_dot(), text=True, capture_output=True, check=True
    )
    assert drawn.stderr == ""
    assert drawn.stdout.count('class="cluster"') == graph.class_count


def test_impure_nodes_and_unions():
    doubling = rules("?x + ?x => ?x * 2\n ?x * 1 => ?x\n ?x * 3 => 3")
    dear_sums = {Add: 9, Mul: 1}
    assert best("call abs(a) + call abs(a)", doubling, lambda node: dear_sums.get(type(node), 1)) == "call abs(a) * 2"
    assert best("call random(a * 1) + call random(a)", doubling) == "call random(a) + call random(a)"
    assert best("<a * 3>", doubling) == "<a * 3>"


def test_errors_reach_the_caller_and_leave_the_graph_valid():
    graph = reflir.EGraph()
    root = graph.add(term("1 + 2"))
    with pytest.raises(ZeroDivisionError) as raised:
        graph.saturate([fold, lambda node: 1 / 0])
    assert "in the rule" in raised.value.__notes__[0]
    with pytest.raises(ValueError, match="in use"):
        graph.saturate(lambda node: graph.extract(node))
    with pytest.raises(ValueError, match="not from this e-graph"):
        reflir.EGraph().extract(root)
    with pytest.raises(ValueError, match="max_nodes"):
        graph.saturate(fold, max_nodes=0)
    with pytest.raises(TypeError, match="null"):
        graph.add(None)
    with pytest.raises(KeyError):
        graph.fact_of(root, egraph.Fact(lambda node, of: {}[0], max))
    assert text(graph.extract(root)) == "3"
    assert text(graph.extract(root, cls=Add)) == "1 + 2"


def model_of(body, inputs):
    header = '<ir_version: 8, opset_import: ["": 17]>'
    model = onnx.parser.parse_model(f"{header} g ({inputs}) => (float[?, ?] y) {{ {body} }}")
    return reflir.load(model.SerializeToString())


def test_a_pass_regroups_the_products_of_a_model():
    model = model_of("ab = MatMul(a, b) y = MatMul(ab, c)", "float[50, 2] a, float[2, 50] b, float[50, 3] c")
    a, b, c = pattern.Capture(), pattern.Capture(), pattern.Capture()

    @transform.rule(pattern.call("MatMul", pattern.call("MatMul", a, b), c))
    def regroup(match):
        product = ir.get_op("MatMul")
        return product(match[a], product(match[b], match[c]))

    def work(node):
        if not isinstance(node, ir.Call):
            return 0
        (rows, inner), (_, columns) = ([size.value for size in ir.infer_type(arg).shape] for arg in node.args)
        return rows * inner * columns

    result = transform.run_passes(model.module, egraph.saturation_pass("regroup", regroup, work), verify=True)
    better = reflir.Reflector(result.module)
    assert isinstance(result.module.functions["main"].body.args[1], ir.Call)
    feeds = {
        name: np.random.default_rng(0).random(shape, np.float32)
        for name, shape in zip("abc", [(50, 2), (2, 50), (50, 3)], strict=True)
    }
    np.testing.assert_allclose(better.run(feeds)["y"], model.run(feeds)["y"], rtol=1e-4)

    wrong = transform.Rule("wrong", pattern.call("MatMul", a, b), a)
    with pytest.raises(TypeError, match=r"'wrong'.*changed the type"):
        transform.run_passes(model.module, egraph.saturation_pass("wrong", wrong))


@pytest.mark.parametrize(("op", "merged"), [("Abs", True), ("RandomUniformLike", False)])
def test_random_operators_stay_apart(op, merged):
    model = model_of(f"p = {op}(a) q = {op}(a) y = Max(p, q)", "float[2, 2] a")
    same = transform.Rule("same", pattern.call("Max", x, x), x)
    result = transform.run_passes(model.module, egraph.saturation_pass("same", same), verify=True)
    assert result.module.functions["main"].body.op.name == (op if merged else "Max")
