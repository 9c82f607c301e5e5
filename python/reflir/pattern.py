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
    """The first part of a pattern that failed: its place under the node, what it asks for, and what stands there."""

    path: str
    expected: str
    found: Any
    message: str

    def __str__(self) -> str:
        return self.message


class Pattern:
    """`a & b` matches what both do, and `a | b` what either does, the left one first."""

    def __init__(self, core: _core.Pattern) -> None:
        self._core = core

    def __and__(self, other: object) -> "Pattern":
        return Pattern(self._core.both(_lower(other)))

    def __or__(self, other: object) -> "Pattern":
        return Pattern(self._core.either(_lower(other)))

    def __bool__(self) -> bool:
        raise TypeError("a pattern has no truth value; combine patterns with & and |, not 'and' and 'or'")

    def where(self, test: Callable[[Any], object]) -> "Pattern":
        """Also require that `test(value)` is true."""
        return Pattern(self._core.where(_core.Function(lambda value: bool(test(value)))))

    def when(self, guard: Callable[["Match"], object]) -> "Pattern":
        """Also require that `guard(match)` is true. It is asked last, and so sees all captures."""
        return Pattern(self._core.when(_core.Function(lambda matched: bool(guard(Match(matched))))))

    def why_not(self, root: Object, graph: Object | None = None) -> Mismatch | None:
        """Return None if `root` matches. Of several alternatives, it is about the one that came furthest."""
        why = self._core.why_not(root, graph)
        return None if why is None else Mismatch(*why)

    def match(self, root: Object, graph: Object | None = None) -> "Match | None":
        """Return None if `root` does not match. `single_use` counts the users in `graph`, or else in `root`."""
        matched = self._core.match(root, graph)
        return None if matched is None else Match(matched)


class Capture(Pattern):
    """Matches anything but None, or just nodes of one type, and remembers it.

    Used twice it needs the same node, or with `equal_terms` an equal one. A match also finds it by its `name`.
    """

    def __init__(
        self, node_type: type[Object] | str | None = None, *, name: str = "", equal_terms: bool = False
    ) -> None:
        self._capture = _core.Capture(name, equal_terms)
        super().__init__(self._capture if node_type is None else node(node_type)._core.both(self._capture))


class Match:
    """What a successful match captured."""

    def __init__(self, matched: _core.Matched) -> None:
        self._matched = matched

    @property
    def root(self) -> Any:
        """The node that the whole pattern matched."""
        return self._matched.root()

    def get(self, name: str) -> Any:
        """Return what the capture of this name holds, as "x" for the `?x` of a rule in text, or raise a KeyError."""
        return self._matched.named(name)

    def __getitem__(self, capture: Capture) -> Any:
        """Return None for a capture that took no part in the match."""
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
    """The wildcard. It matches None too."""
    return Pattern(_core.Pattern.anything())


def node(node_type: type[Object] | str, /, *parts: object, **fields: object) -> Pattern:
    """A node of this class or key whose own fields match by position, and any by name.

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
    """A call of one of these operators, as in `call("Conv", x, w, optional(b), group=1)`. No operands allows any."""
    operands = _core.Pattern.items([_lower(arg) for arg in args]) if args else None
    names = [ops] if isinstance(ops, str) else list(ops)
    return Pattern(_core.Pattern.call(names, operands, {name: _lower(value) for name, value in attrs.items()}))


def commutative(ops: str | Iterable[str] | type[Object], a: object, b: object, /, **attrs: object) -> Pattern:
    """A call of these operators, or a node of this class, with these two operands in either order."""
    if isinstance(ops, type):
        return _of_type(ops, (a, b), attrs, commutes=True)
    names = [ops] if isinstance(ops, str) else list(ops)
    return call(names, a, b, **attrs) | call(names, b, a, **attrs)


def optional(pattern: object) -> Pattern:
    """The pattern, or an absent value."""
    return Pattern(_lower(pattern).optional())


def single_use(pattern: object) -> Pattern:
    """The pattern, on a node that has no other user."""
    return Pattern(_lower(pattern).single_use())


def elsewhere(pattern: object) -> Pattern:
    """For an e-graph: somewhere in it a term matches this too. Join it to another pattern with `&`."""
    return Pattern(_core.elsewhere(_lower(pattern)))


def output_of(pattern: object, index: int = 0) -> Pattern:
    """One output of a call, however many it has."""
    return Pattern(_lower(pattern).output_of(index))


def has_type(pattern: object) -> Pattern:
    """An expression whose type matches."""
    return Pattern(_lower(pattern).as_type())


def has_dtype(dtype: object) -> Pattern:
    """A tensor of this dtype, given by name or as a pattern."""
    return has_type(
        node(ir.TensorType, dtype=dtype if isinstance(dtype, str | Pattern) else ir.TensorType((), dtype).dtype)
    )


def has_rank(rank: int) -> Pattern:
    """Match an expression whose type is a tensor of this rank."""
    return has_type(node(ir.TensorType, ranked=True).where(lambda tensor: len(tensor.shape) == rank))


def filled(value: float) -> Pattern:
    """A constant that has elements, all equal to `value`."""
    return Pattern(_core.Pattern.filled(value))
