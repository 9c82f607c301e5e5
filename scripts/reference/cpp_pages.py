"""The C++ reference as Markdown, with a page for each task, and the names that lack a comment."""

import json
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pages import Item, Mention, Reference, assigned
from tasks import CPP, TENSOR_CPP

# Members that mean what they do in the standard library.
_STANDARD = re.compile(
    r"operator.*|begin|end|size|empty|front|back|at|data|c_str|push_back|pop_back|insert|erase|reserve|clear|contains"
    r"|count|find|get|value"
)
_SENTENCE_ENDS = re.compile(r"(\A|[.?!]\s|\n\n|\n- )\s*\Z")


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
        comment = groups[-1][0].comment if groups else ""
        shares = entry.follows and (entry.needs_comment or not comment or comment.startswith("These "))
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


def _item(group: Sequence[Entry], owner: str = "") -> Item:
    first, names = group[0], list(dict.fromkeys(owner + entry.title for entry in group))
    node = "\n\nA node type with the key `{}` and the parent `{}`.".format(*first.node) if first.node else ""
    return Item(
        names=names,
        title=", ".join(f"`{name}`" for name in names[:4]) + " and others" * (len(names) > 4),
        code="\n".join(entry.code + "  // Protected" * entry.is_protected for entry in group),
        comment=first.comment + node,
        members=[_item(members, f"{names[0]}::") for members in _groups(first.members)],
    )


def _heading(header: str) -> str:
    """What is public but lies in `impl` comes with the header before it."""
    return "" if header.startswith("impl/") else f"## &lt;reflir/{header}&gt;\n\n"


def _rank(item: Item, header: str) -> int:
    """What a header is named after comes first, with its specialisations next, and then its options and helpers."""
    subject, name = Path(header).stem.replace("_", ""), item.names[0].lower().replace("_", "")
    if name not in (subject, f"{subject}node") and not name.startswith(f"reflir{subject}"):
        return 2
    return int(item.code.startswith("template <>"))


def unlisted(entries: Sequence[Entry]) -> list[str]:
    headers = {entry.file.removeprefix("reflir/") for entry in entries}
    missing = headers.difference(*assigned(headers, CPP + TENSOR_CPP).values())
    return [f"include/reflir/{header} is in no task of scripts/reference/tasks.py" for header in sorted(missing)]


def reference(entries: Sequence[Entry]) -> Reference:
    by_header: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        by_header[entry.file.removeprefix("reflir/")].append(entry)
    items: dict[str, list[Item]] = {}
    for page, headers in assigned(by_header, CPP + TENSOR_CPP).items():
        for header in headers:
            listed = [_item(group) for group in _groups(by_header[header])]
            listed.sort(key=lambda item: _rank(item, header))
            listed[0].heading = _heading(header)
            items.setdefault(page, []).extend(listed)
    tensor_pages = {task.page for task in TENSOR_CPP}
    tensor_names = {name for page in tensor_pages for item in items[page] for name in item.names}

    def resolve(mention: Mention) -> Iterator[str]:
        if not (found := re.fullmatch(r"(?:reflir::)?([\w:]+)(?s:[<({].*)?", mention.text)):
            return
        name, is_one_word = found[1], re.fullmatch(r"[A-Za-z][a-z]*", found[1])
        # Without backquotes, `size` is English, and so is "Match" at the start of a sentence.
        if is_one_word and not mention.is_code and (name.islower() or _SENTENCE_ENDS.search(mention.before)):
            return
        if name.islower() and re.search(rf"\b{name}\b", mention.item.code):  # A parameter.
            return
        scopes = mention.item.names[0].split("::")
        for depth in range(len(scopes), 0, -1):
            if scopes[depth - 1] != name:  # The class is meant, and not its constructor.
                yield "::".join([*scopes[:depth], name])
        # Elsewhere `Var` or `Call` is a type of the reader's, and among the attributes it is an operator.
        if not (is_one_word and name in tensor_names and mention.page not in tensor_pages - {"attributes"}):
            yield name
        if mention.is_code or not is_one_word:
            yield f"pattern::{name}"

    return Reference("cpp", items, resolve)
