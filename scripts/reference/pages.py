"""Lays out the entries of either language as Markdown pages, and links the names that their comments mention."""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from typing import NamedTuple

from tasks import Task

# A run of indented lines after an empty line, or one after a colon.
_EXAMPLE = re.compile(r"(?:\A|(?<=\n\n)|(?<=:\n))( {4}.*(?:\n+ {4}.*)*)")
_CODE_OR_WORD = re.compile(r"(`[^`]*`|\bdocs/[\w/-]+\.md|\b[A-Za-z]\w*(?:::\w+)*)")


@dataclass
class Item:
    """Declarations that share a comment. `names` are qualified, and the first is the anchor."""

    names: list[str]
    title: str
    code: str
    comment: str
    members: list["Item"] = field(default_factory=list)
    heading: str = ""
    """Markdown that starts a section of the page before this item."""


class Mention(NamedTuple):
    """Text in a comment that may be a name."""

    text: str
    is_code: bool
    before: str
    item: Item
    page: str


# Gives the qualified names that a mention may stand for, likeliest first.
Resolver = Callable[[Mention], Iterable[str]]


def assigned(names: Iterable[str], tasks: Sequence[Task]) -> dict[str, list[str]]:
    """Return the headers or names of each page, in order. One that no task lists is left out."""
    patterns = [(task.page, pattern) for task in tasks for pattern in task.contents.split()]
    spelt_out, left = {pattern for _, pattern in patterns}, list(names)
    pages: dict[str, list[str]] = {task.page: [] for task in tasks}
    for page, pattern in patterns:
        found = [name for name in left if name == pattern or (name not in spelt_out and fnmatch(name, pattern))]
        pages[page] += found
        left = [name for name in left if name not in found]
    return pages


def _flattened(items: Iterable[Item]) -> Iterator[Item]:
    for item in items:
        yield item
        yield from _flattened(item.members)


class Reference:
    """The pages of one language."""

    def __init__(self, language: str, items: dict[str, list[Item]], resolve: Resolver) -> None:
        self._language, self._items, self._resolve = language, items, resolve
        self._anchors: dict[int, str] = {}
        self.links: dict[str, str] = {}
        """The page and the anchor of each name."""
        for page, listed in items.items():
            taken: set[str] = set()
            for item in _flattened(listed):
                anchor = re.sub(r"[^\w.]+", "-", item.names[0].replace("::", ".")).strip("-.")
                while anchor in taken:
                    anchor += "_"
                taken.add(anchor)
                self._anchors[id(item)] = anchor
                for name in item.names:
                    self.links.setdefault(name, f"{page}.md#{anchor}")

    def _linked(self, text: str, item: Item, page: str) -> str:
        """Comments write `Ref<T>` without backquotes too, so all but their code and their lists is escaped."""
        result = ""
        for i, part in enumerate(_CODE_OR_WORD.split(text)):
            shown = part if part.startswith("`") else re.sub(r"([*_\[])", r"\\\1", part).replace("<", "&lt;")
            mention = Mention(part.strip("`"), part.startswith("`"), result, item, page)
            name = next((name for name in self._resolve(mention) if name in self.links), None) if i % 2 else None
            if i % 2 and part.startswith("docs/"):
                shown = f"[{shown}](../../{part.removeprefix('docs/')})"
            result += shown if name is None or name in item.names else f"[{shown}]({self.links[name]})"
        # Python-Markdown needs an empty line before a list.
        return re.sub(r"(?m)^(?!- |  )(.+)\n- ", r"\1\n\n- ", result)

    def _comment(self, item: Item, page: str) -> str:
        def example(code: str) -> str:
            return f"```{'pycon' if '>>> ' in code else self._language}\n{textwrap.dedent(code)}\n```"

        parts = enumerate(_EXAMPLE.split(item.comment))
        return "\n\n".join(example(part) if i % 2 else self._linked(part.strip(), item, page) for i, part in parts)

    def _entry(self, item: Item, page: str, anchor: str) -> str:
        text = f"```{{.{self._language} .declaration{anchor}}}\n{item.code}\n```\n\n{self._comment(item, page)}\n\n"
        members = "".join(self._entry(member, page, f" #{self._anchors[id(member)]}") for member in item.members)
        return text + (f'<div class="members" markdown>\n\n{members}</div>\n\n' if members else "")

    def page(self, task: Task) -> str:
        text, last, level = "", "", "##"
        for item in self._items[task.page]:
            anchor, level = self._anchors[id(item)], "###" if item.heading else level
            if item.title == last and not item.heading:  # Overloads with comments of their own.
                text += self._entry(item, task.page, f" #{anchor}")
            else:
                text += f"{item.heading}{level} {item.title} {{#{anchor}}}\n\n{self._entry(item, task.page, '')}"
            last = item.title
        note = " The examples use [a small language](../python.md#the-language-of-the-examples)." * (">>> " in text)
        return f"# {task.title}\n\n{task.summary}{note}\n\n{text}"
