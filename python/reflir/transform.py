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
    """Rules were still firing at the bound. The graph is valid, but they still apply to it."""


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
    """`replace` is a pattern to build, or a function of the match that returns a node, or None to decline."""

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
        """What reports and errors call it."""
        return self._core.name

    @property
    def pattern(self) -> Pattern:
        """Its left side."""
        return Pattern(self._core.pattern())

    def when(self, guard: Callable[[Match], object]) -> "Rule":
        """Return the same rule, but for the matches of which `guard` is true."""
        return _wrap_rule(self._core.with_pattern(self.pattern.when(_blaming("rule", self.name, guard))._core))

    def changing_effects(self) -> "Rule":
        """Return the same rule, allowed to drop, copy or reorder impure terms, as one for a dead branch has to."""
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
    """Read rules such as `plus_zero: ?x + 0 => ?x`, whose sides are of this class, or raise a ParseError."""
    return [_wrap_rule(core) for core in _core.parse_rules(text, _key_of(cls), source, dict(variables or {}))]


def rule(pattern: Pattern, name: str | None = None) -> Callable[[Callable[[Match], Object | None]], Rule]:
    """Return a decorator that makes a function a Rule, by default of the same name."""
    if not isinstance(pattern, Pattern):
        raise TypeError('rule takes a pattern, as in @rule(call("Relu", x))')
    return lambda replace: Rule(name or _name_of(replace), pattern, replace)


RuleLike: TypeAlias = Rule | Callable[[Any], Object | None]
"""A plain function is a rule that gets every node."""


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
    """The rules that were still firing at the bound."""
    refused: dict[str, int]
    """How often a result of each rule was left out, since it would have changed effects or left a variable unbound.

    An e-graph also counts those that are impure, or unfit for a field that reads the matched class.
    """


@dataclass(frozen=True, kw_only=True)
class Rewritten(_Outcome):
    """What `apply_rules` gives: the new graph, and which rules fired."""

    root: Any


@dataclass(frozen=True, kw_only=True)
class PassReport(_Outcome):
    """What one run of a pass did."""

    name: str
    seconds: float
    changed: bool
    depth: int = 0
    """How many pipelines it ran in."""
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
    """Rewrite any graph until no rule fires. In an expression or a module, a rule must keep each value's type."""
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
    """A list of rules, or a function from a root to a new one. The function may return None to change nothing.

    With `takes` and `gives` it goes from one IR to the next, and an order of passes that does not fit is refused
    before any runs. `gives` is `takes` by default.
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
        """What reports and errors call it."""
        return self._core.name()

    def __repr__(self) -> str:
        return f"<Pass {self.name!r}>"


PassLike: TypeAlias = Pass | str | Rule | Callable[[Any], Object | None]
"""A name stands for the registered pass, and a rule for a pass that applies it."""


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
    """Return a pass that runs these in rounds, until one ends with an equal graph."""
    if max_rounds < 1:
        raise ValueError(f"max_rounds must be at least 1, not {max_rounds}")
    return _wrap(_core.Pass(name, _as_passes(passes), max_rounds))


def for_each(name: str, cls: type[Object], passes: Iterable[PassLike], *, threads: int = 1) -> Pass:
    """Return a pass that runs these on each outermost node of the class. 0 threads means one for each core."""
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
    """Make a pass known by its name, to C++ too. It also works as a decorator."""
    registered = _as_pass(given)
    registered._core.register(replace)
    _registered[registered.name] = registered._core.kept
    return registered


def standard_passes(
    *, max_fold_bytes: int | None = None, fuse: bool = False, max_opset: int | None = None
) -> list[Pass]:
    """Return what `optimize` runs. Folding makes no constant larger than both its inputs and the limit, of 1 MiB.

    Unless the limit is raised, a module's constants also grow by at most 2% and 64 KiB. `fuse` adds the passes that
    find operators such as LayerNormalization and Attention, but for those that need more than `max_opset`.
    """
    if max_opset is not None and max_opset < 1:
        raise ValueError(f"max_opset cannot be {max_opset}")
    if max_fold_bytes is not None and not 0 <= max_fold_bytes < 2**64:
        raise ValueError(f"the limit on folded constants cannot be {max_fold_bytes} bytes")
    return [_wrap(core) for core in _core.standard_passes(max_fold_bytes, fuse, max_opset or 0)]


def verify(module: ir.Module) -> None:
    """Raise an error that names the first fault in the module's scopes, types or names."""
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
    """Run each pass once, in order, on a module or the root of any IR. Each is a Pass, a name, a Rule or a function.

    `verify` checks the input and each changed root, as `verify` does a module and `diagnose` any other. `dump` gets
    the root as text after each pass that changes it or declines a rule, even if it then fails that check. `on_pass` is
    called after every pass.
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
