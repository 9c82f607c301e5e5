"""Rules, passes and the verifier. The patterns for rules are in `reflir.pattern`."""

import warnings
import weakref
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from types import MethodType
from typing import Any, TextIO, TypeAlias

from . import _core, ir
from ._diagnose import reporting
from ._object import Object
from ._text import _key_of, to_text
from .pattern import Match, Pattern

__all__ = [
    "ConvergenceWarning",
    "Pass",
    "PassLike",
    "PassReport",
    "PassResult",
    "Rewritten",
    "Rule",
    "RuleLike",
    "apply_rules",
    "fixed_point",
    "for_each",
    "get_pass",
    "list_passes",
    "parse_rules",
    "pipeline",
    "register_pass",
    "rule",
    "run_passes",
    "standard_passes",
    "verify",
]


class ConvergenceWarning(UserWarning):
    """Warns that rewriting stopped at its limit while rules were still firing. The resulting graph is valid."""


def _name_of(function: object) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


def _blaming(noun: str, name: str, function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """The function's own exception reaches the caller, with a note of where it was raised."""

    def call(argument: Any) -> Any:
        try:
            return function(argument)
        except Exception as error:
            error.add_note(f"in the {noun} {name!r}")
            raise

    return call


def _bound(max_rewrites: int | None) -> int:
    if max_rewrites is not None and max_rewrites < 1:
        raise ValueError(f"max_rewrites must be at least 1, not {max_rewrites}")
    return max_rewrites or 0


class Rule:
    """A rewrite rule, which replaces the nodes that match a pattern.

        >>> x = pattern.Capture()
        >>> unit = transform.Rule("unit", pattern.node(Mul, x, Num(1)), x)
        >>> reflir.to_text(transform.apply_rules(Mul(Num(7), Num(1)), unit).root)
        '7'

    `replace` is a pattern from which the replacement is built, or a function of the `pattern.Match`. The function
    returns the replacement, or None to leave the node alone.
    """

    def __init__(self, name: str, pattern: Pattern, replace: Pattern | Callable[[Match], Object | None]) -> None:
        if isinstance(pattern, Pattern) and isinstance(replace, Pattern):
            self._core = _core.Rule.from_patterns(name, pattern._core, replace._core)
        elif isinstance(pattern, Pattern) and callable(replace):
            function = _core.Function(_blaming("rule", name, lambda found: replace(Match(found))))
            self._core = _core.Rule(name, pattern._core, function)
        else:
            raise TypeError(f"the rule {name!r} needs a Pattern and a function, or two patterns")

    @property
    def name(self) -> str:
        """The rule's name in reports and errors."""
        return self._core.name

    @property
    def pattern(self) -> Pattern:
        """The pattern that the rule matches."""
        return Pattern(self._core.pattern())

    def when(self, guard: Callable[[Match], object]) -> "Rule":
        """Return a copy of the rule that fires only if `guard(match)` is true."""
        return _wrap_rule(self._core.with_pattern(self.pattern.when(_blaming("rule", self.name, guard))._core))

    def changing_effects(self) -> "Rule":
        """Return a copy of the rule that may drop, copy or reorder impure terms, as removing a dead branch does."""
        return _wrap_rule(self._core.changing_effects())

    def __repr__(self) -> str:
        return f"<Rule {self.name!r}>"


def _wrap_rule(core: _core.Rule) -> Rule:
    wrapped = object.__new__(Rule)
    wrapped._core = core
    return wrapped


def parse_rules(
    text: str | bytes, cls: type[Object], *, source: str = "", variables: Mapping[str, Object] | None = None
) -> list[Rule]:
    """Parse rules that are written in your language's own syntax, where `?x` is a capture.

        >>> transform.parse_rules("plus_zero: ?x + 0 => ?x", Expr)
        [<Rule 'plus_zero'>]

    Both sides of each rule are parsed as the class `cls`. A syntax error raises a `ParseError`.
    """
    return [_wrap_rule(core) for core in _core.parse_rules(text, _key_of(cls), source, dict(variables or {}))]


def rule(pattern: Pattern, name: str | None = None) -> Callable[[Callable[[Match], Object | None]], Rule]:
    """Return a decorator that turns a function of a match into a `Rule`. The name defaults to the function's.

    >>> a, b = pattern.Capture(Num), pattern.Capture(Num)
    >>> @transform.rule(pattern.node(Add, a, b))
    ... def fold_add(match):
    ...     return Num(match[a].value + match[b].value)
    >>> transform.apply_rules(reflir.parse_text("1 + 2 + 3", Expr), fold_add).root.value
    6
    """
    if not isinstance(pattern, Pattern):
        raise TypeError('rule takes a pattern, as in @rule(call("Relu", x))')
    return lambda replace: Rule(name or _name_of(replace), pattern, replace)


RuleLike: TypeAlias = Rule | Callable[[Any], Object | None]
"""A `Rule`, or a function that is called on every node and returns its replacement or None."""


def _lower_rule(given: RuleLike) -> _core.Rule:
    if isinstance(given, Rule):
        return given._core
    if not callable(given):
        raise TypeError(f"expected a Rule or a function, but found {type(given).__name__}")
    return _core.Rule.for_every_node(_name_of(given), _core.Function(given))


def _listed(given: RuleLike | Iterable[RuleLike]) -> list[RuleLike]:
    return list(given) if isinstance(given, Iterable) else [given]


def _lower_rules(given: RuleLike | Iterable[RuleLike]) -> list[_core.Rule]:
    return [_lower_rule(one) for one in _listed(given)]


class _CompiledRules:
    """The lists that `apply_rules` has lately been given, with their decision trees.

    It keeps no rule alive, and forgets a list as soon as one of its rules dies. So their ids serve as its key.
    """

    _MOST = 64

    def __init__(self) -> None:
        self._entries: dict[object, tuple[_core.Pass, list[object]]] = {}

    def get(self, rules: list[RuleLike], bound: int) -> _core.Pass:
        key = (bound, *[(id(one.__self__), id(one.__func__)) if type(one) is MethodType else id(one) for one in rules])
        entry = self._entries.pop(key, None) or self._compile(key, rules, bound)
        if entry is None:
            return _core.Pass.from_rules("", _lower_rules(rules), bound)
        self._entries[key] = entry
        if len(self._entries) > self._MOST:
            self._entries.pop(next(iter(self._entries.copy())), None)  # A copy, as other threads may change it.
        return entry[0]

    def _compile(self, key: object, rules: list[RuleLike], bound: int) -> tuple[_core.Pass, list[object]] | None:
        def forget(_: object) -> None:
            self._entries.pop(key, None)

        def lower(one: Any, reference: Callable[[], Any]) -> _core.Rule:
            if isinstance(one, Rule) or not callable(one):
                return _lower_rule(one)
            return _core.Rule.for_every_node(_name_of(one), _core.Function(lambda node: reference()(node)))

        try:
            references: list[Any] = [
                weakref.WeakMethod(one, forget) if type(one) is MethodType else weakref.ref(one, forget)
                for one in rules
            ]
        except TypeError:  # One has no weak references.
            return None
        compiled = _core.Pass.from_rules("", list(map(lower, rules, references)), bound)
        compiled.kept = None
        return compiled, references


_compiled_rules = _CompiledRules()


@dataclass(frozen=True, kw_only=True)
class _Outcome:
    fired: dict[str, int]
    """How often each rule fired, for those that did."""
    converged: bool
    unsettled: list[str]
    """The rules that were still firing when the limit was reached."""
    refused: dict[str, int]
    """How often each rule's result was refused, because it would have changed effects or left a variable unbound.

    An e-graph also refuses a result that is impure, or that a field which uses the matched e-class cannot hold.
    """


@dataclass(frozen=True, kw_only=True)
class Rewritten(_Outcome):
    """The result of `apply_rules`: the new graph, and which rules fired."""

    root: Any


@dataclass(frozen=True, kw_only=True)
class PassReport(_Outcome):
    """A record of one run of a pass."""

    name: str
    seconds: float
    changed: bool
    depth: int = 0
    """The number of pipelines that enclose the pass."""
    is_pipeline: bool = False


@dataclass(frozen=True)
class PassResult:
    """The last pass's result, and a report for each run of a pass."""

    module: Any
    reports: list[PassReport]
    """In the order in which the passes began, so a pipeline's comes before those of its passes."""

    @property
    def root(self) -> Any:
        """The same as `module`."""
        return self.module


def _outcome(report: _core.RewriteReport) -> dict[str, Any]:
    return {name: getattr(report, name) for name in ("fired", "converged", "unsettled", "refused")}


def _warn_if_unsettled(outcome: _Outcome) -> None:
    if not outcome.converged:
        names = ", ".join(map(repr, outcome.unsettled))
        warnings.warn(f"rewriting stopped at its bound, with these rules still firing: {names}", ConvergenceWarning, 3)


def apply_rules(root: Object, rules: RuleLike | Iterable[RuleLike], *, max_rewrites: int | None = None) -> Rewritten:
    """Apply rules throughout a graph, until none fires.

        >>> rules = transform.parse_rules("unit: ?x * 1 => ?x", Expr)
        >>> result = transform.apply_rules(reflir.parse_text("2 * 1 + 3 * 1", Expr), rules)
        >>> reflir.to_text(result.root), result.fired
        ('2 + 3', {'unit': 2})

    If the rules are still firing at the limit `max_rewrites`, it stops with a `ConvergenceWarning`. In the tensor IR, a
    rule must keep the type of the value that it replaces.
    """
    listed, bound = _listed(rules), _bound(max_rewrites)
    are_functions = not any(isinstance(one, Rule) for one in listed)  # They need no decision tree.
    compiled = (
        _core.Pass.from_rules("", _lower_rules(listed), bound) if are_functions else _compiled_rules.get(listed, bound)
    )
    result, report = _core.apply_rules(root, compiled, are_functions)
    rewritten = Rewritten(root=result, **_outcome(report))
    _warn_if_unsettled(rewritten)
    return rewritten


class Pass:
    """A named transformation, for `run_passes`.

    `body` is a list of rules, or a function from a root to a new root. The function may return None to change nothing.

    A pass that translates one IR into another declares the classes of its roots with `takes` and `gives`. A sequence
    of passes whose classes do not fit together is then refused before any pass runs. `gives` defaults to `takes`.
    """

    def __init__(
        self,
        name: str,
        body: Iterable[RuleLike] | Callable[[Any], Object | None],
        *,
        max_rewrites: int | None = None,
        takes: type[Object] | None = None,
        gives: type[Object] | None = None,
    ) -> None:
        if isinstance(body, Iterable):
            self._core = _core.Pass.from_rules(name, [_lower_rule(one) for one in body], _bound(max_rewrites))
        elif callable(body):
            run = reporting(_blaming("pass", name, body))
            function = _core.Function(lambda module: module if (new := run(module)) is None else new)
            self._core = _core.Pass.from_function(name, function)
        else:
            raise TypeError(f"a pass is a list of rules or a function, not {type(body).__name__}")
        if takes is not None:
            self._core = self._core.typed(_key_of(takes), _key_of(gives or takes))
        elif gives is not None:
            raise TypeError(f"the pass {name!r} says what it gives, so it must say what it takes")

    @property
    def name(self) -> str:
        """The pass's name in reports and errors."""
        return self._core.name()

    def __repr__(self) -> str:
        return f"<Pass {self.name!r}>"


PassLike: TypeAlias = Pass | str | Rule | Callable[[Any], Object | None]
"""A `Pass`, the name of a registered pass, a `Rule` to apply, or a function from a root to a new root."""


def _wrap(core: _core.Pass) -> Pass:
    wrapped = object.__new__(Pass)
    wrapped._core = core
    return wrapped


def _as_pass(given: PassLike) -> Pass:
    if isinstance(given, Pass):
        return given
    if isinstance(given, str):
        return get_pass(given)
    return Pass(given.name, [given]) if isinstance(given, Rule) else Pass(_name_of(given), given)


def _as_passes(given: PassLike | Iterable[PassLike]) -> list[_core.Pass]:
    return [
        _as_pass(one)._core for one in ([given] if isinstance(given, str) or not isinstance(given, Iterable) else given)
    ]


def pipeline(name: str, passes: Iterable[PassLike]) -> Pass:
    """Return a pass that runs each of these once, in order."""
    return _wrap(_core.Pass(name, _as_passes(passes), 0))


def fixed_point(name: str, passes: Iterable[PassLike], *, max_rounds: int = 100) -> Pass:
    """Return a pass that repeats these passes, until a whole round leaves the graph structurally equal."""
    if max_rounds < 1:
        raise ValueError(f"max_rounds must be at least 1, not {max_rounds}")
    return _wrap(_core.Pass(name, _as_passes(passes), max_rounds))


def for_each(name: str, cls: type[Object], passes: Iterable[PassLike], *, threads: int = 1) -> Pass:
    """Return a pass that runs these passes on each outermost node of the class `cls`, such as each function.

    `threads=0` uses one thread for each core.
    """
    if threads < 0:
        raise ValueError(f"there cannot be {threads} threads")
    return _wrap(_core.Pass.for_each(name, _key_of(cls), _as_passes(passes), threads))


_registered: dict[str, object] = {}
"""What each pass in the table of C++ keeps, since the garbage collector cannot see that table."""


def get_pass(name: str) -> Pass:
    """Return a standard or registered pass, or raise a KeyError that suggests the nearest name."""
    found = _core.get_pass(name)
    found.kept = _registered.get(name)
    return _wrap(found)


def list_passes() -> list[str]:
    """Return the names that `get_pass` takes, in alphabetical order."""
    return _core.list_passes()


def register_pass(given: PassLike, /, *, replace: bool = False) -> Pass:
    """Register a pass under its name, for both Python and C++. It also works as a decorator."""
    registered = _as_pass(given)
    registered._core.register(replace)
    _registered[registered.name] = registered._core.kept
    return registered


def standard_passes(
    *, max_fold_bytes: int | None = None, fuse: bool = False, max_opset: int | None = None
) -> list[Pass]:
    """Return the passes that `Reflector.optimize` runs.

    Constant folding makes no constant that is larger than both its inputs and `max_fold_bytes`, which defaults to
    1 MiB. Unless that limit is raised, a module's constants also grow by at most 2% and 64 KiB.

    `fuse` adds the passes that recognise operators such as LayerNormalization and Attention. It leaves out those whose
    operator needs an opset later than `max_opset`.
    """
    if max_opset is not None and max_opset < 1:
        raise ValueError(f"max_opset cannot be {max_opset}")
    if max_fold_bytes is not None and not 0 <= max_fold_bytes < 2**64:
        raise ValueError(f"the limit on folded constants cannot be {max_fold_bytes} bytes")
    return [_wrap(core) for core in _core.standard_passes(max_fold_bytes, fuse, max_opset or 0)]


def verify(module: ir.Module) -> None:
    """Check the scopes, types and names of a tensor module, and raise an error for the first fault."""
    _core.verify(module)


def _report(done: _core.PassReport) -> PassReport:
    return PassReport(
        name=done.name,
        seconds=done.seconds,
        changed=done.changed,
        depth=done.depth,
        is_pipeline=done.is_pipeline,
        **_outcome(done),
    )


def run_passes(
    module: Object,
    passes: PassLike | Iterable[PassLike],
    *,
    verify: bool = False,
    dump: TextIO | None = None,
    on_pass: Callable[[PassReport, Any], object] | None = None,
    allow_free_variables: bool = False,
) -> PassResult:
    """Run each pass once, in order, on a module or on the root of any IR.

        >>> simplify = transform.Pass("simplify", transform.parse_rules("?x + 0 => ?x", Expr))
        >>> result = transform.run_passes(reflir.parse_text("(1 + 0) * 2", Expr), [simplify], verify=True)
        >>> reflir.to_text(result.root), [(report.name, report.changed) for report in result.reports]
        ('1 * 2', [('simplify', True)])

    Each pass is a `Pass`, the name of a registered pass, a `Rule` or a function.

    - `verify` checks the input and each changed root, with `transform.verify` for a tensor module and with `diagnose`
      for any other IR.
    - `dump` receives the root as text after each pass that changes it or refuses a rule's result, even if the root then
      fails that check.
    - `on_pass(report, root)` is called after every pass.
    """

    def write(done: _core.PassReport, current: Object) -> None:
        if dump is not None and (done.changed or done.refused) and not done.is_pipeline:
            notes = "".join(f"// declined for effects or scopes: {rule} ({n})\n" for rule, n in done.refused.items())
            text = current if isinstance(current, ir.Module) else to_text(current)
            dump.write(f"// after {done.name}\n{notes}{text}\n")

    def write_invalid(done: _core.PassReport, current: Object) -> None:
        with suppress(TypeError, ValueError):  # It is too broken to print, and the verifier's error says why.
            write(done, current)

    def finished(done: _core.PassReport, current: Object) -> None:
        write(done, current)
        if on_pass is not None:
            on_pass(_report(done), current)

    watcher = None if dump is None and on_pass is None else finished
    root, done = _core.run_passes(module, _as_passes(passes), verify, allow_free_variables, watcher, write_invalid)
    reports = [_report(one) for one in done]
    for report in reports:
        if report.depth == 0:
            _warn_if_unsettled(report)
    return PassResult(root, reports)
