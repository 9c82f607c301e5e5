"""Enums: the classes for those of C++, and the fields of Python's own that hold one of some strings."""

import enum
import re
import types
import typing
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


def enum_shape(hint: object) -> tuple[str, ...]:
    """Spell a Literal or an Enum as the extension does. The result is empty for any other annotation."""
    if typing.get_origin(hint) is typing.Literal:
        name, values = "choice", typing.get_args(hint)
    elif isinstance(hint, enum.EnumType):
        name, values = hint.__name__, tuple(hint.__members__.values())
    else:
        return ()
    if not values or not all(isinstance(value, str) for value in values):
        raise TypeError(f"{hint!r} must list strings, since files hold those; use a StrEnum or a Literal of strings")
    return ("enum", name, *dict.fromkeys(map(str.__str__, values)))


def spelt(spellings: Mapping[str, str]) -> str:
    """Return the pairs as C++'s `SyntaxOptions::spellings` has them."""
    for value, spelling in spellings.items():
        if not re.fullmatch(r"[^\s=]+", value) or not re.fullmatch(r"\S+", spelling):
            raise ValueError(
                f"{value!r} cannot be spelt {spelling!r}: both must be one word, and the first have no '='"
            )
    return " ".join("=".join(pair) for pair in spellings.items())


def read_as_member(cls: type, name: str, hint: object) -> None:
    """If the annotation of a field is an Enum, or a union with one, make the field give its members."""
    options = typing.get_args(hint) if typing.get_origin(hint) in (typing.Union, types.UnionType) else (hint,)
    enums: list[Any] = [option for option in options if isinstance(option, enum.EnumType)]
    members = {member.value: member for one in reversed(enums) for member in one}
    if not members:
        return
    field = getattr(cls, name)

    def read(node: object) -> object:
        value = field.__get__(node)
        return members.get(value, value) if isinstance(value, str) else value

    setattr(cls, name, property(read, doc=field.__doc__))
