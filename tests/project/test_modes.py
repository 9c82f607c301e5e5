"""Whole programs in the header-only mode, and what happens where the two modes meet."""

import resource
import subprocess

import pytest

from compiling import CLANG, COMPILED, GCC, INCLUDES, STRICT, build, cached, compile_object, engines, run, source_file
from shared_data import ROOT

pytestmark = pytest.mark.slow
CONTRACT = ROOT / "tests/contract"
CALC = ROOT / "examples/calc.cpp"


def small_stack():
    resource.setrlimit(resource.RLIMIT_STACK, (256 * 1024, 256 * 1024))


@pytest.mark.parametrize(
    ("compiler", "names", "flags"),
    [
        (GCC, "nodes nodes_second_unit", "-O2 -fno-rtti"),
        (GCC, "rules", "-O2"),
        (GCC, "shapes", "-O0"),
        (CLANG, "structure nodes_second_unit", "-O2"),
        (CLANG, "text nodes_second_unit", "-O0 -fno-rtti"),
        (CLANG, "scopes", "-O0"),
    ],
)
def test_an_include_path_is_enough(compiler, names, flags, tmp_path):
    sources = [CONTRACT / f"{name}.cpp" for name in names.split()]
    run(build(compiler, sources, tmp_path / "program", *flags.split()), preexec_fn=small_stack)


def test_a_program_in_compiled_mode_holds_no_engine(tmp_path):
    own = compile_object(GCC, CALC, tmp_path / "calc.o", COMPILED)
    defined = run("nm", "--demangle", "--defined-only", own)
    assert "TypeInfoHolder<Mul>" in defined
    assert [name for name in ("detail::text::", "Comparer", "Sweep", "Pool::Take") if name in defined] == []
    run(GCC, own, *engines(GCC), "-o", tmp_path / "calc")
    assert run(tmp_path / "calc") == "2 * 3\n"


@pytest.mark.parametrize("modes", [[[COMPILED], []], [[], [COMPILED]]], ids=["main", "second"])
def test_the_files_of_one_program_may_differ_in_mode(modes, tmp_path):
    objects = [
        compile_object(GCC, CONTRACT / f"{name}.cpp", tmp_path / f"{name}.o", *flags)
        for name, flags in zip(["structure", "nodes_second_unit"], modes, strict=True)
    ]
    # The linker keeps the first copy of each inline function.
    for order in objects + engines(GCC), engines(GCC) + objects[::-1]:
        run(GCC, *order, "-o", tmp_path / "program")
        run(tmp_path / "program")


@pytest.mark.parametrize(
    ("header", "flags", "has_engines", "missing"),
    [
        ("declare.hpp", [], False, "reflir_implementation_hpp"),
        ("declare.hpp", ["-D_GLIBCXX_DEBUG"], True, "reflir_implementation_hpp_with_glibcxx_debug"),
        ("ops.hpp", [], True, "reflir_implementation_ops"),
    ],
)
def test_the_linker_names_the_implementation_that_is_missing(header, flags, has_engines, missing, tmp_path):
    source = source_file(f"#include <reflir/{header}>\nint main() {{}}\n")
    objects = [compile_object(GCC, source, tmp_path / "main.o", COMPILED, *flags), *(engines(GCC) * has_engines)]
    result = subprocess.run([GCC, *objects, "-o", tmp_path / "program"], capture_output=True, text=True)
    assert result.returncode != 0 and f"{missing}'" in result.stderr


def test_the_implementation_cannot_follow_a_header_in_the_other_mode():
    source = source_file("#include <reflir/declare.hpp>\n#include <reflir/implementation.hpp>\n")
    output = cached(CLANG, *STRICT, *INCLUDES, "-fsyntax-only", "-c", source, may_fail=True)
    assert "compile this file with -DREFLIR_COMPILED" in next(line for line in output.splitlines() if "error" in line)
