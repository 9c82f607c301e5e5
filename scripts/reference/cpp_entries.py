"""Usage: cpp_entries.py INCLUDE_FOLDER [FLAG...]. Prints each public declaration and its `///` comment, as JSON."""

import functools
import json
import re
import sys
import textwrap
from pathlib import Path
from typing import Any

from clang.cindex import AccessSpecifier, Cursor, CursorKind

from headers import FUNCTIONS, SCOPES, declarations, members

TOKEN = re.compile(rb'//.*|/\*.*?\*/|"(?:\\.|[^"\\])*"|\'(?:\\.|[^\'\\])\'|\brequires *(?:\([^()]*\) *)?\{|::|\S')
# What a caller need not know.
NOISE = re.compile(
    r"\[\[(nodiscard|maybe_unused)\]\] "
    r"|\b(inline|REFLIR_(API|TENSOR_API|LAZY|INLINE|NOINLINE|COLD|LOCAL|USED|SHARED_TYPE|MAY_ALIAS))\s+"
    r"|template <class = void>\s+| *//.*"
)
# A line above a declaration that belongs to it, though libclang may start the declaration later.
PREAMBLE = re.compile(rb"\s*(template <.*>|requires\b.*|// NOLINT.*|REFLIR_\w+)\s*$")
# Public to the compiler, but not promised: see "What is public" in docs/design/architecture.md.
INTERNAL = re.compile(
    r"(\w+::)?Detach|REFLIR_SITE|ReflirSanitizerProbe|ControlFlow::erased|OpRegistration::Finish|Lexicon::kReflir\w+"
    r"|FieldInfo::(scope_bit|covered_by|stated_bit|is_arguments|partner)|FieldTable::compares_plainly"
    r"|TypeInfo::size_class|FieldType::(Contents|Entries)|Lowerer::failures_"
)
# A public signature names helpers that a caller never spells. Each is replaced in turn, as the standard does it.
_DETAIL = r"(?:::reflir::)?detail::[\w:]+(?:<(?:[^<>]|<[^<>]*>)*>(?:::\w+)?)?"
WITHOUT_DETAIL = [
    (r"\n\s*requires(?:\((?s:(?!\)\n).)*?detail::(?s:.*?)\)| .*detail::.*)(?=\n)", "\n  requires /* unspecified */"),
    (rf"public {_DETAIL}, | : public {_DETAIL}$", ""),
    (rf"(template <|, )(?:{_DETAIL}|std::convertible_to<{_DETAIL}>) (?=[A-Z]\w*[,>])", r"\1/* constrained */ class "),
    (r"detail::PatternValue<T>", "/* T, or Ref<T> for a node type */"),
    (rf",\s*[^,(]*{_DETAIL}>? \w+ = (\{{\}}|nullptr)(?=\))", ""),
    (r"const detail::TypedHandle&", "const /* any Ref */&"),
    (r"constexpr const detail::RegionKind\*", "constexpr auto"),
    (_DETAIL, "/* unspecified */"),
]
END_OF_DECLARATION = re.compile(rb"[;},)]\s*(//.*)?$|^#define")


@functools.cache
def source_of(path: str) -> bytes:
    return Path(path).read_bytes()


def head_of(cursor: Cursor, source: bytes, start: int) -> bytes:
    """Return a declaration up to its body. A variable keeps a short initialiser."""
    end = cursor.extent.end.offset
    if cursor.kind == CursorKind.MACRO_DEFINITION:
        return bytes(re.findall(rb"#define \w+(?:\([^)]*\))?", source[start:])[0])
    if cursor.kind == CursorKind.ENUM_CONSTANT_DECL:
        return source[start:end] + b","
    if cursor.kind not in FUNCTIONS | SCOPES:
        text = source[start : source.index(b";", end)]
        return (text if text.count(b"\n") < 4 else re.split(rb" =|\{", text)[0]) + b";"
    depth, ends = 0, (b"{", b";", b":") if cursor.kind in FUNCTIONS else (b"{", b";")
    for token in TOKEN.finditer(source, cursor.location.offset):
        if depth == 0 and token[0] in ends:
            return re.sub(rb"//.*", b"", source[start : token.start()]).rstrip() + b";" * (cursor.kind in FUNCTIONS)
        depth += token[0].endswith((b"(", b"{")) - (token[0] in (b")", b"}"))
    raise ValueError(f"{cursor.spelling} has no end")


def kind_of(cursor: Cursor) -> str:
    if cursor.kind not in FUNCTIONS:
        return "type" if cursor.kind in SCOPES else "other"
    return "constructor" if cursor.spelling.partition("<")[0] == cursor.semantic_parent.spelling else "function"


def is_public(cursor: Cursor) -> bool:
    """Leave out what only spells a name again, or lies outside `detail` for a technical reason."""
    if cursor.kind == CursorKind.MACRO_DEFINITION:
        return not (
            cursor.spelling.startswith(("REFLIR_DETAIL_", "REFLIR_TVM_")) or INTERNAL.fullmatch(cursor.spelling)
        )
    owner = cursor.semantic_parent
    if INTERNAL.fullmatch(f"{owner.spelling}::" * (owner.kind in SCOPES) + cursor.spelling):
        return False
    if cursor.kind == CursorKind.TYPEDEF_DECL:  # C's `typedef struct Name {...} Name`
        return not any(child.kind in SCOPES and child.is_definition() for child in cursor.get_children())
    parameters = [part for part in cursor.get_children() if part.kind == CursorKind.PARM_DECL]
    if parameters and re.match(r"(const )?detail::(Adopt|Site)", parameters[0].type.spelling):
        return False
    if owner.spelling == "FieldOptions":  # Its `region` is set to one of two public constants.
        return True
    if cursor.kind == CursorKind.FIELD_DECL and owner.spelling in ("TypeInfo", "FieldType"):
        return not re.search(r"detail::|\(\*\)|atomic<", cursor.type.spelling)
    if owner.kind in SCOPES and re.search(r"detail::(Search|RegionKind|UndoLog|Registration)\b", cursor.type.spelling):
        return False
    if cursor.kind == CursorKind.FIELD_DECL and "detail::" in cursor.type.spelling:
        return False
    is_deduction_guide = cursor.spelling.startswith("<")
    return not is_deduction_guide and owner.spelling != "detail" and "reflir_" not in cursor.spelling


def inherited(scope: Cursor) -> list[Cursor]:
    """Return the methods that Ref has from its base in `detail`. Those of other such bases are internal."""
    bases = (child for child in scope.get_children() if child.kind == CursorKind.CXX_BASE_SPECIFIER)
    return [
        member
        for base in bases
        if base.type.spelling == "detail::TypedHandle"
        for member in members(base.get_definition())
        if kind_of(member) == "function" and member.access_specifier == AccessSpecifier.PUBLIC
    ]


def code_of(cursor: Cursor, source: bytes, start: int) -> str:
    code = NOISE.sub("", textwrap.dedent(head_of(cursor, source, start).decode())).strip()
    if cursor.kind in FUNCTIONS:  # Without the noise, further lines are no longer aligned.
        code = re.sub(r"\n {5,}", "\n    ", code)
    else:
        code = re.sub(r" = [^;\n]*detail::[^;]*;$", " = /* unspecified */;", code)
    for pattern, replacement in WITHOUT_DETAIL:
        code = re.sub(pattern, replacement, code)
    return code


def entry(cursor: Cursor, namespace: str = "", is_member: bool = False) -> dict[str, Any]:
    source = source_of(cursor.location.file.name)
    start, end = cursor.extent.start.offset, cursor.extent.end.offset
    *above, before = source[:start].split(b"\n")
    comment: list[bytes] = []
    # Enumerators and small classes may share a line with what holds them.
    starts_line = not re.search(rb"[{;,]", before)
    if starts_line:
        start -= len(before)
        while PREAMBLE.match(above[-1]):
            start -= len(above.pop()) + 1
        while re.match(rb"\s*(///(?!<)|// NOLINT)", above[-1]):
            comment.insert(0, above.pop())
    comment += re.findall(rb"///<.*", source[end:].partition(b"\n")[0])
    key = re.search(
        rb'REFLIR_DECLARE_NODE\(%s, "(.*?)", (\w+)' % re.escape(cursor.spelling.encode()), source[start:end]
    )
    return {
        "namespace": namespace,
        "name": "" if "(unnamed" in cursor.spelling else re.sub(r"(?<=\w)<\w.*>$", "", cursor.spelling),
        "kind": kind_of(cursor),
        "file": cursor.location.file.name,
        "line": cursor.location.line,
        "follows": not starts_line or END_OF_DECLARATION.search(above[-1]) is not None,
        "is_member": is_member,
        "is_protected": cursor.access_specifier == AccessSpecifier.PROTECTED,
        "code": code_of(cursor, source, start),
        "node": [part.decode() for part in key.groups()] if key else None,
        "comment": "\n".join(re.sub(r"\s*///<? ?", "", line.decode(), count=1) for line in comment if b"///" in line),
        "members": [
            entry(member, is_member=True) for member in [*members(cursor), *inherited(cursor)] if is_public(member)
        ]
        if cursor.kind in SCOPES
        else [],
    }


if __name__ == "__main__":
    found = declarations(Path(sys.argv[1]).resolve(), sys.argv[2:])
    json.dump([entry(cursor, namespace) for namespace, cursor in found if is_public(cursor)], sys.stdout)
