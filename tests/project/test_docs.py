"""The manual's links lead somewhere, and its snippets come from programs that the tests run."""

import re
import sys

import pytest

from compiling import run
from shared_data import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def squeezed(text):
    return re.sub(r"\s+", "", text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL))
    assert [target for target in targets if not (page.parent / target).exists()] == []
    assert page.name == "README.md" or f"docs/{page.name}" in PAGES[0].read_text()


def test_cpp_snippets_are_cut_from_examples():
    programs = squeezed("".join(path.read_text() for path in (ROOT / "examples").rglob("*.[ch]pp")))
    snippets = [code for page in PAGES for code in re.findall(r"```cpp\n(.*?)```", page.read_text(), re.DOTALL)]
    assert len(snippets) > 10
    assert [part for code in snippets for part in code.split("\n\n") if squeezed(part) not in programs] == []


def test_the_python_example_runs():
    assert run(sys.executable, ROOT / "examples/nodes.py") == ""
