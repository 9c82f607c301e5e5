"""The manual's links lead somewhere, and its snippets come from programs that the tests run."""

import ast
import itertools
import os
import re
import shutil
import sys
from pathlib import Path

import onnx.parser
import pytest

import reflir
from compiling import GCC, build, need, run
from shared_data import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# test_tutorials.py runs the blocks of the tutorials, which build on each other.
REFERENCE = [page for page in PAGES if page.parent.name != "tutorials"]
# A line that uses another program sets up, builds or measures the project, as the scripts and the tests of
# packaging do.
RUNNABLE = re.compile(r"reflir |python |g\+\+ .*examples/|echo .*implementation|\w+=\S|#")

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


def name_of(page):
    return str(page.relative_to(ROOT)).removeprefix("docs/")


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
    blocks = [code.splitlines() for code in snippets(page, "sh")]
    return ["\n".join(itertools.takewhile(RUNNABLE.match, lines)) for lines in blocks if RUNNABLE.match(lines[0])]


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


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links(page):
    def leads_somewhere(file, anchor):
        target = page.parent / file if file else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    assert [link for link in links if not leads_somewhere(*link)] == []
    assert page.name == "README.md" or f"docs/{name_of(page)}" in PAGES[0].read_text()


@pytest.mark.parametrize("page", PAGES[1:], ids=name_of)
def test_a_page_opens_with_its_purpose_and_an_example(page):
    opening = page.read_text().partition("\n## ")[0]
    assert re.match(r"# .+\n\nThis page ", opening)
    assert "```" in opening
    assert "../shared" not in page.read_text()


def test_cpp_snippets_are_cut_from_examples():
    codes = [code for page in PAGES for code in snippets(page, "cpp")]
    assert len(codes) > 10
    assert not_cut_from_examples(codes, "*.[ch]pp") == []


def test_the_examples_use_only_public_names():
    assert [path.name for path in (ROOT / "examples").glob("*.[ch]pp") if "detail" in path.read_text()] == []


@pytest.mark.parametrize("page", [page for page in REFERENCE if snippets(page, "python")], ids=name_of)
def test_python_snippets_run(page, in_folder):
    codes = not_cut_from_examples(snippets(page, "python"), "nodes.py")
    in_folder(sys.executable, *(["-c", PRELUDE + "".join(codes)] if codes else ["examples/nodes.py"]))


@pytest.mark.parametrize("page", [page for page in REFERENCE if shell_snippets(page)], ids=name_of)
def test_shell_snippets_run(page, in_folder):
    commands = 'python() { "$PYTHON" "$@"; }; reflir() { python -m reflir "$@"; }'
    # The status of each line counts, also where -e would overlook it, as in `build && run`.
    lines = [f"{{ {line}\n}} || exit" for code in shell_snippets(page) for line in code.splitlines() if line[0] != "#"]
    in_folder("bash", "-c", "\n".join([commands, *lines]))


def test_the_examples_of_the_formats_load(in_folder):
    (saved,) = snippets(ROOT / "docs/reference/file-formats.md", "json")
    check = f"from examples.nodes import *; assert fold(reflir.load_json({saved!r})).value == 2"
    in_folder(sys.executable, "-B", "-c", check)
    text = snippets(ROOT / "docs/reference/text-format.md", "text")[0]
    assert reflir.to_text(reflir.load(text.encode()).module, header=True).strip() == text.strip()


@pytest.mark.slow
def test_the_session_in_gdb(tmp_path):
    program = build(GCC, [ROOT / "examples/nodes.cpp"], tmp_path / "nodes", "-g", "-include", "reflir/dump.hpp")
    (session,) = snippets(ROOT / "docs/guides/debugging.md", "console")
    commands = (f"-ex={line}" for line in re.findall(r"^\(gdb\) (.*)", session, re.MULTILINE))
    printed = run("sh", "-c", '"$@" 2>&1', "sh", need("gdb"), "-nx", "-batch", *commands, program, cwd=ROOT)
    assert printed.endswith(re.sub(r"\(gdb\) .*\n", "", session))


@pytest.mark.slow
@pytest.mark.parametrize("route", ["FetchContent", "find_package"])
def test_the_cmake_snippets_build(route, tmp_path):
    (code,) = (code for code in snippets(ROOT / "docs/guides/installing.md", "cmake") if route in code)
    start = "cmake_minimum_required(VERSION 3.25)\nproject(app CXX)\nadd_executable(app app.cpp)\n"
    (tmp_path / "CMakeLists.txt").write_text(start + re.sub("<.*?>", "unused", code))
    (tmp_path / "app.cpp").write_text("#include <reflir/fwd.hpp>\nint main() {}\n")
    run("cmake", "-S", ROOT, "-B", tmp_path / "reflir", "-DBUILD_TESTING=OFF")
    run("cmake", "--install", tmp_path / "reflir", "--prefix", tmp_path / "prefix")
    assert (tmp_path / "prefix/share/reflir/debuggers/reflir_gdb.py").exists()
    places = [f"-DFETCHCONTENT_SOURCE_DIR_REFLIR={ROOT}", f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix"]
    run("cmake", "-B", "build", *places, cwd=tmp_path)
    run("cmake", "--build", "build", cwd=tmp_path)


def names_in_cpp(text):
    return set(re.findall(r"\w+", re.sub(r""""(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])'|//.*|(?s:/\*.*?\*/)""", " ", text)))


def names_in_python(text):
    nodes = list(ast.walk(ast.parse(text)))
    return {getattr(node, field, None) for node in nodes for field in ("name", "id", "attr", "arg")}


def test_a_word_in_a_comment_or_a_string_is_no_name():
    assert names_in_cpp('int a; // b\n/* c\nd */ f("// e", g, \'"\', h);') == {"int", "a", "f", "g", "h"}
    assert names_in_python('def a(b):  # c\n    """d"""') - {None} == {"a", "b"}


@pytest.mark.parametrize(("page", "least"), [("tvm", 80), ("mlir", 40)])
def test_the_names_for_those_who_come_from_elsewhere_exist(page, least):
    known = {"reflir"}.union(
        *(names_in_cpp(path.read_text()) for path in (ROOT / "include").rglob("*.*")),
        *(names_in_python(path.read_text()) for path in (ROOT / "python/reflir").glob("*.py")),
    )
    ours = "".join(re.findall(r"([^|]*)\|$", (ROOT / f"docs/guides/coming-from-{page}.md").read_text(), re.MULTILINE))
    names = set(re.findall(r"\w\w+", re.sub(r'".*?"', "", " ".join(re.findall(r"`(.+?)`", ours)))))
    assert len(names) > least
    assert names - known == set()
