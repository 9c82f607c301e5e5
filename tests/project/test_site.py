"""The site builds, and refuses a broken link, a page outside the navigation, or a public name without a comment."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from compiling import need
from shared_data import ROOT

pytestmark = pytest.mark.slow


def build(root, output):
    need("clang-16")
    command = [sys.executable, "-B", root / "scripts/reference/build_site.py", "--into", output]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def build_with(additions, folder):
    """Build a copy of the project, in which these files have more text at their ends."""
    shutil.copytree(ROOT, folder / "copy", ignore=shutil.ignore_patterns(".*", "build", "dist", "*.so"))
    for name, text in additions.items():
        with (folder / "copy" / name).open("a") as file:
            file.write(f"\n{text}\n")
    return build(folder / "copy", folder)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    result = build(ROOT, folder := tmp_path_factory.mktemp("site"))
    assert result.returncode == 0, result.stdout
    return folder / "site"


def test_the_site_has_the_manual_and_both_references(site):
    found = {entry["location"] for entry in json.loads((site / "search.json").read_text())["items"]}
    assert {"reference/cpp/nodes.html#Downcast", "reference/python/visiting.html#reflir.structural_equal"} <= found
    assert "MlirOptMain" in (site / "guides/coming-from-mlir.html").read_text()
    assert "REFLIR_REGISTER_NODES" in (site / "source/examples/calc.cpp.html").read_text()
    assert 'text.html#reflir.ParseError"' in (site / "reference/python/rules.html").read_text()
    assert 'cpp/reflection.html#FieldOptions"' in (site / "reference/python/nodes.html").read_text()


def test_the_reference_has_no_internal_name(site):
    internal = re.compile(r"detail::|REFLIR_DETAIL|REFLIR_SITE|Detach|SanitizerProbe|mutable std::|scope_bit|\b_core\b")
    pages = [*site.glob("reference/cpp/*.html"), *site.glob("reference/python/*.html")]
    assert len(pages) > 30
    assert [word for page in pages for word in internal.findall(re.sub("<.*?>", "", page.read_text()))] == []


def test_how_a_comment_and_a_titled_block_are_shown(tmp_path):
    comment = "/// Match is a verb. It calls Match and `EGraph::Add`:\n///\n///     int a;\n///\n///     int b;"
    additions = {
        "include/reflir/fwd.hpp": f"namespace reflir {{\n{comment}\nvoid Shown();\n}}",
        "docs/guides/text.md": '```cpp title="titled.hpp (continued)"\nint c;\n```',
    }
    result = build_with(additions, tmp_path)
    assert result.returncode == 0, result.stdout
    entry = (tmp_path / "site/reference/cpp/nodes.html").read_text().partition("Match is a verb")[2]
    prose, code = re.match(r"(?s)(.*?)</p>.*?<code>(.*?)</code></pre>", entry).groups()
    assert re.findall('href="(.*?)"', prose) == ["visiting.html#Match", "egraph.html#EGraph.Add"]
    assert code.count('<span class="kt">int</span>') == 2
    assert '<span class="filename">titled.hpp (continued)</span>' in (tmp_path / "site/guides/text.html").read_text()


# Zensical finds this one, and the script finds the others. Either alone must fail the build.
def test_a_link_to_no_section_fails_the_build(tmp_path):
    result = build_with({"docs/guides/text.md": "[b](rules.md#no-section)"}, tmp_path)
    assert result.returncode != 0 and "anchor does not exist" in result.stdout, result.stdout


def test_what_else_fails_the_build(tmp_path):
    additions = {
        "docs/guides/text.md": "[a](no-page.md) [c](../../examples/no_file.cpp)",
        "docs/guides/orphan.md": "# Orphan",
        "include/reflir/fwd.hpp": "namespace reflir {\nvoid Bare();\n/// A.\nstruct Told {\nvoid Untold();\n};\n}",
        "include/reflir/stray.hpp": "namespace reflir {\n/// A.\nvoid Stray();\n}",
        "python/reflir/limits.py": "def bare(): ...\n__all__ += ['bare']",
        "python/reflir/__init__.py": "def stray():\n    'A.'\n__all__ += ['stray']",
    }
    result = build_with(additions, tmp_path)
    errors = [line for line in result.stdout.splitlines() if line.startswith("Error")]
    expected = ["no-page.md", "no_file.cpp", "orphan.md is missing", "Bare has no", "Told::Untold has no"]
    expected += ["stray.hpp is in no task", "limits.bare has no", "reflir.stray is in no task"]
    assert result.returncode != 0
    assert [sum(words in line for line in errors) for words in expected] == [1] * len(expected), result.stdout
    assert len(errors) == len(expected)
