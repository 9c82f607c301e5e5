"""Equality saturation for any IR, with the rules of `reflir.transform`."""

import inspect
import math
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Generic, Literal, NamedTuple, TypeAlias, TypeVar

from . import _core, ir
from ._object import Object
from ._text import _key_of
from .pattern import Match, Pattern, _lower
from .transform import Pass, RuleLike, _lower_rules, _Outcome, _outcome, _wrap

__all__ = ["Cost", "EGraph", "Fact", "FactAction", "Id", "Member", "SaturationReport", "known_equal", "saturation_pass"]

T = TypeVar("T")
Id: TypeAlias = _core.EGraphId
"""What `EGraph.add` gives: a term and its class."""
FactAction: TypeAlias = _core.FactAction
"""What `Fact.adding` and `Fact.pruning` give."""
Cost: TypeAlias = Callable[[Any], float] | Callable[[Any, list[float]], float]
"""What a node costs without its operands; or, given the costs of those, with them."""
_Stop: TypeAlias = Literal["saturated", "iterations", "nodes", "time", "steps", "goal"]
_STOPS: tuple[_Stop, ...] = ("saturated", "iterations", "nodes", "time", "steps", "goal")
_working: ContextVar["EGraph | None"] = ContextVar("working", default=None)


@dataclass(frozen=True, kw_only=True)
class SaturationReport(_Outcome):
    """A rule counts as fired when it has merged two classes."""

    stop: _Stop
    iterations: int
    nodes: int
    classes: int
    seconds: float
    rested: dict[str, int]
    """How often each rule was made to rest."""


class Member(NamedTuple):
    """A node of a class. `term` has some term of each operand's class."""

    id: Id
    term: Any
    operands: list[Id]


def known_equal(a: Object, b: Object) -> bool:
    """In a guard or a rule of an e-graph, return whether the terms are in one class. Elsewhere, whether they are equal.

    A term that the graph lacks is added, so the rules may yet prove them equal.
    """
    return _core.known_equal(a, b)


class Fact(Generic[T]):
    """What is known of each class, such as a constant value. Its values are any objects that `==` compares.

    `make(node, of)` says what one node tells, where `of(operand)` is what is known of an operand. `join(a, b)` says
    what follows if both are true of one value.
    """

    def __init__(self, make: Callable[[Any, Callable[[Object], T]], T], join: Callable[[T, T], T]) -> None:
        if not (callable(make) and callable(join)):
            raise TypeError("a fact needs two functions")
        self._core = _core.Fact(_core.Function(make), _core.Function(join))

    def __call__(self, term: Object) -> T:
        """In a guard, a rule or a cost, return what is known of the term's class. Elsewhere, what the term tells."""
        if (graph := _working.get()) is not None:
            graph._facts.add(self)
        value: T = self._core(term)
        return value

    def _action(self, name: str, term_for: Callable[[T], Object | None], prunes: bool) -> FactAction:
        def call(value: T) -> Object | None:
            if (graph := _working.get()) is not None:
                graph._facts.add(self)
            return term_for(value)

        return self._core.action(name, _core.Function(call), prunes)

    def adding(self, name: str, term_for: Callable[[T], Object | None]) -> FactAction:
        """For the `actions` of `saturate`. Each class gets the term `term_for(value)`, unless that is None."""
        return self._action(name, term_for, False)

    def pruning(self, name: str, term_for: Callable[[T], Object | None]) -> FactAction:
        """The same, and the class then loses its other nodes but for leaves."""
        return self._action(name, term_for, True)


def _lower_cost(cost: Cost | None) -> _core.Cost:
    if cost is None:
        return _core.Cost()
    function: Callable[..., float] = cost
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        inspect.signature(function).bind(None, None)
        return _core.Cost(_core.Function(lambda node, operands: float(function(node, operands))), False)
    return _core.Cost(_core.Function(lambda node: float(function(node))), True)


def _options(
    iterations: int,
    nodes: int | None,
    seconds: float | None,
    backoff: int,
    steps: int | None,
    actions: Iterable[FactAction],
    goals: Iterable[_core.Goal] = (),
) -> _core.SaturateOptions:
    given = [
        ("max_iterations", iterations, 0),
        ("max_nodes", nodes, 1),
        ("max_seconds", seconds, 0),
        ("backoff", backoff, 0),
        ("max_steps", steps, 1),
    ]
    for name, value, least in given:
        if value is not None and not value >= least:
            raise ValueError(f"{name} must be at least {least}, not {value}")
    seconds = math.inf if seconds is None else seconds
    return _core.SaturateOptions(iterations, nodes or 0, seconds, backoff, steps or 0, list(goals), list(actions))


class EGraph:
    """Classes of equal terms. Where a method takes an id from `add`, a term will do too, and is added.

    With `explain`, it keeps what that method needs, at several times the time and the memory. With `own_variables`,
    an extracted term has no free variable that the added one lacks.
    """

    def __init__(self, *, explain: bool = False, own_variables: bool = False) -> None:
        self._core = _core.EGraph(explain, own_variables)
        self._is_typed = False
        self._facts: set[Fact[Any]] = set()  # Those that it keeps up to date, for the garbage collector to see.

    def _noting_facts(self, method: Callable[..., T], *arguments: object) -> T:
        token = _working.set(self)
        try:
            return method(*arguments)
        finally:
            _working.reset(token)

    def add(self, term: Object) -> Id:
        """Return an id for the term and its class."""
        self._is_typed |= isinstance(term, ir.Expr | ir.Module)
        return self._core.add(term)

    def _id(self, term: Id | Object) -> Id:
        return term if isinstance(term, Id) else self.add(term)

    def merge(self, a: Id | Object, b: Id | Object, reason: str = "given") -> bool:
        """Take the two for equal from now on. Return False if they were."""
        return self._core.merge(self._id(a), self._id(b), reason)

    def find(self, term: Id | Object) -> Id:
        """Return the id of the class's oldest term. It is the same for equal terms until the graph changes."""
        return self._core.find(self._id(term))

    def equal(self, a: Id | Object, b: Id | Object) -> bool:
        """Return whether the two are known to be equal."""
        first, second = self._id(a), self._id(b)
        return self.find(first) == self.find(second)

    def saturate(
        self,
        rules: RuleLike | Iterable[RuleLike],
        *,
        max_iterations: int = 100,
        max_nodes: int | None = None,
        max_seconds: float | None = None,
        backoff: int = 1000,
        max_steps: int | None = None,
        goals: Iterable[tuple[Id | Object, Id | Object | Pattern]] = (),
        actions: Iterable[FactAction] = (),
    ) -> SaturationReport:
        """Apply the rules everywhere, keeping what they match, until they add nothing or a bound is reached.

        By default there may be 100,000 nodes, and 10 more for each at the start. A rule that has had `backoff` new
        matches in an iteration rests for a while; with 0 none does. It also stops once all `goals` hold, each of which
        is a term with one that it is to equal or a pattern that it is to match. The rest is as in C++.
        """
        lowered = [
            _core.Goal(self._id(a), b._core) if isinstance(b, Pattern) else _core.Goal(self._id(a), self._id(b))
            for a, b in goals
        ]
        options = _options(max_iterations, max_nodes, max_seconds, backoff, max_steps, actions, lowered)
        report = self._noting_facts(self._core.saturate, _lower_rules(rules), self._is_typed, options)
        stop, iterations, nodes, classes, seconds, rested = report.details()
        return SaturationReport(
            stop=_STOPS[stop],
            iterations=iterations,
            nodes=nodes,
            classes=classes,
            seconds=seconds,
            rested=rested,
            **_outcome(report),
        )

    def extract(self, term: Id | Object, cost: Cost | None = None, *, cls: type[Object] = Object) -> Any:
        """Return the cheapest equal term that is a `cls`; by default the smallest. A shared node counts once.

        `cost(node)` is what a node costs without its operands. `cost(node, operands)` gets theirs, and is the whole.
        """
        return self._noting_facts(self._core.extract, self._id(term), _key_of(cls), _lower_cost(cost))

    def extract_all(self, terms: Iterable[Id | Object], cost: Cost | None = None) -> list[Any]:
        """Return a term for each. They are chosen together, so what they share is paid for once, and is one node."""
        return self._noting_facts(self._core.extract_all, [self._id(term) for term in terms], _lower_cost(cost))

    def search(self, pattern: object, at: Id | Object | None = None) -> list[tuple[Id, Match]]:
        """Return each way in which the pattern matches a pure class, or just the class of `at`, with that class."""
        found = self._noting_facts(self._core.search, _lower(pattern), None if at is None else self._id(at))
        return [(own, Match(matched)) for own, matched in found]

    def classes(self) -> dict[Id, list[Member]]:
        """Return all classes, oldest first, each with the nodes that a term of it may have."""
        return {own: [Member(*node) for node in nodes] for own, nodes in self._core.classes().items()}

    def build(self, term: Id | Object, choose: Callable[[Id], Member]) -> Any:
        """Return the term in which each class has the node `choose(class)`."""
        return self._core.build(self._id(term), lambda own: choose(own).id)

    def members(self, term: Id | Object) -> list[Any]:
        """Return a term for each node of the class."""
        return self._core.members(self._id(term))

    def fact_of(self, term: Id | Object, fact: Fact[T]) -> T:
        """Return what is known of the class."""
        self._facts.add(fact)
        value: T = self._noting_facts(self._core.fact_of, self._id(term), fact._core)
        return value

    def explain(self, a: Id | Object, b: Id | Object, *, max_steps: int = 1000) -> str:
        """Return the first term, and then a line `= term  // rule` for each step to the second."""
        return self._core.explain(self._id(a), self._id(b), max_steps)

    def to_dot(self) -> str:
        """Return a drawing for Graphviz, with a box around each class."""
        return self._core.to_dot()

    @property
    def node_count(self) -> int:
        """Nodes that have become the same count once."""
        return self._core.node_count()

    @property
    def class_count(self) -> int:
        """The number of classes of equal terms."""
        return self._core.class_count()

    def __repr__(self) -> str:
        return f"<EGraph of {self.node_count:,} nodes in {self.class_count:,} classes>"


def saturation_pass(
    name: str,
    rules: RuleLike | Iterable[RuleLike],
    cost: Cost | None = None,
    *,
    max_iterations: int = 100,
    max_nodes: int | None = None,
    max_seconds: float | None = None,
    backoff: int = 1000,
    max_steps: int | None = None,
    actions: Iterable[FactAction] = (),
) -> Pass:
    """Return a pass that saturates an e-graph of its root, and gives the cheapest term."""
    options = _options(max_iterations, max_nodes, max_seconds, backoff, max_steps, actions)
    return _wrap(_core.saturation_pass(name, _lower_rules(rules), options, _lower_cost(cost)))
