"""Calling Python on a stack segment, where a recursion goes on once the thread's own stack is nearly full."""

import sys
from collections.abc import Callable
from typing import Any, NoReturn


def _refuse(*_: object) -> NoReturn:
    raise RecursionError(
        "the graph is too deep for this thread's stack, and greenlets cannot run on another; "
        "use reflir.rewrite or reflir.walk, or a thread with a larger threading.stack_size"
    )


class _Refusal:
    """A tracer that ends a new greenlet before it has run any code."""

    __call__ = staticmethod(_refuse)

    def __init__(self, calls: list[Any]) -> None:
        self._calls = calls

    def __del__(self) -> None:
        # Greenlet drops a tracer that has raised, so another takes its place while the call lasts.
        for greenlet in self._calls:
            greenlet.settrace(_Refusal(self._calls))


def call_off_stack(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call the function, unless it could switch greenlets. Those copy parts of one stack, and crash on two."""
    greenlet = sys.modules.get("greenlet")
    if greenlet is None:
        return function(*arguments)
    current = greenlet.getcurrent()
    # Every other greenlet refers to the main one. Without any, the thread does twice, and this function twice.
    if current.parent is not None or sys.getrefcount(current) > 4:
        _refuse()
    del current
    calls = [greenlet]
    tracer = greenlet.settrace(_Refusal(calls))
    try:
        return function(*arguments)
    finally:
        calls.clear()
        greenlet.settrace(tracer)
