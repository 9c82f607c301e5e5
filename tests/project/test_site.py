"""The site builds, and refuses a broken link or a public name without a comment."""

import json
import shutil
import subprocess
import sys

import pytest

from compiling import need
from shared_data import ROOT

pytestmark = pytest.mark.slow


def build(root, output):
    need("clang-16")
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", output]
    return subprocess.run(command, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def test_the_site_has_the_manual_and_both_references(tmp_path):
    result = build(ROOT, tmp_path)
    assert result.returncode == 0, result.stdout
    entries = json.loads((tmp_path / "search/search_index.json").read_text())["docs"]
    found = {entry["location"]: entry["text"] for entry in entries}
    assert "Three differences" in (tmp_path / "guides/coming-from-mlir.html").read_text()
    assert "The cast that must succeed" in found["reference/cpp/core.html#downcast"]
    assert "Compare by type and fields" in found["reference/python/reflir.html#reflir.structural_equal"]
    assert "REFLIR_REGISTER_NODES" in (tmp_path / "source/examples/calc.cpp.html").read_text()


def test_what_fails_the_build(tmp_path):
    copy = tmp_path / "copy"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "build", "dist", "*.so"))
    additions = {
        "docs/guides/text.md": "[a](no-page.md) [b](rules.md#no-section) [c](../../examples/no_file.cpp)",
        "include/reflir/fwd.hpp": "namespace reflir {\nvoid Bare();\n/// A.\nstruct Told {\nvoid Untold();\n};\n}",
        "python/reflir/limits.py": "def bare(): ...\n__all__ += ['bare']",
    }
    for name, text in additions.items():
        (copy / name).write_text(f"{(copy / name).read_text()}\n{text}\n")
    result = build(copy, tmp_path / "site")
    warnings = [line for line in result.stdout.splitlines() if line.startswith("WARNING")]
    expected = ["no-page.md", "no-section", "no_file.cpp", "Bare has no", "Told::Untold has no", "limits.bare has no"]
    assert result.returncode != 0
    assert [sum(words in line for line in warnings) for words in expected] == [1] * len(expected), result.stdout
    assert len(warnings) == len(expected)
