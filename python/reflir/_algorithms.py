"""The algorithms whose Python form differs from the extension's."""

from collections.abc import Callable
from typing import Any, NamedTuple

from . import _core


class Difference(NamedTuple):
    """Where two graphs first differ, such as `args[1].attrs.strides[0]`, and what each holds there."""

    path: str
    lhs: Any
    rhs: Any


def first_difference(lhs: Any, rhs: Any, *, map_free_vars: bool = False) -> Difference | None:
    """Return the first place at which two graphs differ, or None if they are structurally equal.

        >>> reflir.first_difference(Add(Num(1), Num(2)), Add(Num(1), Num(3)))
        Difference(path='b.value', lhs=2, rhs=3)

    With `map_free_vars`, the free variables of the two graphs may correspond one to one.
    """
    found = _core.first_difference(lhs, rhs, map_free_vars)
    return None if found is None else Difference(*found)


def post_order_visit(root: Any, visit: Callable[[Any], object]) -> bool:
    """Call `visit` once for each distinct node, children first. Return False if it stopped the walk."""
    return _core.walk(root, None, visit)
