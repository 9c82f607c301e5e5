"""Array and Map, as an immutable sequence and an immutable mapping."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self, TypeVar, cast, overload

from . import _core
from ._object import Object, register_object

T_co = TypeVar("T_co", covariant=True)
K = TypeVar("K")


@register_object("Array")
class Array(Object, Sequence[T_co]):
    """An immutable sequence, which a list or a tuple becomes when it is stored in a node.

    It compares equal to an Array, a list or a tuple with the same items.
    """

    def __new__(cls, items: Iterable[T_co] = ()) -> Self:
        return cast(Self, _core.convert(tuple(items)))

    def __init__(self, items: Iterable[T_co] = ()) -> None:
        pass

    def __len__(self) -> int:
        return _core.array_size(self)

    @overload
    def __getitem__(self, index: int) -> T_co: ...
    @overload
    def __getitem__(self, index: slice) -> "Array[T_co]": ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return Array(_core.array_item(self, i) for i in range(len(self))[index])
        return _core.array_item(self, index)

    def __iter__(self) -> Iterator[T_co]:
        return iter(_core.array_items(self))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Array | list | tuple):
            return NotImplemented
        return self.same_as(other) or list(self) == list(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(tuple(self))


@register_object("Map")
class Map(Object, Mapping[K, T_co]):
    """An immutable mapping, which a dict becomes when it is stored in a node.

    It keeps the order of insertion. A key that is a node is looked up by identity.
    """

    def __new__(cls, entries: Mapping[K, T_co] | Iterable[tuple[K, T_co]] = ()) -> Self:
        return cast(Self, _core.convert(dict(entries)))

    def __init__(self, entries: Mapping[K, T_co] | Iterable[tuple[K, T_co]] = ()) -> None:
        pass

    def __len__(self) -> int:
        return _core.map_size(self)

    def __getitem__(self, key: K) -> T_co:
        try:
            return cast(T_co, _core.map_item(self, key))
        except (TypeError, ValueError, OverflowError):  # No Map can hold such a key.
            raise KeyError(key) from None

    def __iter__(self) -> Iterator[K]:
        return iter(_core.map_keys(self))

    def __eq__(self, other: object) -> bool:
        return self.same_as(other) or Mapping.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other
