"""Clang compiles the LLVM IR that reflir prints, and the programs do what they should."""

import subprocess

import pytest

from compiling import CLANG, COMPILED, GCC, build, engines, need
from shared_data import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def translate(tmp_path_factory):
    tool = build(
        GCC, [ROOT / "examples/bril/main.cpp"], tmp_path_factory.mktemp("bril") / "opt", COMPILED, link=engines(GCC)
    )
    return lambda program: subprocess.run(
        [tool, "--emit-llvm"], input=program.encode(), capture_output=True, check=False
    )


def run_ir(folder, text, *arguments):
    need(CLANG)
    (folder / "a.ll").write_bytes(text)
    subprocess.run([CLANG, "-w", "a.ll", "-lm"], cwd=folder, check=True)
    return subprocess.run([folder / "a.out", *arguments], capture_output=True, text=True, check=False)


def test_every_form(tmp_path):
    done = run_ir(tmp_path, (ROOT / "tests/lower/sample.ll").read_bytes())
    assert (done.stdout, done.returncode) == ("-3\n\\", 0)


def test_bril_with_awkward_names_and_values(tmp_path, translate):
    long = "v" * 2000
    text = translate(f"""
        @printf(ret: int, %0: float): int {{ .ret: .%0: print ret %0; ret ret; }}
        @{long} {{ print; }}
        @main(n: int, x: float, yes: bool, c: char) {{
          {long}: int = const -9223372036854775808; minus: int = const -1; n: int = div {long} minus;
          zero: float = const 0; nan: float = fdiv zero zero; inf: float = fdiv x zero; e: char = const 'é';
          t: char = const '\\t'; code: int = char2int t;
          call @printf n x; call @{long}; print nan inf zero yes c e code;
          none: int = const 0; n: int = div n none;
        }}""").stdout
    done = run_ir(tmp_path, text, "1", "-1e10", "false", "ü")
    assert done.stdout == (
        "-9223372036854775808 -1.00000000000000000e+10\n\nNaN -Infinity 0.00000000000000000 false ü é 9\n"
    )
    assert (done.stderr, done.returncode) == ("error: division by zero\n", 2)
    for arguments in (["1"], ["1x", "1", "true", "c"], ["1", "1", "yes", "c"]):
        assert "arguments do not fit" in run_ir(tmp_path, text, *arguments).stderr


def test_bril_that_cannot_be_translated(translate):
    done = translate("@main {\n b: bool = const true;\n x: int = add b b;\n print y;\n call @f;\n speculate;\n}")
    lines = [line.split(":")[1] for line in done.stderr.decode().splitlines() if ": error: " in line]
    assert (done.returncode, lines) == (1, ["3", "4", "5", "6"])
