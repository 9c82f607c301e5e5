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
"""Identifies a term and its e-class. `EGraph.add` returns one."""
FactAction: TypeAlias = _core.FactAction
"""An action for `EGraph.saturate`, made by `Fact.adding` or `Fact.pruning`."""
Cost: TypeAlias = Callable[[Any], float] | Callable[[Any, list[float]], float]
"""A cost function for extraction. `EGraph.extract` describes its two forms."""
_Stop: TypeAlias = Literal["saturated", "iterations", "nodes", "time", "steps", "goal"]
_STOPS: tuple[_Stop, ...] = ("saturated", "iterations", "nodes", "time", "steps", "goal")
_working: ContextVar["EGraph | None"] = ContextVar("working", default=None)


@dataclass(frozen=True, kw_only=True)
class SaturationReport(_Outcome):
    """The result of `EGraph.saturate`. A rule counts as fired when it has merged two e-classes."""

    stop: _Stop
    iterations: int
    nodes: int
    classes: int
    seconds: float
    rested: dict[str, int]
    """How often back-off disabled each rule."""


class Member(NamedTuple):
    """An e-node of an e-class. `term` is that node, with some term from the e-class of each of its `operands`."""

    id: Id
    term: Any
    operands: list[Id]


def known_equal(a: Object, b: Object) -> bool:
    """Return whether two terms are in the same e-class, when called from a guard or a rule of an e-graph.

    A term that the graph lacks is added, so the rules may prove the two equal later. Outside an e-graph, it compares
    the terms structurally.
    """
    return _core.known_equal(a, b)


class Fact(Generic[T]):
    """An e-class analysis, which gives each e-class a value, such as a constant. Values are compared with `==`.

        >>> def make(node, of):
        ...     if isinstance(node, Mul):
        ...         return of(node.a) or of(node.b)
        ...     return isinstance(node, Num) and node.value % 2 == 0
        >>> is_even = egraph.Fact(make, lambda a, b: a or b)
        >>> egraph.EGraph().fact_of(Mul(Num(3), Num(4)), is_even)
        True

    `make(node, of)` computes the value for one node, where `of(operand)` is the value of an operand's e-class.
    `join(a, b)` combines two values that are both true of the same e-class.
    """

    def __init__(self, make: Callable[[Any, Callable[[Object], T]], T], join: Callable[[T, T], T]) -> None:
        if not (callable(make) and callable(join)):
            raise TypeError("a fact needs two functions")
        self._core = _core.Fact(_core.Function(make), _core.Function(join))

    def __call__(self, term: Object) -> T:
        """Return the value for the term's e-class, when called from a guard, a rule or a cost function of an e-graph.

        Elsewhere, it computes the value from the term alone.
        """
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
        """Return an action for `EGraph.saturate` that adds `term_for(value)` to each e-class, unless that is None."""
        return self._action(name, term_for, False)

    def pruning(self, name: str, term_for: Callable[[T], Object | None]) -> FactAction:
        """Return an action like that of `adding`, which also removes the e-class's other e-nodes, except for leaves."""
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
    """Stores terms in classes of equal ones (e-classes). Rules add equal terms, and extraction picks the cheapest.

        >>> graph = egraph.EGraph()
        >>> term = graph.add(reflir.parse_text("2 * 3 + 2 * 4", Expr))
        >>> graph.saturate(transform.parse_rules("?a * ?b + ?a * ?c => ?a * (?b + ?c)", Expr)).stop
        'saturated'
        >>> reflir.to_text(graph.extract(term))
        '2 * (3 + 4)'

    A method that takes an id from `add` also accepts a term, which it adds first.

    The option `explain` records what `EGraph.explain` needs, at several times the time and the memory. With
    `own_variables`, an extracted term has no free variable that the added term lacks.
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
        """Add a term with its subterms, and return an id that identifies the term and its e-class."""
        self._is_typed |= isinstance(term, ir.Expr | ir.Module)
        return self._core.add(term)

    def _id(self, term: Id | Object) -> Id:
        return term if isinstance(term, Id) else self.add(term)

    def merge(self, a: Id | Object, b: Id | Object, reason: str = "given") -> bool:
        """Make two terms equal, by merging their e-classes. Return False if they were equal already."""
        return self._core.merge(self._id(a), self._id(b), reason)

    def find(self, term: Id | Object) -> Id:
        """Return the canonical id of the term's e-class, which is the id of its oldest term.

        Equal terms have the same canonical id, but it may change when the graph does.
        """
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
        """Apply the rules everywhere, until they add nothing or a limit is reached. Matched terms stay in the graph.

        - `max_nodes` defaults to 100,000, plus 10 for each node that the graph has at the start.
        - `backoff` disables a rule for some iterations once it has had this many new matches in one. 0 turns this off.
        - `goals` stops the search once they all hold. Each is a pair: a term, and either a term that it must equal or a
          pattern that it must match.
        - `actions` come from `Fact.adding` and `Fact.pruning`.

        The other options are as in C++'s `SaturateOptions`.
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
        """Return the cheapest term that can be found in the term's e-class, and that is a `cls`.

        By default the cost is the number of nodes, and a shared node counts once. A function `cost(node)` gives the
        cost of a node without its operands. A function `cost(node, operands)` receives the costs of the operands, and
        returns the total.
        """
        return self._noting_facts(self._core.extract, self._id(term), _key_of(cls), _lower_cost(cost))

    def extract_all(self, terms: Iterable[Id | Object], cost: Cost | None = None) -> list[Any]:
        """Extract several terms together, so that a shared subterm is paid for once, and is one node in the results."""
        return self._noting_facts(self._core.extract_all, [self._id(term) for term in terms], _lower_cost(cost))

    def search(self, pattern: object, at: Id | Object | None = None) -> list[tuple[Id, Match]]:
        """Return every match of the pattern, each with its e-class. Impure terms are never matched.

        With `at`, only the e-class of that term is searched.
        """
        found = self._noting_facts(self._core.search, _lower(pattern), None if at is None else self._id(at))
        return [(own, Match(matched)) for own, matched in found]

    def classes(self) -> dict[Id, list[Member]]:
        """Return all e-classes, oldest first, each with the e-nodes that an extractor of your own may choose."""
        return {own: [Member(*node) for node in nodes] for own, nodes in self._core.classes().items()}

    def build(self, term: Id | Object, choose: Callable[[Id], Member]) -> Any:
        """Build a term from your own choices: `choose(id)` returns the e-node to use for each e-class."""
        return self._core.build(self._id(term), lambda own: choose(own).id)

    def members(self, term: Id | Object) -> list[Any]:
        """Return a term for each e-node in the term's e-class."""
        return self._core.members(self._id(term))

    def fact_of(self, term: Id | Object, fact: Fact[T]) -> T:
        """Return the value of an e-class analysis for the term's e-class."""
        self._facts.add(fact)
        value: T = self._noting_facts(self._core.fact_of, self._id(term), fact._core)
        return value

    def explain(self, a: Id | Object, b: Id | Object, *, max_steps: int = 1000) -> str:
        """Explain why two terms are equal: return the first term, and a line `= term  // rule` for each step."""
        return self._core.explain(self._id(a), self._id(b), max_steps)

    def to_dot(self) -> str:
        """Return a drawing for Graphviz, with a box around each class."""
        return self._core.to_dot()

    @property
    def node_count(self) -> int:
        """The number of e-nodes. Those that merging has made identical count once."""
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
    """Return a pass that adds its input to an e-graph, saturates the graph, and extracts the cheapest term."""
    options = _options(max_iterations, max_nodes, max_seconds, backoff, max_steps, actions)
    return _wrap(_core.saturation_pass(name, _lower_rules(rules), options, _lower_cost(cost)))
