"""Finding all that is wrong with a graph."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from . import _core
from ._object import Object
from ._text import _key_of
from .ir import Span

_Severity = Literal["note", "warning", "error"]
_Notes = Iterable[tuple[str, Object | None]]
_SEVERITIES: tuple[_Severity, ...] = ("note", "warning", "error")
# Diagnostics are formatted one call at a time, each with the same texts.
_source_text = lru_cache(maxsize=32)(_core.SourceText)


class Diagnostic(NamedTuple):
    """An error, a warning or a note, with its place in the source. Each of its `notes` is a message and a span."""

    severity: _Severity
    message: str
    span: Span | None = None
    node: Any = None
    notes: tuple[tuple[str, Span | None], ...] = ()

    def format(self, sources: Mapping[str, str] | None = None) -> str:
        """Return `file:line:column: error: message`, with the line and a caret if `sources` has that file's text."""
        names = {span.source for span in (self.span, *(span for _, span in self.notes)) if span is not None}
        texts = {name: _source_text(sources[name]) for name in names if sources and name in sources}
        return _core.format_diagnostic(_packed(self), texts)

    def __str__(self) -> str:
        return self.format()


class DiagnosticError(ValueError):
    """Raised when a pass, a lowering or a check finds errors. `diagnostics` lists them, and so does the message."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = list(diagnostics)
        super().__init__("\n".join(map(str, self.diagnostics)))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.diagnostics,), {**vars(self), "args": self.args}


def _packed(one: Diagnostic) -> tuple[object, ...]:
    return (_SEVERITIES.index(one.severity), one.message, one.span, one.node, one.notes)


def diagnostic_error(message: str, packed: Iterable[Any]) -> DiagnosticError:
    """For the extension, whose message also names the pass."""
    error = DiagnosticError(map(unpacked, packed))
    error.args = (message,)
    return error


def reporting(function: Callable[..., object]) -> Callable[..., object]:
    """Wrap a function that gives a node, so that the extension gets the diagnostics that it raises."""

    def call(*arguments: object) -> object:
        try:
            return function(*arguments)
        except DiagnosticError as error:
            if type(error) is not DiagnosticError or not error.diagnostics:
                raise
            return [_packed(one) for one in error.diagnostics]

    return call


class Diagnostics:
    """Collects the problems that a node class's method `verify(self, diagnostics)` reports.

    A problem is reported at the node being verified, unless `at` gives another node, such as an operand. Each of the
    `notes` is a pair of a message and a place, which is a node, a span or None.
    """

    def __init__(self, definition_of: Callable[[Object], Any] = lambda _: None) -> None:
        self._found: list[tuple[object, ...]] = []
        self._definition_of = definition_of

    def definition_of(self, variable: Object) -> Any:
        """Return the node that defines a variable or a symbol in the graph that is being diagnosed, or None."""
        return self._definition_of(variable)

    def error(self, message: str, *, at: Object | None = None, notes: _Notes = ()) -> None:
        """Report an error at the node `at`, or by default at the node being verified."""
        self._found.append((_SEVERITIES.index("error"), message, at, tuple(notes)))

    def warning(self, message: str, *, at: Object | None = None, notes: _Notes = ()) -> None:
        """Report a warning, which does not make verification fail."""
        self._found.append((_SEVERITIES.index("warning"), message, at, tuple(notes)))


def verifier_of(cls: type) -> Callable[..., object] | None:
    """Wrap the class's own `verify` for the extension."""
    if not callable(verify := vars(cls).get("verify")):
        return None

    def run(node: Object, definition_of: Callable[[Object], Any]) -> object:
        diagnostics = Diagnostics(definition_of)
        verify(node, diagnostics)
        return diagnostics._found

    return run


def unpacked(packed: Any) -> Diagnostic:
    """From what the extension gives."""
    severity, message, span, node, notes = packed
    return Diagnostic(_SEVERITIES[severity], message, span, node, tuple(map(tuple, notes)))


def diagnose(root: Object, *, allow_free_variables: bool = False, only_scopes: bool = False) -> list[Diagnostic]:
    """Check a graph, and return all its problems.

        >>> @reflir.node("calc.Div")
        ... class Div(Expr):
        ...     a: Expr
        ...     b: Expr
        ...     def verify(self, diagnostics):
        ...         if reflir.structural_equal(self.b, Num(0)):
        ...             diagnostics.error("division by zero", at=self.b)
        >>> [str(problem) for problem in reflir.diagnose(Div(Num(1), Num(0)))]
        ['error: division by zero']

    It reports variables that are unbound or bound twice, nulls in fields that are not optional, numbers out of bounds,
    and whatever each `verify` method adds. `allow_free_variables` permits unbound variables. With `only_scopes`, it
    looks only for variables that are unbound or bound twice.
    """
    return [unpacked(one) for one in _core.diagnose(root, allow_free_variables, only_scopes)]


def parse_with_recovery(
    text: str | bytes,
    cls: type[Object] | None = None,
    *,
    source: str = "",
    variables: Mapping[str, Object] | None = None,
) -> tuple[Any, list[Diagnostic]]:
    """Parse a text that may have syntax errors. Return the part that could be parsed, and all the errors.

    The root lacks the statements and declarations that have errors. It is None if the root itself could not be parsed.
    """
    root, errors = _core.parse_with_recovery(text, _key_of(cls or Object), source, dict(variables or {}))
    return root, [unpacked(one) for one in errors]
