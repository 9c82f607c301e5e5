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
    """Rebuild a graph top-down, with a function `case(node, mutate)` for each class that is to change.

        >>> cases = {Mul: lambda node, mutate: Add(mutate(node.b), mutate(node.a))}
        >>> reflir.to_text(reflir.mutate(Add(Num(1), Mul(Num(2), Num(3))), cases))
        '1 + (3 + 2)'

    A node goes to the case for its class, or else for its nearest base class. The case decides whether to recurse, by
    calling `mutate(child)` or `mutate.children(node)`. It returns the replacement, or None to keep the node as it is.
    A node without a case has its children mutated. The graph may have any depth.

    A shared node is visited once for each path to it, or only once with `memo`. Either way, it stays shared where the
    visits give the same result.
    """
    return _core.mutate(root, _by_key(cases), memo)


def traverse(
    root: Object, cases: Mapping[type[Object], Callable[[Any, _core.Traverser], object]], *, memo: bool = False
) -> None:
    """Visit a graph top-down, with a function `case(node, traverse)` for each class of interest.

        >>> seen = []
        >>> reflir.traverse(Add(Num(1), Num(2)), {Num: lambda node, traverse: seen.append(node.value)})
        >>> seen
        [1, 2]

    Cases are chosen and recurse as in `mutate`, but their results are ignored.
    """
    _core.traverse(root, _by_key(cases), memo)
