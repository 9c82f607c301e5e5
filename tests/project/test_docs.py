"""The manual's links lead somewhere, and its excerpts and names are real. test_manual.py runs its programs."""

import ast
import inspect
import json
import re
import sys
import types

import pytest

import reflir
from compiling import GCC, INCLUDES, build, need, run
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


# Each example runs in a process of its own, since a type stays declared, and random terms would then use it.
DOCTEST = """
import doctest, sys
example = doctest.DocTestParser().get_doctest(sys.argv[1], globals(), "the docstring", None, 0)
sys.exit(doctest.DocTestRunner().run(example).failed)
"""


def docstring_examples():
    for path in sorted((ROOT / "python/reflir").glob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.FunctionDef | ast.ClassDef) and ">>>" in (text := ast.get_docstring(node) or ""):
                yield pytest.param(text, id=f"{path.stem}.{node.name}")
    for name, function in vars(reflir._core).items():
        if type(function).__name__ == "nb_func" and ">>>" in (function.__doc__ or ""):
            yield pytest.param(function.__doc__, id=name)


@pytest.mark.parametrize("docstring", list(docstring_examples()))
def test_the_example_in_a_docstring(docstring):
    (language,) = snippets(ROOT / "docs/reference/python.md", "python")
    run(sys.executable, "-c", language + DOCTEST, docstring)


# It needs what the targets bring: reflir's headers, C++20, and the library behind each component. It leaves out the
# importers and the kernels themselves, which take minutes to compile.
APP = """
#include <iostream>
#include <reflir/declare.hpp>
#ifdef USES_FORMATS
#include <protozero/version.hpp>
#endif
#ifdef USES_EVAL
#include <Eigen/Core>
#endif

struct Pair {
  int first, second;
  REFLIR_DECLARE_NODE(Pair, "app.Pair", reflir::Object);
};

int main() {
  const reflir::Ref<Pair> pair = reflir::Make<Pair>(1, 2);
  std::cout << reflir::TypeInfoOf<Pair>().key << ' ' << pair->second;
}
"""


@pytest.mark.slow
@pytest.mark.parametrize("route", ["FetchContent", "find_package"])
def test_the_cmake_snippets_build_a_program(route, tmp_path):
    (code,) = (code for code in snippets(ROOT / "docs/guides/installing.md", "cmake") if route in code)
    start = "cmake_minimum_required(VERSION 3.25)\nproject(app CXX)\nadd_executable(app app.cpp)\n"
    (tmp_path / "CMakeLists.txt").write_text(start + re.sub("<.*?>", "unused", code))
    components = " ".join(re.findall(r"COMPONENTS ([\w ]+)", code)).upper().split()
    (tmp_path / "app.cpp").write_text("".join(f"#define USES_{name}\n" for name in components) + APP)
    run("cmake", "-S", ROOT, "-B", tmp_path / "reflir", "-DBUILD_TESTING=OFF")
    run("cmake", "--install", tmp_path / "reflir", "--prefix", tmp_path / "prefix")
    assert (tmp_path / "prefix/share/reflir/debuggers/reflir_gdb.py").exists()
    places = [f"-DFETCHCONTENT_SOURCE_DIR_REFLIR={ROOT}", f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix"]
    run("cmake", "-B", "build", *places, cwd=tmp_path)
    run("cmake", "--build", "build", cwd=tmp_path)
    assert run(tmp_path / "build/app") == "app.Pair 2"


# The library looks for these members in the reader's types, so no header declares them.
HOOKS = {"EffectsOf", "IsPure", "StructuralKey", "Verify", "VisitAttrs", "kFieldNotes", "kNodeKind", "kSyntax"}
# Keywords, and a placeholder for a type of the reader's.
NOT_NAMES = {"auto", "const", "static", "constexpr", "Parent"}


def cpp_names(entries, owner=""):
    """Yield each declaration of the API reference, qualified. Inherited members count, and so do those of an alias."""
    for entry in entries:
        yield (name := (owner or entry["namespace"]) + entry["name"])
        bases = re.findall(r"(?:public|^using \w+ =) (\w+)", entry["code"])
        for holder in [entry, *(base for base in entries if bases and base["name"] in bases and base is not entry)]:
            yield from cpp_names(holder["members"], f"{name}::")


def python_names(holder, path):
    for name in holder.__all__ if inspect.ismodule(holder) else dir(holder):
        if not name.startswith("_"):
            yield f"{path}::{name}"
            if inspect.ismodule(holder) and isinstance(member := getattr(holder, name), type | types.ModuleType):
                yield from python_names(member, f"{path}::{name}")


@pytest.fixture(scope="module")
def public_names():
    """Every way to write a public name, such as `Add`, `EGraph::Add` and `reflir::EGraph::Add`."""
    need("clang-16")
    script = ROOT / "scripts/reference/cpp_entries.py"
    entries = json.loads(run("/usr/bin/python3", "-B", script, ROOT / "include", *INCLUDES[1:]))
    names = [name.split("::") for name in [*cpp_names(entries), *python_names(reflir, "reflir")]]
    return HOOKS | {"::".join(parts[i:]) for parts in names for i in range(len(parts))}


def names_in(code):
    """Leave out strings, file names, single letters, and the standard library."""
    code = re.sub(r'".*?"|[\w/]+\.h(pp)?\b|\bstd::\w+', " ", code)
    return {name.replace(".", "::") for name in re.findall(r"\b[A-Za-z_]\w+(?:(?:::|\.)\w+)*", code)} - NOT_NAMES


@pytest.mark.slow
def test_only_a_public_declaration_is_a_name(public_names):
    assert names_in("Editor::ReplaceUses(x) Ref<T>::as reflir.ir.get_op REFLIR_DECLARE_NODE") <= public_names
    # In `detail`, private, a local variable, not promised, in another class, and private to the package.
    others = "UndoLog FindAlias lowered Detach Editor::Saturate reflir.bind_class"
    assert names_in(others) - public_names == names_in(others)


@pytest.mark.slow
@pytest.mark.parametrize(("page", "least"), [("tvm", 80), ("mlir", 40)])
def test_the_names_for_those_who_come_from_elsewhere_are_public(page, least, public_names):
    ours = "".join(re.findall(r"([^|]*)\|$", (ROOT / f"docs/guides/coming-from-{page}.md").read_text(), re.MULTILINE))
    names = names_in(" ".join(re.findall(r"`(.+?)`", ours)))
    assert len(names) > least
    assert not (unknown := names - public_names), f"not public: {', '.join(sorted(unknown))}"
