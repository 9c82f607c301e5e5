"""The manual's links lead somewhere, and its snippets come from programs that the tests run."""

import os
import re
import shutil
import sys
from pathlib import Path

import onnx.parser
import pytest

import reflir
from compiling import run
from shared_data import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# test_tutorials.py runs the blocks of the tutorials, which build on each other.
REFERENCE = [page for page in PAGES if not page.name.startswith("tutorial-")]
# A shell snippet that uses another program sets up, builds or measures the project, as the scripts and the tests of
# packaging do.
RUNNABLE = re.compile(r"reflir |python |g\+\+ .*examples/|\w+=\S|#")

# What the snippets take for granted.
MODEL = """<ir_version: 10, opset_import: ["": 21]>
model (float[n, 3, h, w] x) => (y) {
    relu = Relu(x)
    pool1 = MaxPool<kernel_shape = [1, 1]>(relu)
    gate = Sigmoid(pool1)
    y = Mul(pool1, gate)
}"""
PRELUDE = """import numpy as np, reflir
graph, array = reflir.load("model.onnx"), np.ones((1, 3, 4, 4), np.float32)
"""


def squeezed(text):
    return re.sub(r"\s+", "", text)


def snippets(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    titles = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def not_cut_from_examples(codes, pattern):
    programs = squeezed("".join(path.read_text() for path in (ROOT / "examples").rglob(pattern)))
    return [code for code in codes if any(squeezed(part) not in programs for part in code.split("\n\n"))]


def shell_snippets(page):
    return [code for code in snippets(page, "sh") if all(map(RUNNABLE.match, code.splitlines()))]


@pytest.fixture
def in_folder(tmp_path):
    """Runs a command where the files that the manual names exist, with this very Python and package."""
    for name in ("examples", "include"):
        (tmp_path / name).symlink_to(ROOT / name)
    onnx.save(onnx.parser.parse_model(MODEL), tmp_path / "model.onnx")
    shutil.copy(ROOT / "examples/models/residual/predict_net.pbtxt", tmp_path / "predict_net.pb")
    shutil.copy(ROOT / "examples/models/residual/inputs.json", tmp_path)
    (tmp_path / "init_net.pb").touch()
    environment = {**os.environ, "PYTHON": sys.executable, "PYTHONPATH": str(Path(reflir.__file__).parents[1])}
    return lambda *command: run(*command, cwd=tmp_path, env=environment)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    def leads_somewhere(file, anchor):
        target = page.parent / file if file else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    assert [link for link in links if not leads_somewhere(*link)] == []
    assert page.name == "README.md" or f"docs/{page.name}" in PAGES[0].read_text()


def test_cpp_snippets_are_cut_from_examples():
    codes = [code for page in PAGES for code in snippets(page, "cpp")]
    assert len(codes) > 10
    assert not_cut_from_examples(codes, "*.[ch]pp") == []


@pytest.mark.parametrize("page", [page for page in REFERENCE if snippets(page, "python")], ids=lambda page: page.name)
def test_python_snippets_run(page, in_folder):
    codes = not_cut_from_examples(snippets(page, "python"), "nodes.py")
    in_folder(sys.executable, *(["-c", PRELUDE + "".join(codes)] if codes else ["examples/nodes.py"]))


@pytest.mark.parametrize("page", [page for page in REFERENCE if shell_snippets(page)], ids=lambda page: page.name)
def test_shell_snippets_run(page, in_folder):
    commands = 'python() { "$PYTHON" "$@"; }; reflir() { python -m reflir "$@"; }'
    # The status of each line counts, also where -e would overlook it, as in `build && run`.
    lines = [f"{{ {line}\n}} || exit" for code in shell_snippets(page) for line in code.splitlines() if line[0] != "#"]
    in_folder("bash", "-c", "\n".join([commands, *lines]))


def test_the_names_for_users_of_tvm_exist():
    sources = [*(ROOT / "include").rglob("*.h*"), *(ROOT / "python/reflir").glob("*.py")]
    known = set(re.findall(r"\w+", "".join(path.read_text() for path in sources)))
    ours = "".join(re.findall(r"([^|]*)\|$", (ROOT / "docs/coming-from-tvm.md").read_text(), re.MULTILINE))
    names = set(re.findall(r"\w\w+", " ".join(re.findall(r"`(.+?)`", ours))))
    assert len(names) > 80
    assert names - known == set()
