"""Recursive visits with a case for each class of node that matters."""

from collections.abc import Callable, Mapping
from typing import Any

from . import _core
from ._object import Object


def _by_key(cases: Mapping[type[Object], Callable[..., object]]) -> dict[str, Callable[..., object]]:
    keyed = {}
    for cls, case in cases.items():
        if not (isinstance(cls, type) and issubclass(cls, Object) and callable(case)):
            raise TypeError(f"the cases map node classes to functions, but one maps {cls!r} to {case!r}")
        if cls._node_type.key in keyed:
            raise ValueError(f"there are two cases for {cls._node_type.key}")
        keyed[cls._node_type.key] = case
    return keyed


def mutate(
    root: Object,
    cases: Mapping[type[Object], Callable[[Any, _core.Mutator], Object | None]],
    *,
    memo: bool = False,
) -> Any:
    """Return what `case(node, mutate)` gives for the root, where the case is that of the node's nearest class.

    A case calls `mutate(child)` or `mutate.children(node)` where it wants them, at any depth, and returns the node to
    use; None keeps it as it is. A node without a case has its children mutated. A shared node is visited once for each
    path to it, or once in all with `memo`; either way, results that come out alike are one node.
    """
    return _core.mutate(root, _by_key(cases), memo)


def traverse(
    root: Object, cases: Mapping[type[Object], Callable[[Any, _core.Traverser], object]], *, memo: bool = False
) -> None:
    """Visit as `mutate` does, and build nothing."""
    _core.traverse(root, _by_key(cases), memo)
