"""Usage: cpp_names.py INCLUDE_FOLDER [FLAG...]. Prints the public C++ and C names, with their parameters."""

import re
import sys
from pathlib import Path

from clang.cindex import Cursor, CursorKind

from headers import FUNCTIONS, SCOPES, declarations, members, public_headers


def parameter(cursor: Cursor) -> str:
    has_default = "=" in (token.spelling for token in cursor.get_tokens())
    return f"{cursor.type.spelling}{' = ...' * has_default}"


def spelling(cursor: Cursor) -> str:
    if cursor.kind in SCOPES:
        return "\n  ".join([cursor.displayname, *(spelling(part).replace("\n", "\n  ") for part in members(cursor))])
    if cursor.kind in FUNCTIONS:
        parameters = (parameter(part) for part in cursor.get_children() if part.kind == CursorKind.PARM_DECL)
        return f"{cursor.spelling}({', '.join(parameters)})"
    if cursor.kind == CursorKind.FIELD_DECL:
        return f"{cursor.spelling}: {cursor.type.spelling}"
    return f"{'#define ' * (cursor.kind == CursorKind.MACRO_DEFINITION)}{cursor.spelling}"


if __name__ == "__main__":
    include = Path(sys.argv[1]).resolve()
    names = {prefix + spelling(cursor) for prefix, cursor in declarations(include, sys.argv[2:])}
    lines = [*(f"#include <{header}>" for header in public_headers(include)), *sorted(names)]
    print(re.sub(r"\(unnamed enum at .*", "enum", "\n".join(lines)))
