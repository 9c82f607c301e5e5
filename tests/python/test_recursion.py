"""Cases that recurse deeply, for ever, or beside greenlets. What could crash runs in a process of its own."""

import sys
import textwrap
from pathlib import Path

import pytest

import reflir
from compiling import run
from reflir import pattern, transform

PRELUDE = """
import operator, reflir, signal

@reflir.node("deep.Link")
class Link(reflir.Object):
    next: reflir.Object | None = None

def at_depth(depth, action):
    chain = None
    for _ in range(depth):
        chain = Link(chain)
    try:
        reflir.traverse(chain, {Link: lambda link, traverse: traverse(link.next) if link.next else action()})
        return "done"
    except RecursionError:
        return "refused"
"""


def output_of(code):
    return run(sys.executable, "-c", PRELUDE + textwrap.dedent(code), timeout=300).strip()


@reflir.node("recursion.Pair")
class Pair(reflir.Object):
    a: reflir.Object | None = None
    b: reflir.Object | None = None


@reflir.node("recursion.Count")
class Count(reflir.Object):
    value: int


def test_a_deep_case_is_as_safe_as_a_shallow_one():
    assert "deep" in run(sys.executable, Path(__file__).parents[1] / "package/deep_mutate.py", timeout=300)


def test_greenlets_switch_in_a_case_or_are_refused():
    pytest.importorskip("greenlet")
    code = """
        from greenlet import getcurrent, greenlet
        print(at_depth(100_000, lambda: None), at_depth(100_000, lambda: greenlet(print).switch("ran")))
        def insist():
            for _ in range(3):
                try:
                    greenlet(print).switch("ran")
                except RecursionError:
                    pass
        print(at_depth(100_000, insist))
        hub = getcurrent()
        for depth in (3, 2000, 100_000):
            worker = greenlet(lambda: at_depth(depth, hub.switch))
            print(worker.switch() or worker.switch())
        del hub
        waiting = greenlet(lambda: getcurrent().parent.switch())
        waiting.switch()
        print(at_depth(100_000, waiting.switch))
    """
    assert output_of(code).split() == ["done", "refused", "done", "done", "done", "refused", "refused"]


def test_ctrl_c_stops_a_visit_that_runs_no_python():
    code = """
        term = Link()
        for _ in range(60):
            term = reflir.Array([term, term])
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        try:
            reflir.traverse(term, {Link: operator.is_})
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert output_of(code) == "interrupted"


def test_endless_recursion_is_an_error_and_a_long_one_is_not():
    with pytest.raises(RecursionError, match=r"recursion\.Pair"):
        reflir.mutate(Pair(), {Pair: lambda pair, mutate: mutate(Pair(pair))})
    down = {Count: lambda count, mutate: mutate(Count(count.value - 1)) if count.value else None}
    assert reflir.mutate(Count(20_000), down).value == 0


def test_mutate_keeps_sharing():
    term = Count(0)
    for _ in range(8):
        term = Pair(term, term)
    cases = {
        Count: lambda count, _: Count(count.value + 1),
        Pair: lambda pair, mutate: Pair(mutate(pair.b), mutate(value=pair.a)),
    }
    nodes = []
    reflir.post_order_visit(reflir.mutate(term, cases), nodes.append)
    assert len(nodes) == 9 and nodes[0].value == 1


def test_a_shared_part_without_a_case_is_entered_once():
    term = Pair()
    for _ in range(100):
        term = Pair(term, term)
    assert reflir.mutate(Pair(term, Count(1)), {Count: lambda *_: Count(2)}).a == term


def test_deep_pipelines_and_lists_of_patterns_are_refused():
    nested = transform.Pass("one", lambda root: Count(root.value + 1))
    for _ in range(1000):
        nested = transform.pipeline("outer", [nested])
    assert transform.run_passes(Count(1), nested).root.value == 2
    with pytest.raises(ValueError, match="nested more than 1000 deep"):
        transform.fixed_point("last", [nested])
    items = [pattern.anything()]
    for _ in range(100_000):
        items = [items]
    with pytest.raises(ValueError, match="nested more than 200 deep"):
        pattern.node(Pair, items)
