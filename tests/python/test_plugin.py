"""A C++ plugin, and the C API, from Python. What could disturb other tests runs in an interpreter of its own."""

import ast
import ctypes
import sys
import textwrap
from pathlib import Path

import pytest

import reflir
from compiling import GCC, build_library, run
from shared_data import ROOT

pytestmark = pytest.mark.xdist_group("python plugin")


def run_script(script, *args):
    prelude = (
        "import sys, reflir\nreflir.load_plugin(sys.argv[1])\nf = lambda name: reflir.get_global_func('one.' + name)\n"
    )
    return run(sys.executable, "-X", "dev", "-c", prelude + textwrap.dedent(script), *args, timeout=120)


@pytest.mark.parametrize("flags", [[], ["-fvisibility=hidden"]])
def test_client_program(flags, tmp_path):
    library = build_library(GCC, ROOT / "tests/contract/plugin.cpp", tmp_path / "libapp.so", *flags)
    assert run(sys.executable, ROOT / "tests/contract/plugin_client.py", library) == ""


def test_classes_follow_the_cpp_hierarchy(plugin_path):
    script = """
        early = reflir.make_node("one.Circle", radius=1)
        assert repr(early) == "one(1)"

        @reflir.register_object("one.Circle")
        class Circle(reflir.Object):
            def __repr__(self):
                return f"<{super().__repr__()}>"

        @reflir.register_object("common.Shape")
        class Shape(reflir.Object):
            def doubled(self):
                return 2 * self.scale

        group = f("wrap")(Circle(3, 4))
        assert isinstance(early, Circle) and isinstance(early, Shape) and not isinstance(group, Circle)
        assert group.doubled() == 2 and group.members[0].doubled() == 6
        print(group.members, f("repr")(group.members))
    """
    assert run_script(script, plugin_path) == "[<one(4)>, <one(7)>] [one(4), one(7)]\n"


def test_enumerators_are_integers_with_names(plugin_path):
    script = """
        import json, pickle
        Line = reflir.get_class("one.Line")
        line = Line("kDashed", 0, layer=-1)
        assert isinstance(line.stroke, int) and line.stroke == 1 and line.stroke.name == "kDashed"
        assert line.shadow is type(line.stroke).kSolid and Line(line.stroke).stroke is line.stroke
        assert line.parts == [1] and line.parts[0] is [*line.parts][0] is line.stroke
        assert isinstance(line.parts, reflir.Array) and pickle.loads(pickle.dumps(line.parts)) == [1]
        assert type(Line(7).stroke) is int and Line().shadow is None
        assert pickle.loads(pickle.dumps(line.stroke)) == 1 and json.dumps(line.stroke) == f"{line.stroke}" == "1"
        assert "kDashed" in reflir.save_json(line) and Line.__match_args__ == ("stroke", "shadow", "parts")
        print(line, repr(line.stroke), *reflir.diagnose(line), sep="; ")
    """
    assert run_script(script, plugin_path).split("; ") == [
        "one.Line(stroke=kDashed, shadow=kSolid, layer=-1, parts=[kDashed])",
        "<Stroke.kDashed: 1>",
        "warning: a kDashed line is hidden\n",
    ]


def test_errors_cross_the_plugin(plugin_path):
    script = """
        class Mine(Exception): pass
        def fail(): raise Mine
        for call in (lambda: f("catch")(fail), lambda: f("make")("absent"), lambda: f("wrap")(1)):
            try: call()
            except Exception as error: print(type(error).__name__)
    """
    assert run_script(script, plugin_path).split() == ["Mine", "KeyError", "TypeError"]


def test_a_callback_runs_and_dies_on_a_cpp_thread(plugin_path):
    script = """
        import time, weakref
        callback = lambda number: number + 1
        alive = weakref.ref(callback)
        f("keep")(callback)
        del callback
        print(f("call_and_drop_on_thread")())
        while alive(): time.sleep(0.01)
    """
    assert run_script(script, plugin_path) == "21\n"


def test_what_a_plugin_holds_outlives_the_interpreter(plugin_path):
    script = """
        import numpy
        @reflir.node("py.Held")
        class Held(reflir.Object):
            value: object
        node = reflir.make_node("one.Circle")
        f("keep")([node, Held(print), numpy.ones(3)])
        print("done")
    """
    assert run_script(script, plugin_path) == "done\n"


def test_libraries_that_cannot_be_loaded(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.so"):
        reflir.load_plugin(tmp_path / "absent.so")
    with pytest.raises(ValueError, match="not a reflir plugin"):
        reflir.load_plugin("libm.so.6")


def test_a_generated_stub_type_checks_its_users(plugin_path, tmp_path):
    run(sys.executable, "-m", "reflir.stubgen", plugin_path, "-o", tmp_path / "shapes.pyi")
    (tmp_path / "user.py").write_text(
        textwrap.dedent("""
            from typing import assert_type
            import reflir
            from shapes import Circle, Group, Line, Shape
            group = Group(members=[Circle(1.0, radius=2)], title=None)
            assert_type(group.members, reflir.Array[Shape])
            assert_type(group.title, str | None)
            Line(0, None, layer=1)
            Line(0, None, [], 1)  # type: ignore[call-arg]
            Circle(radius="2")  # type: ignore[arg-type]
        """)
    )
    assert "Success" in run(sys.executable, "-m", "mypy", "--strict", "user.py", "shapes.pyi", cwd=tmp_path)


def test_the_extensions_stub_names_what_it_has():
    stub = ast.parse(Path(reflir.__file__).with_name("_core.pyi").read_text())
    declared = {entry.name for entry in stub.body if isinstance(entry, ast.FunctionDef | ast.ClassDef)}
    assert declared | {"version"} == {name for name in vars(reflir._core) if not name.startswith("_")}


class Value(ctypes.Structure):
    _fields_ = (
        ("kind", ctypes.c_int32),
        ("integer", ctypes.c_int64),
        ("real", ctypes.c_double),
        ("text", ctypes.c_char_p),
        ("size", ctypes.c_size_t),
        ("object", ctypes.c_void_p),
    )


def test_the_c_api_through_ctypes():
    library = ctypes.CDLL(reflir.library_path())
    library.ReflirGetLastError.restype = ctypes.c_char_p
    node, line = Value(), Value()
    names, one = (ctypes.c_char_p * 1)(b"line"), ctypes.c_size_t(1)
    assert library.ReflirMakeNode(b"Span", names, ctypes.byref(Value(2, 12)), one, ctypes.byref(node)) == 0
    reflir.register_func("py.line_of", lambda span: span.line + 1)
    assert library.ReflirCallGlobalFunc(b"py.line_of", ctypes.byref(node), one, ctypes.byref(line)) == 0
    assert line.integer == 13
    assert library.ReflirCallGlobalFunc(b"py.line_of", ctypes.byref(line), one, ctypes.byref(line)) != 0
    assert b"AttributeError" in library.ReflirGetLastError()
    assert library.ReflirRelease(ctypes.c_void_p(node.object)) == 0
