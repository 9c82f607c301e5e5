"""Recovery, the formatter and Document from Python, and a Python file as a plugin."""

import importlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import reflir
from reflir.editor import Document, Range
from shared_data import ROOT

TEXT = "fn f(a) {\n  let b = a + g(a);\n  return b;\n}\nfn g(a) {\n  return a;\n}\n"


@pytest.fixture
def tiny(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    return importlib.import_module("tiny")


def test_recovery_gives_every_error_and_the_rest(tiny):
    root, errors = reflir.parse_with_recovery("fn f() {\n  let = 1;\n  return 2;\n}\nfn (", tiny.Program, source="a")
    assert [(error.span.source, error.span.line) for error in errors] == [("a", 2), ("a", 5)]
    assert reflir.to_text(root) == "fn f() {\n  return 2;\n}"
    assert reflir.parse_with_recovery(TEXT, tiny.Program)[1] == []


def test_format_text(tiny):
    assert reflir.format_text(TEXT.replace(" ", "\t "), tiny.Program) == TEXT
    assert reflir.format_text("(1+2)*3333 # é", tiny.Expr, width=10) == "(1 + 2) *\n    3333  # é\n"
    with pytest.raises(reflir.ParseError, match="a:1:3"):
        reflir.format_text("1+", tiny.Expr, source="a")
    with pytest.raises(ValueError, match="width"):
        reflir.format_text("1", tiny.Expr, width=0)


def test_a_document(tiny):
    document = Document(TEXT, tiny.Program)
    assert (document.problems(), document.range, len(document.root.functions)) == ([], (0, 0, 7, 0), 2)
    assert document.definition_at(1, 14) == Range(4, 3, 4, 4)
    assert [at[:2] for at in document.rename(0, 5, "c")] == [(0, 5), (1, 10), (1, 16)]
    assert [one.label for one in document.complete(2, 9)] == ["a", "b", "f", "g"]
    assert [(one.name, one.depth) for one in document.outline()] == [("f", 0), ("b", 1), ("g", 0)]
    assert document.hover_at(2, 9).code == "let b = a + g(a);"
    assert document.tokens()[1] == ((0, 3, 0, 4), "function", True)
    assert document.hover_at(2**70, 2**70) is None
    with pytest.raises(ValueError, match="count from 0"):
        document.complete(-1, 0)
    with pytest.raises(ValueError, match="utf16"):
        Document("", tiny.Program, columns="utf-16")


def test_threads_may_share_a_document(tiny):
    document = Document(TEXT * 200, tiny.Program)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda i: (document.references_at(7 * i, 5)[0].line, len(document.tokens())), range(40)))
    assert found == [(7 * i, found[0][1]) for i in range(40)]


def command(*arguments, **options):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **options)


def test_the_tool_formats(tmp_path):
    tool = ROOT / "examples/tiny.py"
    assert command(tool, "--format", input="fn f(){return 1;}").stdout == "fn f() {\n  return 1;\n}\n"


@pytest.mark.parametrize("name", ["tiny.py", "json.py", "my language.v2.py"])
def test_a_plugin_may_be_a_python_file(tiny, tmp_path, name):
    (tmp_path / name).write_text((ROOT / "examples/tiny.py").read_text())
    reflir.save_json_file(reflir.parse_text(TEXT, tiny.Program), tmp_path / "saved.json")
    plugin = ["--plugin", tmp_path / name]
    assert command("-m", "reflir", "show", tmp_path / "saved.json", *plugin, *plugin).stdout == TEXT


@pytest.mark.parametrize(
    ("text", "words"),
    [(None, "No such file"), ("\n1 / 0", "a.py:2: ZeroDivisionError"), ("(", "SyntaxError"), ("exit(0)", "SystemExit")],
)
def test_a_python_plugin_that_fails_gives_one_line(tmp_path, text, words):
    if text is not None:
        (tmp_path / "a.py").write_text(text)
    done = command("-m", "reflir", "show", "-", "--plugin", tmp_path / "a.py", input="")
    assert done.returncode == 1 and words in done.stderr and done.stderr.count("\n") == 1
