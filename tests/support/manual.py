"""Reading the manual's pages and their blocks of code."""

import re
from typing import NamedTuple

from shared_data import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r'^```(\w*)(?: title="([^"]*)")?\n(.*?)^```', re.DOTALL | re.MULTILINE)


class Block(NamedTuple):
    language: str
    title: str
    text: str

    @property
    def is_program(self):
        return self.language == "cpp" and not self.title and "#include" in self.text and "int main(" in self.text


def name_of(page):
    return str(page.relative_to(ROOT)).removeprefix("docs/")


def blocks(page):
    return [Block(*match) for match in FENCE.findall(page.read_text())]


def snippets(page, language):
    return [block.text for block in blocks(page) if block.language == language]


def prose(page):
    return FENCE.sub("", page.read_text())
