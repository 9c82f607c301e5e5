"""Pickling nodes so that those in one pickle share what they did before.

Each node is saved with its whole graph, and with a number for every node in it. The loader puts the nodes that it has
already loaded in the place of later ones with the same numbers.
"""

import threading
import weakref
from typing import Any

from . import _core

_thread = threading.local()


class _Scope:
    """Within one, a number means one node. The pickler's memo keeps it alive, and writes it once, as an empty list."""

    def __init__(self) -> None:
        self.numbering = _core.Numbering()

    def __reduce__(self) -> tuple[Any, ...]:
        return list, ()


def saved(node: Any) -> tuple[_Scope, bytes]:
    """Return what a pickle holds of the node."""
    scope = _thread.scope() if hasattr(_thread, "scope") else None
    if scope is None:
        scope = _Scope()
        _thread.scope = weakref.ref(scope)
    return scope, _core.save_binary(scope.numbering.numbered(node))


def load(scope: list[_core.Unpickled] | _Scope, data: bytes) -> Any:
    """Return the node of which `saved` gave these two."""
    if isinstance(scope, _Scope):  # Someone has called `__reduce__` without a pickler.
        scope = []
    if not scope:
        scope.append(_core.Unpickled())
    return scope[0].join(_core.load_binary(data))
