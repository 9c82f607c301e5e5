"""The manual's links lead somewhere, and its excerpts and names are real. test_manual.py runs its programs."""

import ast
import re
import sys

import pytest

import reflir
from compiling import GCC, build, need, run
from manual import PAGES, blocks, name_of, prose, snippets
from shared_data import ROOT


def squeezed(text):
    return re.sub(r"\s+", "", text)


def anchors(page):
    titles = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links(page):
    def leads_somewhere(file, anchor):
        target = page.parent / file if file else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    assert [link for link in links if not leads_somewhere(*link)] == []


@pytest.mark.parametrize("page", [page for page in PAGES if page.parent.name in ("guides", "tutorials")], ids=name_of)
def test_a_guide_shows_what_its_program_prints(page):
    assert any(block.title == "Output" or block.language == "console" for block in blocks(page))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_a_cpp_excerpt_is_one_piece_of_a_program_that_is_built(page):
    whole = [block.text for block in blocks(page) if block.title or block.is_program]
    programs = [squeezed(text) for text in whole + [path.read_text() for path in (ROOT / "examples").rglob("*.[ch]pp")]]
    assert [code for code in snippets(page, "cpp") if not any(squeezed(code) in text for text in programs)] == []


def test_the_examples_use_only_public_names():
    assert [path.name for path in (ROOT / "examples").glob("*.[ch]pp") if "detail" in path.read_text()] == []


def test_the_examples_of_the_formats_load():
    (saved,) = snippets(ROOT / "docs/reference/file-formats.md", "json")
    check = f"from examples.nodes import *; assert fold(reflir.load_json({saved!r})).value == 2"
    run(sys.executable, "-B", "-c", check, cwd=ROOT)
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
