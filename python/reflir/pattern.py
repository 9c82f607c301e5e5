"""Patterns over any node type, with shorthand for calls. Wherever a pattern is expected, a value means "equal to"."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from . import _core, ir
from ._object import Object, get_class

__all__ = [
    "Capture",
    "Match",
    "Mismatch",
    "Pattern",
    "anything",
    "call",
    "commutative",
    "elsewhere",
    "filled",
    "has_dtype",
    "has_rank",
    "has_type",
    "node",
    "optional",
    "output_of",
    "single_use",
]

_MOST_NESTED_LISTS = 200


class Mismatch(NamedTuple):
    """Explains why a pattern failed: the path from the root to the first failure, and what was expected and found."""

    path: str
    expected: str
    found: Any
    message: str

    def __str__(self) -> str:
        return self.message


class Pattern:
    """A description of the nodes or values to match. Make one with `node`, `call` or `Capture`.

    `a & b` matches what both patterns match. `a | b` matches what either does, and tries `a` first.
    """

    def __init__(self, core: _core.Pattern) -> None:
        self._core = core

    def __and__(self, other: object) -> "Pattern":
        return Pattern(self._core.both(_lower(other)))

    def __or__(self, other: object) -> "Pattern":
        return Pattern(self._core.either(_lower(other)))

    def __bool__(self) -> bool:
        raise TypeError("a pattern has no truth value; combine patterns with & and |, not 'and' and 'or'")

    def where(self, test: Callable[[Any], object]) -> "Pattern":
        """Return a pattern that also requires `test(value)` to be true of the matched value."""
        return Pattern(self._core.where(_core.Function(lambda value: bool(test(value)))))

    def when(self, guard: Callable[["Match"], object]) -> "Pattern":
        """Return a pattern that also requires `guard(match)` to be true. The guard runs last, and sees all captures."""
        return Pattern(self._core.when(_core.Function(lambda matched: bool(guard(Match(matched))))))

    def why_not(self, root: Object, graph: Object | None = None) -> Mismatch | None:
        """Explain why `root` does not match, or return None if it does.

        If there are several alternatives, the answer is about the one that matched furthest.
        """
        why = self._core.why_not(root, graph)
        return None if why is None else Mismatch(*why)

    def match(self, root: Object, graph: Object | None = None) -> "Match | None":
        """Match the pattern against `root`, and return the captures, or None if it does not match.

        `single_use` counts the users in `graph`, which defaults to `root`.
        """
        matched = self._core.match(root, graph)
        return None if matched is None else Match(matched)


class Capture(Pattern):
    """A pattern that remembers what it matches. It matches any value but None, or only the nodes of `node_type`.

    A capture that appears twice must match the same node both times, or with `equal_terms` a structurally equal node.
    `match[capture]` returns the value, and so does `match.get(name)` if the capture has a `name`.
    """

    def __init__(
        self, node_type: type[Object] | str | None = None, *, name: str = "", equal_terms: bool = False
    ) -> None:
        self._capture = _core.Capture(name, equal_terms)
        super().__init__(self._capture if node_type is None else node(node_type)._core.both(self._capture))


class Match:
    """The values that a successful match captured."""

    def __init__(self, matched: _core.Matched) -> None:
        self._matched = matched

    @property
    def root(self) -> Any:
        """The node that the whole pattern matched."""
        return self._matched.root()

    def get(self, name: str) -> Any:
        """Return the value of the capture with this name, or raise a KeyError. The name of a rule's `?x` is "x"."""
        return self._matched.named(name)

    def __getitem__(self, capture: Capture) -> Any:
        """Return the value of a capture, or None if the capture took no part in the match."""
        if not isinstance(capture, Capture):
            raise TypeError(f"a match is indexed by a Capture, not by {type(capture).__name__}")
        return self._matched.get(capture._capture)


def _lower_if_pattern(value: object, depth: int) -> _core.Pattern | None:
    """Return None for a plain value, which a list is unless it holds a pattern."""
    if isinstance(value, Pattern):
        return value._core
    if not isinstance(value, list | tuple):
        return None
    if depth == _MOST_NESTED_LISTS:
        raise ValueError(f"the lists in a pattern are nested more than {depth} deep, or contain themselves")
    found = [_lower_if_pattern(item, depth + 1) for item in value]
    if not any(found):
        return None
    return _core.Pattern.items([own or _core.Pattern.literal(item) for own, item in zip(found, value, strict=True)])


def _lower(value: object) -> _core.Pattern:
    return _lower_if_pattern(value, 0) or _core.Pattern.literal(value)


def anything() -> Pattern:
    """Match any value, including None."""
    return Pattern(_core.Pattern.anything())


def node(node_type: type[Object] | str, /, *parts: object, **fields: object) -> Pattern:
    """Match a node of this class or type key, whose fields match the given patterns or values.

        >>> x = pattern.Capture()
        >>> plus_zero = pattern.node(Add, x, pattern.node(Num, value=0))
        >>> plus_zero.match(Add(Num(5), Num(0)))[x].value
        5

    Positional arguments match the class's own fields in order. Keywords match any field, including an inherited one.
    An unknown field raises an AttributeError at once.
    """
    return _of_type(node_type, parts, fields, commutes=False)


def _of_type(
    node_type: type[Object] | str, parts: Iterable[object], fields: dict[str, object], commutes: bool
) -> Pattern:
    cls = get_class(node_type) if isinstance(node_type, str) else node_type
    if not (isinstance(cls, type) and issubclass(cls, Object)):
        raise TypeError(f"expected a node class or a type key, but found {node_type!r}")
    core = _core.Pattern.of_type(cls._node_type.key, [_lower(part) for part in parts], commutes)
    for name, value in fields.items():
        core = core.both(_lower(value).as_field(cls._node_type.key, name))
    return Pattern(core)


def call(ops: str | Iterable[str], /, *args: object, **attrs: object) -> Pattern:
    """Match a call to one of these tensor operators, as in `call("Conv", x, w, optional(b), group=1)`.

    If no operands are given, the call may have any operands.
    """
    operands = _core.Pattern.items([_lower(arg) for arg in args]) if args else None
    names = [ops] if isinstance(ops, str) else list(ops)
    return Pattern(_core.Pattern.call(names, operands, {name: _lower(value) for name, value in attrs.items()}))


def commutative(ops: str | Iterable[str] | type[Object], a: object, b: object, /, **attrs: object) -> Pattern:
    """Match a call to these operators, or a node of this class, with the operands `a` and `b` in either order."""
    if isinstance(ops, type):
        return _of_type(ops, (a, b), attrs, commutes=True)
    names = [ops] if isinstance(ops, str) else list(ops)
    return call(names, a, b, **attrs) | call(names, b, a, **attrs)


def optional(pattern: object) -> Pattern:
    """Match what the pattern matches, or an absent value."""
    return Pattern(_lower(pattern).optional())


def single_use(pattern: object) -> Pattern:
    """Match what the pattern matches, but only if that node has no other user."""
    return Pattern(_lower(pattern).single_use())


def elsewhere(pattern: object) -> Pattern:
    """Match if some term anywhere in the e-graph matches the pattern. Combine it with another pattern by `&`."""
    return Pattern(_core.elsewhere(_lower(pattern)))


def output_of(pattern: object, index: int = 0) -> Pattern:
    """Match the output `index` of a call that matches the pattern, whether the call has one output or several."""
    return Pattern(_lower(pattern).output_of(index))


def has_type(pattern: object) -> Pattern:
    """Match an expression whose type matches the pattern."""
    return Pattern(_lower(pattern).as_type())


def has_dtype(dtype: object) -> Pattern:
    """Match a tensor of this dtype, which is given by name or as a pattern."""
    return has_type(
        node(ir.TensorType, dtype=dtype if isinstance(dtype, str | Pattern) else ir.TensorType((), dtype).dtype)
    )


def has_rank(rank: int) -> Pattern:
    """Match an expression whose type is a tensor of this rank."""
    return has_type(node(ir.TensorType, ranked=True).where(lambda tensor: len(tensor.shape) == rank))


def filled(value: float) -> Pattern:
    """Match a constant that is not empty, and whose elements all equal `value`."""
    return Pattern(_core.Pattern.filled(value))
