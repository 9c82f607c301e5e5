"""What a node does when it runs, other than to give its results."""

from collections.abc import Callable
from typing import Any, NamedTuple

from . import _core
from ._object import Object


class Effects(NamedTuple):
    """The side effects that a node has when it runs.

    A node class declares them with a method `effects_of(self)`. A method `is_pure(self)` is the short form: True means
    no effects, and False means all of them.
    """

    reads: bool = False
    writes: bool = False
    allocates: bool = False
    may_fail: bool = False


def effects_of(node: Object) -> Effects:
    """Return the side effects that the node's class and its ancestors declare, without those of its operands."""
    return Effects(*_core.effects_of(node))


def declared_effects(cls: type) -> Callable[[Object], list[bool]] | None:
    """Wrap the class's own method for the extension."""
    names = [name for name in ("effects_of", "is_pure") if vars(cls).get(name) is not None]
    if not names:
        return None
    if len(names) > 1:
        raise TypeError(f"{cls.__name__} may have effects_of or is_pure, not both")
    method: Any = vars(cls)[names[0]]

    def ask(node: Object) -> list[bool]:
        found = method.__get__(node, cls) if hasattr(method, "__get__") else method
        answer = found() if callable(found) else found
        if names[0] == "is_pure":
            return [not answer] * len(Effects._fields)
        if not isinstance(answer, Effects):
            raise TypeError(f"{cls.__name__}.effects_of must return a reflir.Effects, not {type(answer).__name__}")
        return [bool(flag) for flag in answer]

    return ask
