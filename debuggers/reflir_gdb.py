"""Pretty printers for gdb. Load them with `source reflir_gdb.py`."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

import gdb
import gdb.printing
import gdb.xmethod

sys.path.append(str(Path(__file__).expanduser().resolve().parent))
from reflir_view import Member, Place, Type, Unreadable, Value, View, Viewer


@contextlib.contextmanager
def _or_unreadable() -> Iterator[None]:
    try:
        yield
    except (gdb.error, KeyError, OverflowError) as error:
        raise Unreadable(error) from None


def _name_of(type: Type) -> str:
    return str(type.strip_typedefs().tag)


class _GdbViewer(Viewer):
    def __init__(self) -> None:
        self.word_size = gdb.lookup_type("void").pointer().sizeof

    @_or_unreadable()
    def read(self, address: int, size: int) -> bytes:
        return bytes(gdb.selected_inferior().read_memory(address, size))

    @_or_unreadable()
    def type_named(self, name: str) -> Type:
        return gdb.lookup_type(name)

    def size_of(self, name: str) -> int:
        return int(self.type_named(name).sizeof)

    def members(self, type: Type) -> list[Member]:
        # A static member and a virtual base have no position.
        placed = (field for field in type.strip_typedefs().fields() if getattr(field, "bitpos", None) is not None)
        return [
            Member(
                _name_of(field.type) if field.is_base_class else field.name or "",
                field.bitpos // 8,
                field.type,
                field.is_base_class,
            )
            for field in placed
            if not field.artificial and not field.bitsize
        ]

    def pointee_of_local(self, function: int, variable: str) -> Type:
        block = gdb.current_progspace().block_for_pc(function) if function else None
        while block is not None and not block.is_static:
            for symbol in block:
                if symbol.name == variable:
                    return symbol.type.target()
            block = block.superblock
        raise Unreadable("no debug information")

    def place_of(self, value: Value) -> Place:
        if value.address is None:
            raise Unreadable("not in memory")
        return Place(int(value.address), value.type)

    @_or_unreadable()
    def type_of(self, value: Value) -> Type:
        type = value.type.strip_typedefs()
        return type if type.code == gdb.TYPE_CODE_STRUCT else type.target()

    def number_in(self, value: Value, *path: str) -> int:
        for name in path:
            value = value[name]
        return int(value)


class _Leaf:
    def __init__(self, view: View) -> None:
        self._view = view

    def to_string(self) -> Value:
        if self._view.text is None:
            return self._view.summary
        address, length = self._view.text
        return gdb.Value(address).cast(gdb.lookup_type("char").pointer()).lazy_string(length=length)

    def display_hint(self) -> str | None:
        return self._view.style if self._view.text is None else "string"


class _Branch(_Leaf):
    def children(self) -> Iterator[tuple[str, Value]]:
        for index in range(self._view.size):
            value: Value
            try:
                name, value = self._view.child(index)
            except Unreadable as error:
                yield "...", f"<{error}>"
                return
            if isinstance(value, Place):
                value = gdb.Value(value.address).cast(value.type.pointer()).dereference()
            if self._view.style == "map":
                yield f"{name}.key", value["key"]
                yield f"{name}.value", value["value"]
            else:
                yield name, value


class _Printers(gdb.printing.PrettyPrinter):  # type: ignore[misc]
    def __call__(self, value: Value) -> _Leaf | None:
        if (
            value.type.strip_typedefs().code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)
            and not value.is_optimized_out
        ):
            value = value.referenced_value()
        if value.type.strip_typedefs().code != gdb.TYPE_CODE_STRUCT:
            return None
        viewer = _GdbViewer()
        kind = viewer.kind_of(value.type, _name_of(value.type))
        if kind is None:
            return None
        view = viewer.view(kind, value)
        return _Branch(view) if view.size else _Leaf(view)


class _Dereference(gdb.xmethod.XMethodWorker):  # type: ignore[misc]
    """A handle's `->`, `*` and `get()`, which reach the dynamic type's members and run nothing in the process."""

    def __init__(self, method: str, declared: Type) -> None:
        self._method = method
        self._declared = declared

    def get_arg_types(self) -> None:
        return None

    def get_result_type(self, handle: Value) -> Type:
        return self(handle).type

    def __call__(self, handle: Value) -> Value:
        pointer, viewer = handle, _GdbViewer()
        for name in viewer.path_to_node(viewer.type_of(handle)):
            pointer = pointer[name]
        try:
            place = viewer.node_at(int(pointer))
            pointer = gdb.Value(place.address).cast(place.type.pointer())
        except Unreadable:  # A tensor, say, has no description.
            if viewer.kind_of(self._declared, _name_of(self._declared)) == "Object":
                pointer = pointer.cast(self._declared.pointer())
        return pointer.dereference() if self._method == "operator*" else pointer


class _Methods(gdb.xmethod.XMethodMatcher):  # type: ignore[misc]
    def match(self, type: Type, method: str) -> _Dereference | None:
        is_ours = method in ("operator->", "operator*", "get") and _name_of(type).startswith("reflir::Ref<")
        return _Dereference(method, type.template_argument(0)) if is_ours else None


gdb.xmethod.register_xmethod_matcher(None, _Methods("reflir"), replace=True)
gdb.printing.register_pretty_printer(None, _Printers("reflir"), replace=True)
