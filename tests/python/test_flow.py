"""SSA, for a language that is declared in Python."""

import gc
import operator
import weakref

import pytest

import reflir
from reflir import field, flow, testing, transform


@reflir.node("flow.Expr")
class Expr(reflir.Object):
    pass


@reflir.node("flow.Value", kind="variable", syntax="%$name")
class Value(Expr):
    name: str = field(ignored=True)


@reflir.node("flow.Name", kind="variable", syntax="@$name")
class Name(reflir.Object):
    name: str = field(ignored=True)


@reflir.node("flow.Int", syntax="$value")
class Int(Expr):
    value: int


@reflir.node("flow.Apply", syntax="$op($args)")
class Apply(Expr):
    op: str
    args: list[Expr]

    def effects_of(self):
        return reflir.Effects(writes=self.op == "print", may_fail=self.op == "div")


@reflir.node("flow.Edge", syntax="$to($args)")
class Edge(reflir.Object):
    to: Name = field(successor=True, arguments="args")
    args: list[Value]


@reflir.node("flow.Step", syntax="do $($result =)? $value $(to $edges)?;")
class Step(reflir.Object):
    result: Value | None = field(default=None, definition=True, reach="onwards", stands_for="value")
    value: Expr = field(kw_only=True)
    edges: list[Edge] = field(default=[], kw_only=True)


@reflir.node("flow.Block", syntax="$label($parameters) { $body }")
class Block(reflir.Object):
    label: Name = field(label=True)
    parameters: list[Value] = field(definition=True, reach="throughout")
    body: list[Step] = field(reach="throughout")


@reflir.node("flow.Function", syntax="def $name { $blocks }")
class Function(reflir.Object):
    name: Name = field(symbol=True)
    blocks: list[Block] = field(region="assigned")


@reflir.node("flow.Strict", syntax="strict { $blocks }")
class Strict(reflir.Object):
    blocks: list[Block] = field(region="ssa")


@reflir.node("flow.Call", syntax="call $callee($args)")
class Call(Expr):
    callee: Name
    args: list[Value]
    is_pure = False


@reflir.node("flow.Module", syntax="\n$functions")
class Module(reflir.Object):
    functions: list[Function]


OPS = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}


def op_of(step):
    return getattr(step.value, "op", None)


def fold(step, operands):
    if isinstance(step.value, Int):
        return step.value.value
    return OPS[op_of(step)](*operands) if op_of(step) in OPS and None not in operands else None


STOCK = flow.StockPasses(
    jump=lambda to: Step(value=Apply("jump", []), edges=[Edge(to, [])]),
    copy=lambda to, source: Step(to, value=source),
    constant=lambda to, value: Step(to, value=Int(value)),
    undefined=lambda to: Step(to, value=Int(0)),
    fold=fold,
    taken=lambda step, operands: None if operands[0] is None else int(not operands[0]),
    is_copy=lambda step: isinstance(step.value, Value),
    call=lambda step: (step.value.callee, step.value.args) if isinstance(step.value, Call) else None,
    returned=lambda step: step.value.args if op_of(step) == "return" else None,
)

SUM = """def @sum {
  @start(%n) { do %s = 0; do jump() to @head(); }
  @head() { do branch(%n) to @step(), @done(); }
  @step() { do %one = 1; do %two = add(%one, %one); do %s = add(%s, %two);
    do %n = sub(%n, %one); do jump() to @head(); }
  @done() { do return(%s); }
}"""


def line(node):
    return " ".join(reflir.to_text(node).split())


def in_ssa():
    return transform.run_passes(reflir.parse_text(SUM, Function), STOCK.into_ssa(), verify=True).root


def test_the_stock_passes_make_a_tight_loop():
    passes = [STOCK.propagate_constants(), STOCK.rotate_loops(), STOCK.hoist_invariants(), STOCK.number_values()]
    passes += [STOCK.duplicate_tails(), STOCK.sink(), STOCK.remove_dead_code(), STOCK.clean_blocks()]
    result = transform.run_passes(in_ssa(), [*passes, STOCK.out_of_ssa(), STOCK.order_blocks()], verify=True).root
    graph = flow.ControlFlow(result)
    [loop] = graph.loops
    assert graph.loop_blocks(loop) == [loop]
    assert [op_of(step) for step in loop.body] == ["add", "sub", "branch"]
    assert not any(block.parameters for block in result.blocks[1:])


def test_inlining_and_rules_over_a_module_on_two_threads():
    module = reflir.parse_text(
        "def @f { @a(%x, %y) { do %s = call @g(%x, %y); do %d = sub(%s, %y); do %q = div(%x, %y); do return(%d); } }"
        "def @g { @a(%x, %y) { do %s = add(%x, %y); do return(%s); } }",
        Module,
    )
    rules = STOCK.peephole("cancel", transform.parse_rules("sub(add(?x, ?y), ?y) => ?x", Expr))
    each = transform.for_each("each", Function, [rules, STOCK.remove_dead_code()], threads=2)
    result = transform.run_passes(module, [STOCK.inline(Function), each], verify=True)
    assert line(result.root.functions[0]) == "def @f { @a(%x, %y) { do %q = div(%x, %y); do return(%x); } }"
    assert result.root.functions[1].same_as(module.functions[1])
    assert sum(result.reports[1].fired.values()) == 1


def test_saturation_reuses_only_what_dominates():
    rules = transform.parse_rules("add(?x, ?y) => add(?y, ?x)\nsub(add(?x, ?y), ?y) => ?x\nsub(?x, ?x) => 0", Expr)
    function = reflir.parse_text(
        "def @f { @a(%x, %y) { do %s = add(%x, %y); do branch(%x) to @b(), @c(); }"
        "@b() { do %m = mul(%x, %y); do %t = add(%y, %x); do print(%m, %t); do jump() to @c(); }"
        "@c() { do %n = mul(%x, %y); do %d = sub(%s, %x); do %q = div(%d, %n); do return(%q); } }",
        Function,
    )
    assert line(transform.run_passes(function, STOCK.saturate("saturate", rules), verify=True).root) == (
        "def @f { @a(%x, %y) { do %s = add(%x, %y); do branch(%x) to @b(), @c(); } "
        "@b() { do %m = mul(%x, %y); do print(%m, %s); do jump() to @c(); } "
        "@c() { do %n = mul(%x, %y); do %q = div(%y, %n); do return(%q); } }"
    )
    for seed in range(30):
        generated = testing.generate(Strict, seed, size=80, exclude=[Call])
        transform.run_passes(generated, STOCK.saturate("saturate", rules), verify=True)


def test_an_exception_of_a_hook_reaches_the_caller_from_any_thread():
    def broken(step, operands):
        raise LookupError("in fold")

    passes = [flow.StockPasses(fold=broken, constant=STOCK.constant).propagate_constants()]
    with pytest.raises(LookupError, match="in fold"):
        transform.run_passes(Module([in_ssa(), in_ssa()]), transform.for_each("each", Function, passes, threads=2))


def test_a_pass_made_from_an_objects_own_method_does_not_keep_it_alive():
    class Owner:
        def __init__(self):
            self.step = flow.StockPasses(fold=self.fold).propagate_constants()

        def fold(self, step, operands):
            return None

    watched = weakref.ref(Owner())
    gc.collect()
    assert watched() is None


def test_control_flow():
    function = in_ssa()
    start, head, step, done = function.blocks
    graph = flow.ControlFlow(function)
    assert graph.order == [start, head, step, done]
    assert graph.predecessors(head.label) == [start, step] and graph.frontier(step) == [head]
    assert graph.immediate_dominator(start) is None and graph.immediate_post_dominator(step) == head
    assert graph.loop_depth(step) == 1 and graph.live_in(done) == [done.body[0].value.args[0]]
    with pytest.raises(KeyError):
        graph.successors(Name("lost"))


def test_dataflow():
    function = in_ssa()
    graph = flow.ControlFlow(function)
    sets = flow.Lattice(frozenset(), operator.or_)
    later = flow.solve_dense(graph, sets, lambda step, ops: ops | {op_of(step)}, boundary=frozenset(), backward=True)
    assert later[function.blocks[3]] == ({"return"}, set()) and "sub" in later[function.blocks[0]][0]

    def sources(step, operands):
        return [frozenset().union(*operands) if operands else frozenset({step.value.value})]

    facts = flow.solve_sparse(graph, sets, sources, boundary=frozenset({"n"}))
    assert facts[function.blocks[3].body[0].value.args[0]] == {0, 1}
    with pytest.raises(ValueError, match="does not settle"):
        flow.solve_dense(graph, flow.Lattice(0, max, max_changes=20), lambda step, count: count + 1, boundary=0)
    with pytest.raises(ValueError, match="must give 1 facts, but gave 0"):
        flow.solve_sparse(graph, sets, lambda step, operands: [], boundary=frozenset())


def test_the_editor():
    function = in_ssa()
    one, two = (step.result for step in function.blocks[2].body[:2])
    edit = flow.Editor(function)
    assert edit.use_count(one) == 3 and edit.users_of(one)[0] == edit.definition_of(two) == edit.next(
        edit.definition_of(one)
    )
    assert edit.block_of(one) == edit.block_of(edit.definition_of(one)) == edit.blocks()[2]
    assert edit.definition_of(function.blocks[0].parameters[0]) is None
    with pytest.raises(ValueError, match=r"'two' cannot be erased.*defines the variable 's'"):
        edit.erase(edit.definition_of(two))
    edit.replace_uses(two, one)
    edit.erase(edit.definition_of(two))
    edit.move(edit.definition_of(one), edit.before(edit.first(edit.blocks()[0])))
    result = edit.finish()
    assert [len(block.body) for block in result.blocks] == [3, 1, 3, 1]
    assert result.blocks[3].same_as(function.blocks[3]) and not flow.diagnose_ssa(result)


def test_only_a_region_in_ssa_form_is_held_to_it():
    blocks = "{ @a(%n) { do %x = add(%x, %n); do return(); } }"
    assert "does not dominate" in reflir.diagnose(reflir.parse_text("strict " + blocks, Strict))[0].message
    function = reflir.parse_text("def @f " + blocks, Function)
    assert not reflir.diagnose(function) and len(flow.diagnose_ssa(function)) == 1
    for seed in range(40):
        assert not flow.diagnose_ssa(testing.generate(Strict, seed=seed, size=60))


def test_effects_and_splices():
    assert reflir.effects_of(Apply("div", [])) == reflir.Effects(may_fail=True)
    assert all(reflir.effects_of(Call(Name("f"), [])))
    block = reflir.parse_text("@a() { do print(); do skip(); do return(); }", Block)
    copies = {"print": 2, "skip": 0, "return": 1}
    result = reflir.mutate(block, {Step: lambda step, _: reflir.splice([step] * copies[op_of(step)])})
    assert [op_of(step) for step in result.body] == ["print", "print", "return"]
    skip = lambda node: reflir.splice([]) if isinstance(node, Step) and op_of(node) == "skip" else None  # noqa: E731
    assert line(transform.apply_rules(block, skip).root) == "@a() { do print(); do return(); }"


def test_options_that_name_no_field_are_refused():
    with pytest.raises(TypeError, match="names 'given', which is no field"):

        @reflir.node("flow.Faulty")
        class Faulty(reflir.Object):
            to: Name = field(successor=True, arguments="given")


@reflir.node("flow.Fork")
class Fork(Step):
    """A branch whose successors take no arguments."""

    test: Value = field(kw_only=True)
    yes: Name = field(successor=True, kw_only=True)
    no: Name = field(successor=True, kw_only=True)


def test_a_variable_that_may_be_unassigned_is_named():
    function = reflir.parse_text(SUM.replace("do %s = 0; ", ""), Function)
    with pytest.raises(TypeError, match=r"'s' may be read before it is assigned.*`undefined`"):
        transform.run_passes(function, flow.StockPasses().into_ssa())


def test_the_passes_give_no_arguments_to_an_edge_that_cannot_take_them():
    function = reflir.parse_text(
        """def @f {
          @start(%c) { do %x = 1; do branch(%c) to @other(), @join(); }
          @other() { do %x = 2; do jump() to @join(); }
          @join() { do return(%x); }
        }""",
        Function,
    )
    start, other, join = function.blocks
    fork = Fork(value=Apply("fork", []), test=start.parameters[0], yes=other.label, no=join.label)
    function = Function(function.name, [reflir.with_attrs(start, body=[start.body[0], fork]), other, join])
    result = transform.run_passes(function, STOCK.into_ssa(), verify=True).root
    assert len(result.blocks) == 4 and not flow.diagnose_ssa(result)
    assert sorted(len(edge.args) for block in result.blocks for edge in block.body[-1].edges) == [1, 1]
    assert transform.run_passes(result, STOCK.clean_blocks(), verify=True).root.same_as(result)
