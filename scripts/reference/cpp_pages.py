"""The C++ reference as Markdown, with a page for each layer, and the names that lack a comment."""

import json
import re
import subprocess
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

LAYERS = {
    "core": "Core",
    "reflect": "Reflection",
    "source": "Spans, syntax and diagnostics",
    "algo": "Algorithms",
    "serial": "Files",
    "analysis": "Analyses",
    "rewrite": "Patterns and rewriting",
    "text": "Text",
    "egraph": "Equality saturation",
    "flow": "SSA and control flow",
    "llvm": "LLVM IR",
    "pass": "Passes",
    "abi": "Plugins and the C API",
    "ir": "The tensor IR",
    "ops": "Operators' attributes",
    "transform": "Passes on models",
    "eval": "The evaluator",
    "formats": "Model formats",
    "graph": "Reflector",
    "backend": "Back ends",
    "compat": "TVM's spelling",
}
# By the name of a file, or of a folder of `impl`.
_LAYERS_OF_FILES = {
    "fwd": "core",
    "version": "core",
    "dump": "algo",
    "c_api": "abi",
    "plugin": "abi",
    "node": "core",
    "rules": "rewrite",
}
# Members that mean what they do in the standard library.
_STANDARD = re.compile(
    r"operator.*|begin|end|size|empty|front|back|at|data|c_str|push_back|pop_back|insert|erase|reserve|clear|contains"
    r"|count|find|get|value"
)


@dataclass
class Entry:
    """One declaration, as cpp_entries.py prints it."""

    namespace: str
    name: str
    kind: str
    file: str
    line: int
    follows: bool  # Another declaration, with no empty line between.
    is_member: bool
    is_protected: bool
    code: str
    node: list[str] | None  # The key and the parent.
    comment: str
    members: list["Entry"]

    @property
    def title(self) -> str:
        return self.namespace.removeprefix("reflir::") + self.name

    @property
    def needs_comment(self) -> bool:
        is_plain = self.kind in ("constructor", "other") or not self.name or _STANDARD.fullmatch(self.name)
        return not (self.is_member and (is_plain or re.search(r"\boverride\b", self.code)))


def read_entries(include: Path, flags: Sequence[str]) -> list[Entry]:
    def make(fields: dict[str, Any]) -> Entry:
        return Entry(**{**fields, "file": str(Path(fields["file"]).relative_to(include))})

    command = ["/usr/bin/python3", "-B", str(Path(__file__).with_name("cpp_entries.py")), str(include), *flags]
    entries: list[Entry] = json.loads(subprocess.check_output(command), object_hook=make)
    return sorted(entries, key=lambda entry: (entry.file, entry.line))


def describe_aliases(entries: Sequence[Entry], operators: Mapping[str, Sequence[str]]) -> None:
    """Give a comment to the names that only stand for something else. `operators` is by their attributes' type."""
    for entry in (entry for entry in entries if not entry.comment):
        if handle := re.fullmatch(r"using \w+ = Ref<(\w+)>;", entry.code):
            entry.comment = f"A handle to a `{handle[1]}`."
        elif re.fullmatch(r"using [\w:]+;", entry.code) and not entry.follows:
            entry.comment = "The same as what each names."
        elif entry.name in operators:
            entry.comment = f"The attributes of ONNX's {', '.join(f'`{name}`' for name in operators[entry.name])}."


def _groups(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Return the declarations that share a comment. A type stands alone."""
    groups: list[list[Entry]] = []
    for entry in entries:
        before = groups[-1][-1] if groups else None
        is_next = before and before.file == entry.file and "type" not in (before.kind, entry.kind)
        is_overload = before and entry.title == before.title and entry.kind == "function"
        shares = groups and entry.follows and (entry.needs_comment or not groups[-1][0].comment)
        if is_next and not entry.comment and (is_overload or shares):
            groups[-1].append(entry)
        else:
            groups.append([entry])
    return groups


def undocumented(entries: Sequence[Entry], owner: str = "") -> Iterator[str]:
    covered = {entry.title for group in _groups(entries) if group[0].comment for entry in group}
    for entry in entries:
        if entry.needs_comment and entry.title not in covered:
            yield f"include/{entry.file}:{entry.line}: {owner}{entry.title} has no /// comment"
        # A specialisation's members are described by its template.
        if not re.search(rf"\b(struct|class) {re.escape(entry.name)}<", entry.code):
            yield from undocumented(entry.members, f"{entry.title}::")


def _prose(comment: str) -> str:
    """Comments write `Ref<T>` without backquotes, and indent an example."""

    def convert(paragraph: str) -> str:
        if paragraph.startswith("    "):
            return f"```cpp\n{textwrap.dedent(paragraph)}\n```"
        parts = re.split("(`[^`]*`)", paragraph)
        return "".join(
            part if part.startswith("`") else re.sub(r"([*_\[])", r"\\\1", part).replace("<", "&lt;") for part in parts
        )

    return "\n\n".join(map(convert, comment.split("\n\n")))


def _group(group: Sequence[Entry]) -> str:
    first = group[0]
    code = "\n".join(entry.code + "  // Protected" * entry.is_protected for entry in group)
    text = f"```cpp\n{code}\n```\n\n{_prose(first.comment)}\n\n"
    if first.node:
        text += f"A node type with the key `{first.node[0]}` and the parent `{first.node[1]}`.\n\n"
    if first.members:
        text += f'<div class="members" markdown>\n\n{"".join(map(_group, _groups(first.members)))}</div>\n\n'
    return text


def pages(entries: Sequence[Entry]) -> dict[str, str]:
    """Return each layer's page."""
    headers: dict[str, dict[str, list[Entry]]] = {layer: defaultdict(list) for layer in LAYERS}
    for entry in entries:
        parts = Path(entry.file).parts
        layer = parts[2] if parts[1] == "impl" else Path(parts[1]).stem
        headers[_LAYERS_OF_FILES.get(layer, layer)][entry.file].append(entry)
    texts = {}
    for layer, title in LAYERS.items():
        text = f"# {title}\n\n"
        # What is public but lies in `impl` comes with the others.
        for header, declared in sorted(headers[layer].items(), key=lambda item: "/impl/" in item[0]):
            heading = "With any of these" if "/impl/" in header else f"&lt;{header}&gt;"
            text += "" if f"## {heading}\n" in text else f"## {heading}\n\n"
            last = ""
            for group in _groups(declared):
                names = list(dict.fromkeys(entry.title for entry in group))
                listed = ", ".join(f"`{name}`" for name in names[:4]) + " and others" * (len(names) > 4)
                text += f"### {listed}\n\n" * (listed != last) + _group(group)
                last = listed
        texts[layer] = text
    return texts
