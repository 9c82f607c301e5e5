"""One pass in Python: over our nodes in three ways, and as a recursive function over frozen dataclasses."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import reflir
from reflir.transform import apply_rules

from .common import Bench
from .rows import DATACLASSES, OURS

DEPTH = 13
ROUNDS = 20


@reflir.node("bench.py.Term")
class Term(reflir.Object):
    pass


@reflir.node("bench.py.Num")
class Num(Term):
    value: int


@reflir.node("bench.py.Name")
class Name(Term):
    text: str


@reflir.node("bench.py.Add")
class Add(Term):
    a: Term
    b: Term


@reflir.node("bench.py.Mul")
class Mul(Term):
    a: Term
    b: Term


@dataclass(frozen=True)
class PlainNum:
    value: int


@dataclass(frozen=True)
class PlainName:
    text: str


@dataclass(frozen=True)
class PlainAdd:
    a: Any
    b: Any


@dataclass(frozen=True)
class PlainMul:
    a: Any
    b: Any


def tree(num: Any, name: Any, add: Any, mul: Any) -> Any:
    """Return the same random expression, whichever classes it is made of."""
    dice = random.Random(0)

    def grow(depth: int) -> Any:
        if depth == 0:
            return num(dice.randrange(3)) if dice.random() < 0.7 else name("x")
        return dice.choice([add, mul])(grow(depth - 1), grow(depth - 1))

    return grow(DEPTH)


def fold_plain(term: Any) -> Any:
    """Fold constants. Like the others, it reuses a node whose operands stay as they are."""
    if not isinstance(term, (PlainAdd, PlainMul)):
        return term
    a, b = fold_plain(term.a), fold_plain(term.b)
    if isinstance(a, PlainNum) and isinstance(b, PlainNum):
        return PlainNum(a.value + b.value if isinstance(term, PlainAdd) else a.value * b.value)
    return term if a is term.a and b is term.b else type(term)(a, b)


def fold(term: Any) -> Any:
    if not isinstance(term, (Add, Mul)):
        return None
    a, b = term.a, term.b
    if isinstance(a, Num) and isinstance(b, Num):
        return Num(a.value + b.value if isinstance(term, Add) else a.value * b.value)
    return None


def fold_case(term: Any, mutate: reflir.Mutator) -> Any:
    term = mutate.children(term)
    a, b = term.a, term.b
    if isinstance(a, Num) and isinstance(b, Num):
        return Num(a.value + b.value if isinstance(term, Add) else a.value * b.value)
    return term


WORKS: dict[str, Callable[[Term], Any]] = {
    "Python: mutate": lambda term: reflir.mutate(term, {Add: fold_case, Mul: fold_case}),
    "Python: rewrite": lambda term: reflir.rewrite(term, fold),
    "Python: a function as a rule": lambda term: apply_rules(term, fold).root,
}


def as_nodes(term: Any) -> Term:
    match term:
        case PlainNum(value):
            return Num(value)
        case PlainName(text):
            return Name(text)
    return (Add if isinstance(term, PlainAdd) else Mul)(as_nodes(term.a), as_nodes(term.b))


def nanoseconds_per_node(function: Callable[[Any], Any], term: Any) -> float:
    start = time.thread_time()
    function(term)
    return 1e9 * (time.thread_time() - start) / ((2 << DEPTH) - 1)


def run(bench: Bench) -> None:
    ours, plain = tree(Num, Name, Add, Mul), tree(PlainNum, PlainName, PlainAdd, PlainMul)
    for work, function in WORKS.items():
        if not bench.wants(work):
            continue
        if not reflir.structural_equal(function(ours), as_nodes(fold_plain(plain))):
            raise RuntimeError(f"{work} gives a wrong result")
        for _ in range(ROUNDS):
            bench.row(work).add(OURS, nanoseconds_per_node(function, ours))
            bench.row(work).add(DATACLASSES, nanoseconds_per_node(fold_plain, plain))
