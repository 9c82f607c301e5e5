"""What a debugger shows for reflir's values. It only reads memory and debug information, so a core file will do."""

from __future__ import annotations

import struct
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Union

Number = Union[bool, int, float]
# A value or a type of the debugger's own.
Value = Any
Type = Any

_KINDS = {f"reflir::{kind}": kind for kind in ("Ref", "Any", "String", "Array", "Map", "Cache", "DataType", "Object")}
# The enumerators of Builtin, Any::Kind, FieldKind and DataType::Code.
_STRING, _ARRAY, _MAP, _NDARRAY = 1, 2, 3, 4
_ANY_FORMATS = {1: "?", 2: "q", 3: "Q", 4: "d"}
_ANY_DTYPE, _ANY_OBJECT = 5, 6
_OBJECT_REF = "reflir::Ref<reflir::Object>"
_FIELD_TYPES = {1: "bool", 5: "reflir::DataType", 6: "std::string", 7: "reflir::String", 11: "reflir::Any"}
_FIELD_TYPES.update(dict.fromkeys([8, 9, 10], _OBJECT_REF))
_FIELD_NUMBERS = {2: "int", 3: "uint", 4: "float"}
_SIZED_DTYPES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_OTHER_DTYPES = {
    3: "handle",
    6: "bool",
    10: "float8_e4m3fn",
    11: "float8_e4m3fnuz",
    12: "float8_e5m2",
    13: "float8_e5m2fnuz",
    14: "float8_e8m0fnu",
    17: "float4_e2m1fn",
    254: "string",
    255: "void",
}
_FORMATS = {"bool": "?", "float16": "e", "float32": "f", "float64": "d", "complex64": "f", "complex128": "d"}
_FORMATS.update({f"int{8 << i}": code for i, code in enumerate("bhiq")})
_FORMATS.update({f"uint{8 << i}": code for i, code in enumerate("BHIQ")})


class Unreadable(Exception):
    """The memory or the debug information is not there."""


class Place(NamedTuple):
    address: int
    type: Type


class Member(NamedTuple):
    """A data member that is no bit-field, or a base, whose name is that of its type."""

    name: str
    offset: int
    type: Type
    is_base: bool


Child = tuple[str, Union[Place, Number]]


class View(NamedTuple):
    summary: str
    size: int = 0
    child: Callable[[int], Child] = lambda _: ("", 0)
    # "array", or "map" if each child has a key and a value.
    style: str | None = None
    # The address and length of a string, which the debugger quotes in place of the summary.
    text: tuple[int, int] | None = None


def dtype_name(bits: int) -> str:
    code, width, lanes = bits & 0xFF, bits >> 8 & 0xFF, bits >> 16
    name = f"{_SIZED_DTYPES[code]}{width}" if code in _SIZED_DTYPES else _OTHER_DTYPES.get(code, f"<code {code}>")
    return name if lanes == 1 else f"{name}x{lanes}"


def _unpack(code: str, data: bytes) -> Number:
    number: Number = struct.unpack_from(f"<{code}", data)[0]
    return number


def _listed(summary: str, children: Sequence[Child]) -> View:
    return View(summary, len(children), children.__getitem__)


class Viewer(ABC):
    """A subclass gives access to one debugger. Each of its methods may raise Unreadable."""

    word_size: int

    @abstractmethod
    def read(self, address: int, size: int) -> bytes: ...

    @abstractmethod
    def type_named(self, name: str) -> Type: ...

    @abstractmethod
    def size_of(self, name: str) -> int: ...

    @abstractmethod
    def members(self, type: Type) -> list[Member]: ...

    @abstractmethod
    def pointee_of_local(self, function: int, variable: str) -> Type:
        """Return the type that a local pointer of the function at this address points to."""

    @abstractmethod
    def type_of(self, value: Value) -> Type: ...

    @abstractmethod
    def place_of(self, value: Value) -> Place: ...

    @abstractmethod
    def number_in(self, value: Value, *path: str) -> int:
        """Return a member, or a member's member, as an unsigned number. The value may be in a register."""

    def kind_of(self, type: Type, name: str) -> str | None:
        """Return which view suits a class, by its name or else by its bases."""
        template = name.partition("<")[0] if name.endswith(">") else name
        if template in _KINDS:
            return _KINDS[template]
        bases = (self.kind_of(base.type, base.name) for base in self.members(type) if base.is_base)
        return next(filter(None, bases), None)

    def path_to_node(self, type: Type) -> tuple[str, ...]:
        """Return the members that lead to a handle's pointer. A Ref<T> holds an ObjectRef, which has it."""
        members = self.members(type)
        if members[0].is_base:
            return self.path_to_node(members[0].type)
        return ("node_",) if members[0].name == "node_" else ("untyped_", "node_")

    def view(self, kind: str, value: Value) -> View:
        try:
            if kind == "Ref":
                return self._object(self.number_in(value, *self.path_to_node(self.type_of(value))))
            if kind == "Any":
                return self._any(self.number_in(value, "kind_"), self.number_in(value, "bits_"))
            if kind == "Cache":
                return self._object(self._word(self.place_of(value).address) & ~3)
            if kind == "DataType":
                code, width, lanes = (self.number_in(value, name) for name in ("code_", "bits_", "lanes_"))
                return View(dtype_name(code | width << 8 | lanes << 16))
            if kind == "Object":
                place = self.place_of(value)
                view = self._object(place.address + (self._header_in(place.type) or 0))
                # Until Make has finished, the header does not know the type.
                return view if view.summary != "Object" else _listed("<no Ref owns this node>", self._fields(place))
            node = self.number_in(value, "node_", "untyped_", "node_")
            return self._object(node) if node else View('""' if kind == "String" else f"{kind} of 0")
        except Unreadable as error:
            return View(f"<{error}>")

    def node_at(self, header: int) -> Place:
        """Return the whole node, as the class of its dynamic type."""
        describe = self._word(self._word(header) + self._offset_of("reflir::TypeInfo", "describe"))
        type = self.pointee_of_local(describe, "debugger_view")
        return Place(header - (self._header_in(type) or 0), type)

    def _offset_of(self, owner: str, name: str) -> int:
        for member in self.members(self.type_named(owner)):
            if member.name == name:
                return member.offset
        raise Unreadable(f"no debug information for {owner}")

    def _fields(self, place: Place) -> list[Child]:
        """Return the data members of a class, those of its bases first, but for Object's."""
        found: list[Child] = []
        for member in self.members(place.type):
            part = Place(place.address + member.offset, member.type)
            if not member.is_base:
                found.append((member.name, part))
            elif member.name != "reflir::Object":
                found += self._fields(part)
        return found

    def _header_in(self, type: Type) -> int | None:
        """Return where a class has its Object, which other bases may precede."""
        for base in (member for member in self.members(type) if member.is_base):
            inner = 0 if base.name == "reflir::Object" else self._header_in(base.type)
            if inner is not None:
                return base.offset + inner
        return None

    def _integer(self, address: int, size: int) -> int:
        return int.from_bytes(self.read(address, size), "little")

    def _word(self, address: int) -> int:
        return self._integer(address, self.word_size)

    def _name_at(self, address: int) -> str:
        """Read a string_view. Standard libraries differ in which half is the length, but it is the smaller."""
        size, start = sorted([self._word(address), self._word(address + self.word_size)])
        if size > 4096:
            raise Unreadable("not a node")
        return ascii(self.read(start, size).decode(errors="replace"))[1:-1]

    def _items(self, owner: str, address: int, member: str, item_size: int) -> range:
        """Return the addresses in a vector, which starts with its two ends."""
        ends = address + self._offset_of(owner, member)
        first, last = self._word(ends), self._word(ends + self.word_size)
        if last - first > 1 << 40:
            raise Unreadable("not a node")
        return range(first, last, item_size)

    def _any(self, kind: int, bits: int) -> View:
        if kind in _ANY_FORMATS:
            return View(str(_unpack(_ANY_FORMATS[kind], bits.to_bytes(8, "little"))).lower())
        if kind == _ANY_DTYPE:
            return View(dtype_name(bits))
        return self._object(bits) if kind in (0, _ANY_OBJECT) else View("<not an Any>")

    def _object(self, address: int) -> View:
        if address == 0:
            return View("null")
        info = self._word(address)
        key = self._name_at(info + self._offset_of("reflir::TypeInfo", "key"))
        builtin = self._integer(info + self._offset_of("reflir::TypeInfo", "builtin"), 1)
        after_header = address + self.size_of("reflir::Object")
        if builtin == _STRING:
            return View(key, text=(after_header + self.word_size, self._word(after_header) - 1))
        if builtin == _ARRAY:
            return self._container("Array", address, "items", "reflir::Any")
        if builtin == _MAP:
            return self._container("Map", address, "entries_", "reflir::MapNode::Entry")
        if builtin == _NDARRAY:
            return self._tensor(address)
        try:
            return _listed(key, self._fields(self.node_at(address)))
        except Unreadable:
            return self._from_field_table(key, address, info)

    def _container(self, kind: str, address: int, member: str, item: str) -> View:
        items = self._items(f"reflir::{kind}Node", address, member, self.size_of(item))
        type = self.type_named(item)
        return View(f"{kind} of {len(items)}", len(items), lambda i: (f"[{i}]", Place(items[i], type)), kind.lower())

    def _tensor(self, address: int) -> View:
        node = "reflir::NDArrayNode"
        shape = [self._integer(size, 8) for size in self._items(node, address, "shape_", 8)]
        bits = self._integer(address + self._offset_of(node, "dtype_"), 4)
        size, data, late = (self._word(address + self._offset_of(node, name)) for name in ("size_", "memory_", "late_"))
        summary = f"{dtype_name(bits)}{shape}"
        if late and not data:
            data = self._word(late + self._offset_of("reflir::detail::LateElements", "written_"))
        if not data:
            return View(f"{summary} <not read yet>" if size else summary)
        # Lanes, and the halves of a complex number, are listed one by one.
        dtype, width = dtype_name(bits & 0xFFFF | 1 << 16), ((bits >> 8 & 0xFF) + 7) // 8
        parts = 2 if dtype.startswith("complex") else 1
        step = width // parts
        return View(
            summary,
            size * (bits >> 16) * parts,
            lambda i: (f"[{i}]", self._element(dtype, data + i * step, step)),
            "array",
        )

    def _element(self, dtype: str, address: int, size: int) -> Place | Number:
        """Return the bits of one whose format has no C type."""
        if dtype == "string":
            return Place(address, self.type_named("reflir::String"))
        if dtype == "float32":
            return Place(address, self.type_named("float"))
        if dtype == "bfloat16":
            return _unpack("f", b"\0\0" + self.read(address, 2))
        if dtype in _FORMATS:
            return _unpack(_FORMATS[dtype], self.read(address, size))
        return self._integer(address, size)

    def _from_field_table(self, key: str, address: int, info: int) -> View:
        """For a type that Python declares, or whose module has no debug information."""
        table = self._word(info + self._offset_of("reflir::TypeInfo", "fields"))
        if not table:
            return View(key if key == "Object" else f"{key} <no debug information>")
        fields = []
        for field in self._items("reflir::FieldTable", table, "fields_", self.size_of("reflir::FieldInfo")):
            offset, type = (
                self._word(field + self._offset_of("reflir::FieldInfo", name)) for name in ("offset", "type")
            )
            kind = self._integer(type + self._offset_of("reflir::FieldType", "kind"), 1)
            size = self._integer(type + self._offset_of("reflir::FieldType", "size"), 4)
            if kind in _FIELD_NUMBERS:
                value = self._element(f"{_FIELD_NUMBERS[kind]}{8 * size}", address + offset, size)
            elif kind in _FIELD_TYPES:
                value = Place(address + offset, self.type_named(_FIELD_TYPES[kind]))
            else:
                key = key if key.endswith(">") else f"{key} <some fields need debug information>"
                continue
            fields.append((self._name_at(field + self._offset_of("reflir::FieldInfo", "name")), value))
        return _listed(key, fields)
