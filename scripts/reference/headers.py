"""The public declarations of the headers, as libclang sees them. It needs Debian's Python, with python3-clang-16."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from clang.cindex import AccessSpecifier, Cursor, CursorKind, Index, TranslationUnit

# These bindings lack C++20's kinds of cursor, and raise an error on meeting one.
CONCEPT, *_ = map(CursorKind, [604, 153, 154])
SCOPES = {
    CursorKind.STRUCT_DECL,
    CursorKind.CLASS_DECL,
    CursorKind.CLASS_TEMPLATE,
    CursorKind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION,
    CursorKind.ENUM_DECL,
}
FUNCTIONS = {
    CursorKind.FUNCTION_DECL,
    CursorKind.FUNCTION_TEMPLATE,
    CursorKind.CXX_METHOD,
    CursorKind.CONSTRUCTOR,
    CursorKind.CONVERSION_FUNCTION,
}
_OTHERS = {
    CONCEPT,
    CursorKind.ENUM_CONSTANT_DECL,
    CursorKind.FIELD_DECL,
    CursorKind.TYPE_ALIAS_DECL,
    CursorKind.TYPE_ALIAS_TEMPLATE_DECL,
    CursorKind.TYPEDEF_DECL,
    CursorKind.USING_DECLARATION,
    CursorKind.VAR_DECL,
    CursorKind.UNEXPOSED_DECL,  # A variable template.
}
# What the macros put in every node type or beside it, or call. A registration's name holds a counter.
_GENERATED = re.compile(
    r"(k?Reflir(Self|Parent|Reflection|Key|BaseOf|Builtin|Check)|VisitAttrs|kFieldNotes|reflir_registered_\d+)$"
)


def public_headers(include: Path) -> list[str]:
    paths = (path.relative_to(include) for path in include.rglob("*.h*"))
    return sorted(str(path) for path in paths if not path.parts[1].startswith("impl"))


def members(scope: Cursor) -> Iterator[Cursor]:
    """Yield them in the order of the source, which a designated initialiser depends on."""
    for cursor in scope.get_children():
        if cursor.access_specifier == AccessSpecifier.PRIVATE or _GENERATED.match(cursor.spelling):
            continue
        if cursor.kind == CursorKind.FRIEND_DECL:
            yield from (friend for friend in members(cursor) if friend.kind in FUNCTIONS)
        elif (
            (cursor.kind in SCOPES and cursor.is_definition())
            or (cursor.kind in FUNCTIONS and cursor.semantic_parent.kind not in SCOPES - {scope.kind})
            or (cursor.kind in _OTHERS and cursor.spelling)
        ):
            yield cursor


def declarations(include: Path, flags: list[str]) -> Iterator[tuple[str, Cursor]]:
    """Yield each public macro and each public name outside a class, with its namespace."""

    def inside(scope: Cursor, prefix: str) -> Iterator[tuple[str, Cursor]]:
        for cursor in scope.get_children():
            if not cursor.location.file or not (path := Path(cursor.location.file.name)).is_relative_to(include):
                continue
            if cursor.kind == CursorKind.MACRO_DEFINITION and "impl" not in path.relative_to(include).parts:
                yield "", cursor
            elif cursor.kind == CursorKind.NAMESPACE and not re.search("detail|std", cursor.spelling):
                yield from ((f"{prefix}{cursor.spelling}::", member) for member in members(cursor))
                yield from inside(cursor, f"{prefix}{cursor.spelling}::")
            elif not prefix and not cursor.spelling:  # extern "C"
                yield from (("", member) for member in members(cursor))

    source = "\n".join(f"#include <{header}>" for header in public_headers(include))
    options = TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD | TranslationUnit.PARSE_SKIP_FUNCTION_BODIES
    unit = Index.create().parse(
        "all.cpp", ["-std=c++20", "-DREFLIR_COMPILED", f"-I{include}", *flags], [("all.cpp", source)], options
    )
    if errors := [str(message) for message in unit.diagnostics if message.severity >= message.Error]:
        sys.exit("\n".join(errors))
    return inside(unit.cursor, "")
