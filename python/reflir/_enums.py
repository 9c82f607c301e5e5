"""The classes of C++'s enums."""

import enum
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar

from . import _core
from ._containers import Array


def _unpickle(enum_name: str, name: str, saved: int) -> int:
    """Return the enumerator's number of today. Pickles name this function, so it has to stay here."""
    numbers = set(_core.enumerator_numbers(enum_name, name))
    if saved in numbers:
        return saved
    if len(numbers) != 1:
        raise ValueError(f"{len(numbers)} enums named {enum_name} in the registered types have the enumerator {name}")
    return numbers.pop()


class _Enumerator(enum.IntEnum):
    def __reduce_ex__(self, protocol: object) -> tuple[Callable[[str, str, int], int], tuple[str, str, int]]:
        """A pickle holds the name, as files do. The class is made at run time, so it loads as a number."""
        return _unpickle, (type(self).__name__, self.name, int(self))


class _Enumerators(Array[int]):
    """The same node as the Array that it stands for. Each enum has a subclass."""

    members: ClassVar[dict[int, int]]

    def __getitem__(self, index: Any) -> Any:
        item = super().__getitem__(index)
        return self.members.get(item, item) if isinstance(item, int) else item

    def __reduce__(self) -> tuple[Any, tuple[Any]]:
        return Array, (list(self),)

    def __iter__(self) -> Iterator[int]:
        return (self.members.get(item, item) for item in _core.array_items(self))


def make_enum(name: str, values: Mapping[str, int]) -> type:
    """Return the class for lists of a new IntEnum. Names that Python reserves are left out."""
    allowed = {key: value for key, value in values.items() if not re.fullmatch(r"mro|_.*_", key)}
    base: Any = _Enumerator
    members = {int(member): member for member in base(name, allowed, module="reflir")}
    return type("Array", (_Enumerators,), {"members": members, "__module__": "reflir"})
