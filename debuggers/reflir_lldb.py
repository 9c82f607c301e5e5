"""Data formatters for LLDB 16 or later. Load them with `command script import reflir_lldb.py`."""

from __future__ import annotations

import struct

import lldb

from reflir_view import Member, Number, Place, Type, Unreadable, Value, View, Viewer

_LONGEST_TEXT = 1024
_DEEPEST = 12


def _name_of(type: Type) -> str:
    return str(type.GetCanonicalType().GetUnqualifiedType().GetName())


class _LldbViewer(Viewer):
    def __init__(self, target: Value) -> None:
        self._target = target
        self.word_size = target.GetAddressByteSize()

    def read(self, address: int, size: int) -> bytes:
        data = self._target.ReadMemory(self._target.ResolveLoadAddress(address), size, lldb.SBError()) if size else b""
        if data is None or len(data) != size:
            raise Unreadable(f"cannot read memory at {address:#x}")
        return bytes(data)

    def type_named(self, name: str) -> Type:
        for type in self._target.FindTypes(name):
            if type.IsTypeComplete():
                return type
        raise Unreadable(f"no debug information for {name}")

    def size_of(self, name: str) -> int:
        return int(self.type_named(name).GetByteSize())

    def members(self, type: Type) -> list[Member]:
        type = type.GetCanonicalType()
        bases = [Member(_name_of(base.GetType()), base.GetOffsetInBytes(), base.GetType(), True) for base in type.bases]
        fields = (field for field in type.fields if not field.IsBitfield())
        return bases + [
            Member(field.GetName() or "", field.GetOffsetInBytes(), field.GetType(), False) for field in fields
        ]

    def pointee_of_local(self, function: int, variable: str) -> Type:
        block = self._target.ResolveLoadAddress(function).GetFunction().GetBlock()
        for local in block.GetVariables(self._target, False, True, False):
            if local.GetName() == variable:
                return local.GetType().GetPointeeType().GetCanonicalType()
        raise Unreadable("no debug information")

    def place_of(self, value: Value) -> Place:
        if value.GetLoadAddress() == lldb.LLDB_INVALID_ADDRESS:
            raise Unreadable("not in memory")
        return Place(value.GetLoadAddress(), value.GetType())

    def type_of(self, value: Value) -> Type:
        return value.GetType().GetDereferencedType()

    def number_in(self, value: Value, *path: str) -> int:
        for name in path:
            value = value.GetNonSyntheticValue().GetChildMemberWithName(name)
        error = lldb.SBError()
        number = value.GetValueAsUnsigned(error)
        if error.Fail():
            raise Unreadable("not available")
        return int(number)

    def named(self, parent: Value, name: str, child: Place | Number) -> Value:
        if isinstance(child, Place):
            return parent.CreateValueFromAddress(name, child.address, child.type)
        if isinstance(child, (bool, float)):
            code, basic = ("?", lldb.eBasicTypeBool) if isinstance(child, bool) else ("d", lldb.eBasicTypeDouble)
        else:
            code, basic = ("q", lldb.eBasicTypeLongLong) if child < 0 else ("Q", lldb.eBasicTypeUnsignedLongLong)
        data = lldb.SBData()
        data.SetDataWithOwnership(lldb.SBError(), struct.pack(f"<{code}", child), lldb.eByteOrderLittle, self.word_size)
        return parent.CreateValueFromData(name, data, self._target.GetBasicType(basic))


def _view_of(value: Value) -> View:
    value = value.GetNonSyntheticValue()
    if value.GetType().IsPointerType() and value.GetValueAsUnsigned() == 0:
        return View("null")
    if value.GetType().IsPointerType() or value.GetType().IsReferenceType():
        value = value.Dereference().GetNonSyntheticValue()
    viewer = _LldbViewer(value.GetTarget())
    kind = viewer.kind_of(value.GetType(), _name_of(value.GetType()))
    return viewer.view(kind, value) if kind else View("")


def is_ours(type: Type, _: object) -> bool:
    return _LldbViewer(lldb.SBTarget()).kind_of(type, _name_of(type)) is not None


def summary(value: Value, _: object) -> str:
    view = _view_of(value)
    if view.text is None:
        return view.summary
    address, length = view.text
    try:
        data = _LldbViewer(value.GetTarget()).read(address, min(length, _LONGEST_TEXT))
    except Unreadable as error:
        return f"<{error}>"
    text = data.replace(b"\\", b"\\\\").replace(b'"', b'\\"').decode(errors="backslashreplace")
    shown = "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
    return f'"{shown}"' + "..." * (length > _LONGEST_TEXT)


class Children:
    def __init__(self, value: Value, _: object) -> None:
        self._value = value
        self._view = View("")

    def update(self) -> bool:
        self._view = _view_of(self._value)
        return False

    def num_children(self, most: int) -> int:
        return min(self._view.size, most)

    def get_child_index(self, name: str) -> int:
        if self._view.style:
            return int(name[1:-1]) if name[1:-1].isdigit() else -1
        return next((i for i in range(self._view.size) if self._view.child(i)[0] == name), -1)

    def get_child_at_index(self, index: int) -> Value:
        try:
            return _LldbViewer(self._value.GetTarget()).named(self._value, *self._view.child(index))
        except Unreadable:
            return None


def __lldb_init_module(debugger: Value, _: object) -> None:
    ours = f"--category reflir --recognizer-function {__name__}.is_ours"
    debugger.HandleCommand(f"type summary add --expand --hide-empty --python-function {__name__}.summary {ours}")
    debugger.HandleCommand(f"type synthetic add --python-class {__name__}.Children {ours}")
    debugger.HandleCommand("type category enable reflir")
    # Without a limit, LLDB would recurse as deep as the graph is.
    depth = debugger.GetInternalVariableValue("target.max-children-depth", debugger.GetInstanceName())
    if int(depth.GetStringAtIndex(0)) >= 2**32 - 1:
        debugger.HandleCommand(f"settings set target.max-children-depth {_DEEPEST}")
