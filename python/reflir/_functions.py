"""The process-wide table of functions, which C++ and Python share."""

from collections.abc import Callable
from typing import Any, Self, TypeVar, cast, overload

from . import _core
from ._object import Object, register_object

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


@register_object("PackedFunc")
class PackedFunc(Object, _core.Callable):
    """A function of C++ or Python. It takes positional arguments, and is called without the GIL."""

    def __new__(cls, function: Callable[..., Any]) -> Self:
        return cast(Self, function if isinstance(function, PackedFunc) else _core.wrap_function(function))

    def __init__(self, function: Callable[..., Any]) -> None:
        pass


def get_global_func(name: str) -> PackedFunc:
    """Return the function registered under this name, or raise a KeyError that suggests the nearest name."""
    return _core.get_global_func(name)


def list_global_funcs() -> list[str]:
    """Return the names of all registered functions, in alphabetical order."""
    return _core.list_global_funcs()


@overload
def register_func(name: str, function: FunctionT, *, replace: bool = False) -> FunctionT: ...
@overload
def register_func(name: str, *, replace: bool = False) -> Callable[[FunctionT], FunctionT]: ...
def register_func(name: str, function: Callable[..., Any] | None = None, *, replace: bool = False) -> Any:
    """Register a function under a name by which C++ and Python can call it. Without a function, return a decorator.

        >>> @reflir.register_func("calc.double")
        ... def double(x):
        ...     return 2 * x
        >>> reflir.get_global_func("calc.double")(21)
        42

    A name that is taken raises a ValueError, unless `replace` is set.
    """
    if not isinstance(name, str):
        raise TypeError('register_func takes a name first, as in @register_func("app.greet")')

    def register(target: FunctionT) -> FunctionT:
        _core.register_func(name, PackedFunc(target), replace)
        return target

    return register if function is None else register(function)
