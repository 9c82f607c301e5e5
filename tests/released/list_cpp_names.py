"""Prints the public C++ and C names under an include folder. Debian's Python runs it, with python3-clang-16."""

import re
import sys
from pathlib import Path

from clang.cindex import AccessSpecifier, CursorKind, Index, TranslationUnit

INCLUDE = Path(sys.argv[1]).resolve()
HEADERS = sorted(str(path.relative_to(INCLUDE)) for path in INCLUDE.rglob("*.h*") if "detail" not in path.parts)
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
OTHERS = {
    CONCEPT,
    CursorKind.ENUM_CONSTANT_DECL,
    CursorKind.TYPE_ALIAS_DECL,
    CursorKind.TYPE_ALIAS_TEMPLATE_DECL,
    CursorKind.TYPEDEF_DECL,
    CursorKind.USING_DECLARATION,
    CursorKind.VAR_DECL,
    CursorKind.UNEXPOSED_DECL,  # A variable template.
}
# What the macros put in every node type or beside it, or call. A registration's name holds a counter.
GENERATED = re.compile(
    r"(k?Reflir(Self|Parent|Reflection|Key|BaseOf|Builtin|Check)|VisitAttrs|kFieldNotes|reflir_registered_\d+)$"
)


def parameter(cursor):
    has_default = "=" in (token.spelling for token in cursor.get_tokens())
    return cursor.type.spelling + " = ..." * has_default


def members(scope):
    """In the order of the source, which a designated initialiser depends on."""
    for cursor in scope.get_children():
        if cursor.access_specifier == AccessSpecifier.PRIVATE or GENERATED.match(cursor.spelling):
            continue
        if cursor.kind == CursorKind.FRIEND_DECL:
            yield from (line for line in members(cursor) if "(" in line)
        elif cursor.kind in SCOPES and cursor.is_definition():
            yield "\n  ".join([cursor.displayname, *(line.replace("\n", "\n  ") for line in members(cursor))])
        elif cursor.kind in FUNCTIONS and cursor.semantic_parent.kind not in SCOPES - {scope.kind}:
            parameters = (parameter(part) for part in cursor.get_children() if part.kind == CursorKind.PARM_DECL)
            yield f"{cursor.spelling}({', '.join(parameters)})"
        elif cursor.kind == CursorKind.FIELD_DECL:
            yield f"{cursor.spelling}: {cursor.type.spelling}"
        elif cursor.kind in OTHERS and cursor.spelling:
            yield cursor.spelling


def names(scope, prefix=""):
    for cursor in scope.get_children():
        if not cursor.location.file or not cursor.location.file.name.startswith(str(INCLUDE)):
            continue
        if cursor.kind == CursorKind.MACRO_DEFINITION and "detail" not in Path(cursor.location.file.name).parts:
            yield f"#define {cursor.spelling}"
        elif cursor.kind == CursorKind.NAMESPACE and not re.search("detail|std", cursor.spelling):
            yield from (f"{prefix}{cursor.spelling}::{line}" for line in members(cursor))
            yield from names(cursor, f"{prefix}{cursor.spelling}::")
        elif not prefix and not cursor.spelling:  # extern "C"
            yield from members(cursor)


includes = [f"#include <{header}>" for header in HEADERS]
flags = ["-std=c++20", f"-I{INCLUDE}", *sys.argv[2:]]
options = TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD | TranslationUnit.PARSE_SKIP_FUNCTION_BODIES
unit = Index.create().parse("all.cpp", flags, [("all.cpp", "\n".join(includes))], options)
if errors := [str(message) for message in unit.diagnostics if message.severity >= message.Error]:
    sys.exit("\n".join(errors))
print(re.sub(r"\(unnamed enum at .*", "enum", "\n".join([*includes, *sorted(set(names(unit.cursor)))])))
