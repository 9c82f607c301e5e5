"""What shows only across processes, link orders and compiler flags."""

import json
import os
import shutil

import pytest

from compiling import CLANG, GCC, INCLUDES, build, build_library, compile_object, run
from shared_data import ROOT

pytestmark = pytest.mark.slow
CLIENTS = ROOT / "tests/project/clients"


def test_static_initialisation_and_static_libraries(tmp_path):
    use = compile_object(GCC, CLIENTS / "early_use.cpp", tmp_path / "use.o")
    registration = compile_object(GCC, CLIENTS / "early_registration.cpp", tmp_path / "registration.o")
    archive = tmp_path / "libtypes.a"
    run("ar", "rcs", archive, registration)

    def output_of(*inputs):
        run(GCC, *inputs, "-o", tmp_path / "program")
        return run(tmp_path / "program")

    assert output_of(use, registration) == output_of(registration, use) == "5 1\n"
    assert "--whole-archive" in output_of(use, archive)
    assert output_of(use, "-Wl,--whole-archive", archive, "-Wl,--no-whole-archive") == "5 1\n"


@pytest.mark.parametrize("compiler", [GCC, CLANG])
def test_a_field_that_holds_a_span_registers_spans(compiler, tmp_path):
    assert run(build(compiler, [CLIENTS / "span_field.cpp"], tmp_path / "program")) == "Span\n"


@pytest.mark.parametrize("compiler", [GCC, CLANG])
def test_numbers_survive_fast_math_in_strict_json(compiler, tmp_path):
    text = run(build(compiler, [CLIENTS / "fast_math.cpp"], tmp_path / "program", "-O2", "-ffast-math"))
    fields = json.loads(text, parse_constant=pytest.fail)["nodes"][0]["fields"]
    assert fields["doubles"][:3] == [0.1 + 0.2, 5e-324, {"float": "-0.0"}]


def test_hashes_are_the_same_in_every_process(tmp_path):
    with_gcc = run(build(GCC, [CLIENTS / "hash.cpp"], tmp_path / "gcc")).split()
    with_clang = run(build(CLANG, [CLIENTS / "hash.cpp"], tmp_path / "clang"), "reversed").split()
    assert with_gcc[0] != with_clang[0], "the types should have had other indices"
    assert with_gcc[1] == with_clang[1]


def test_threads_share_a_graph_while_others_register_and_load_plugins(tmp_path):
    flags = ["-fsanitize=thread", "-fvisibility=hidden"]
    program = build(CLANG, [CLIENTS / "threads.cpp"], tmp_path / "program", *flags)
    plugin = build_library(CLANG, ROOT / "tests/abi/plugin.cpp", tmp_path / "libone.so", *flags)
    # Clang 16's runtime cannot start under wide randomisation.
    for pool in "0101":
        command = ["setarch", "--addr-no-randomize", program, plugin]
        assert "one.Op" in run(*command, env={**os.environ, "REFLIR_POOL": pool}, timeout=300)


@pytest.mark.parametrize(
    ("client", "last_check"),
    [("node_faults", "LoadBinaryFile"), ("graph_faults", "the C API"), ("egraph_faults", "EGraph, explaining")],
)
def test_a_failure_leaks_nothing_and_changes_nothing(client, last_check, tmp_path):
    program = build(CLANG, [CLIENTS / f"{client}.cpp"], tmp_path / "program", "-fsanitize=address")
    (tmp_path / "files").mkdir()
    assert run(program, tmp_path / "files").splitlines()[-1].startswith(last_check)


@pytest.mark.skipif(shutil.which("nvcc") is None, reason="nvcc is not installed")
def test_a_cuda_source_sees_the_same_nodes_as_any_other(tmp_path):
    flags = ["-std=c++20", "--Werror=all-warnings", *INCLUDES]
    run("nvcc", *flags, "-c", CLIENTS / "cuda_nodes.cu", "-o", tmp_path / "cuda.o")
    host = compile_object(GCC, CLIENTS / "cuda_host.cpp", tmp_path / "host.o")
    run("nvcc", tmp_path / "cuda.o", host, "-o", tmp_path / "program")
    output = run(tmp_path / "program")
    assert output.startswith(
        "kMul 1 gpu.Kernel(body=gpu.Apply(op=kMul, operands=[gpu.Num(value=2.0), gpu.Literal<bool>("
    )
    assert '"space": "kShared", "launch": {"struct": {"blocks": 1, "is_async": false}}' in output
