"""The printers in real debuggers, on a live process and on its core file."""

import re
import subprocess

import pytest

from compiling import CLANG, GCC, compile_object, need, run
from shared_data import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("debuggers")]
DTYPES = """int4 uint8x4 float16 bfloat16 complex64 bool handle string void float8_e4m3fn float8_e4m3fnuz float8_e5m2
    float8_e5m2fnuz float8_e8m0fnu float4_e2m1fn"""
# Without the punctuation, in which the debuggers differ.
SUM = "app.Add { line 7 lhs app.Num { line 0 value 1 } rhs app.Num { line 0 value -2 } sign kMinus }"
FIVE = "app.Num { line 0 value 5 }"
SHOWN = {
    "values.sum": SUM,
    "*values.pointer": SUM,
    "values.sum->lhs->value": "1",
    "values.literal": "app.Literal<float64> { line 0 value 0.5 }",
    "values.null": "null",
    "values.label": 'app.Label { tag 9 width app.Num { line 0 value 3 } text_ "top" }',
    "values.plain": 'app.Plain { count -3 any "held" next null }',
    "values.unrecorded": "app.Unrecorded <no debug information>",
    "values.scalars": f'Array of 8 {{ null true -1 {2**64 - 1} 2.5 "a" Array of 1 {{ 4 }} {FIVE} }}',
    "values.dtypes": f"Array of 15 {{ {DTYPES} }}",
    "values.no_items": "Array of 0",
    "values.text": r'"a\n\"b\"\033"',
    "values.no_text": '""',
    "values.floats": "float32[2, 2] { 1.5 2 3 4 }",
    "values.halves": "float16[1] { 1.5 }",
    "values.strings": 'string[2] { "x" "" }',
    "values.deferred": "int8[3] <not read yet>",
}
OTHERS = ["values.map", "values.deep", "*values.garbage"]
DUMPED = "app.Add(line=7, lhs=app.Num(line=0, value=1), rhs=app.Num(line=0, value=-2), sign=kMinus)\n"


def words(text):
    text = re.sub(r"\[\d+\] = (?=\S)(?!\{\d|\{\")|app::Sign::", "", text).replace(r"\x1b", r"\033")
    return re.findall(r"[{}]|[^\s{},=]+", text)


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=True).stdout


def gdb(program, *commands, core=None):
    start = [f"source {ROOT}/debuggers/reflir_gdb.py", f"core-file {core}" if core else "run"]
    return output_of(need("gdb"), "-nx", "-batch", *(f"-ex={line}" for line in [*start, *commands]), program)


def lldb(program, *commands, core=None):
    # A process that stops on a signal would end the batch, so a live one stops before it aborts.
    start = [f"command script import {ROOT}/debuggers/reflir_lldb.py", *([] if core else ["b abort", "run"])]
    lines = (part for line in [*start, *commands] for part in ("-o", line))
    return output_of(need("lldb-16"), "--no-lldbinit", "--batch", *lines, *(["--core", core] if core else []), program)


@pytest.fixture(scope="module", params=[(GCC, "-O0"), (GCC, "-O2"), (CLANG, "-O0")], ids=" ".join)
def program(request, tmp_path_factory):
    compiler, level = request.param
    folder = tmp_path_factory.mktemp("debugged")
    main = compile_object(compiler, ROOT / "tests/debuggers/program.cpp", folder / "main.o", "-g", level)
    plain = compile_object(compiler, ROOT / "tests/debuggers/plain.cpp", folder / "plain.o")
    run(compiler, main, plain, "-o", folder / "program")
    gdb(folder / "program", f"generate-core-file {folder}/core")
    return folder / "program"


@pytest.mark.parametrize("of_core", [False, True], ids=["live", "core"])
@pytest.mark.parametrize("debugger", [gdb, lldb])
def test_values_show_their_dynamic_types_and_fields(program, debugger, of_core):
    expressions = [*SHOWN, *OTHERS]
    if debugger is gdb:
        commands = ["frame function main", *(f"print {text}" for text in expressions)]
    else:
        commands = [f"target variable {text.replace('->', '.')}" for text in expressions]
    output = debugger(program, *commands, core=program.with_name("core") if of_core else None)
    _, *answers = re.split(r"^\$\d+ = |^\(lldb\) target variable .*\n\(.*?\) \S+ = ", output, flags=re.MULTILINE)
    assert "Traceback" not in output and "Python Exception" not in output
    shown = dict(zip(expressions, answers, strict=True))
    assert {name: words(shown[name]) for name in SHOWN} == {name: words(text) for name, text in SHOWN.items()}
    assert re.search(r'(?s)Map of 1.*"one".*app\.Num.*value = 1', shown["values.map"])
    assert 5 < shown["values.deep"].count("app.Add") < 50
    assert "memory at" in shown["*values.garbage"]


def test_gdb_dereferences_a_handle(program):
    commands = [
        "frame function main",
        "print *values.sum",
        "print values.floats->size_",
        "print values.label.get()->tag",
    ]
    _, node, size, tag = re.split(r"\$\d = ", gdb(program, *commands))
    assert (words(node), size, tag) == (words(SUM), "4\n", "9\n")


@pytest.mark.parametrize("debugger", [gdb, lldb])
def test_dump_can_be_called(program, debugger):
    """First from a frame in the C library, where gdb does not resolve overloads."""
    calls = [f"call reflir::Dump(values.{name})" for name in ("sum", "pointer", "floats")]
    output = debugger(program, *calls, "frame function main" if debugger is gdb else "up", *calls)
    assert output.count(DUMPED) == 4
    assert output.count("NDArray(float32[2, 2], [1.5, 2.0, 3.0, 4.0])") == 2
